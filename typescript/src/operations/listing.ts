import { isUtf8 } from "node:buffer";
import { failure } from "../error.js";
import { Invalid } from "../invalid.js";
import type { Selection } from "../key/entry.js";
import { bytes, list, text } from "../transport/reply.js";
import type { Context } from "./op.js";
import { rowOf } from "./plan.js";

const COUNT = 1000;

/** Lists an entry's keys, with `SCAN` on every primary. */
export async function listKeys<K>({ router }: Context, selection: Selection<K>): Promise<K[]> {
  if (typeof selection?.glob !== "string") throw new Invalid("what an entry's `all` gives");
  rowOf(selection.spec, "keys");
  const keys = new Map<string, K>();
  try {
    await router.refresh();
    for (const primary of router.primaries()) {
      let cursor = "0";
      do {
        const args = [cursor, "MATCH", selection.glob, "COUNT", COUNT];
        const [next, names] = list(await primary.send({ verb: "SCAN", key: "", args }));
        // A glob is wider than a pattern, so each name is parsed.
        for (const name of list(names)) {
          const key = isUtf8(bytes(name)) ? selection.match(text(name)) : undefined;
          if (key !== undefined) keys.set(text(name), key);
        }
        cursor = text(next);
      } while (cursor !== "0");
    }
  } catch (error) {
    throw failure(error, selection.spec.name);
  }
  return [...keys].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, key]) => key);
}
