import { Buffer, isUtf8 } from "node:buffer";
import { type Context, checkLayout, operate } from "../context.js";
import { failure } from "../error.js";
import { Invalid } from "../invalid.js";
import type { Selection } from "../key/entry.js";
import { bytes, list, text } from "../transport/reply.js";
import type { Router } from "../transport/router.js";
import { type Companion, ownerOf } from "./companion.js";
import { formOf } from "./form.js";

const COUNT = 1000;

/**
 * Lists an entry's keys in the order of their bytes. With a `companion`, it also lists those of
 * which only that is left.
 */
export async function listKeys<K>(
  context: Context,
  selection: Selection<K>,
  companion?: Companion,
): Promise<K[]> {
  if (typeof selection?.glob !== "string") throw new Invalid("what an entry's `all` returns");
  formOf(selection.spec, "keys");
  checkLayout(context, selection.spec);
  const entry = selection.spec.name;
  return operate(context, { name: "keys", entry }, async () => {
    const keys = new Map<string, [Buffer, K]>();
    // A companion's name has that of its owner in it.
    const glob = companion ? `*${selection.glob}*` : selection.glob;
    try {
      for await (const names of scan(context.router, glob)) {
        for (const name of names) {
          const own = (companion && ownerOf(companion, name)) ?? name;
          // A glob is wider than a pattern, so each name is parsed.
          const key = selection.match(own);
          if (key !== undefined) keys.set(own, [Buffer.from(own), key]);
        }
      }
    } catch (error) {
      throw failure(error, entry);
    }
    return [...keys.values()].sort(([a], [b]) => a.compare(b)).map(([, key]) => key);
  });
}

/** Yields the pages of a `SCAN` on every primary. */
async function* scan(router: Router, glob: string): AsyncGenerator<string[]> {
  await router.refresh();
  for (const primary of router.primaries()) {
    let cursor = "0";
    do {
      const args = [cursor, "MATCH", glob, "COUNT", COUNT];
      const [next, names] = list(await primary.send({ verb: "SCAN", key: "", args }));
      yield list(names)
        .filter((name) => isUtf8(bytes(name)))
        .map(text);
      cursor = text(next);
    } while (cursor !== "0");
  }
}
