import { Buffer, isUtf8 } from "node:buffer";
import { type Context, checkLayout, operate } from "../context.js";
import { failure } from "../error.js";
import { Invalid } from "../invalid.js";
import type { Selection } from "../key/entry.js";
import { bytes, list, type Reply, text } from "../transport/reply.js";
import type { Router } from "../transport/router.js";
import { type Companion, ownerOf } from "./companion.js";
import { formOf } from "./form.js";

const COUNT = 1000;

type Names = readonly Reply[];

/**
 * Lists an entry's keys or open channels in the order of their bytes. With a `companion`, it also
 * lists the keys of which only that is left.
 */
export async function listKeys<K>(
  context: Context,
  selection: Selection<K>,
  companion?: Companion,
): Promise<K[]> {
  if (typeof selection?.glob !== "string") throw new Invalid("what an entry's `all` returns");
  const [verb, subcommand] = formOf(selection.spec, "keys").row.words.split("|");
  checkLayout(context, selection.spec);
  const entry = selection.spec.name;
  return operate(context, { name: "keys", entry }, async () => {
    const keys = new Map<string, [Buffer, K]>();
    // A companion's name has that of its owner in it.
    const glob = companion ? `*${selection.glob}*` : selection.glob;
    try {
      const { router } = context;
      const pages = verb === "SCAN" ? scan(router, glob) : channels(router, `${subcommand}`, glob);
      for await (const names of pages) {
        for (const name of names.filter((name) => isUtf8(bytes(name))).map(text)) {
          const own = (companion && ownerOf(companion, name)) ?? name;
          // A glob is wider than a pattern, so each name is parsed.
          const key = selection.match(own);
          if (key !== undefined) keys.set(own, [Buffer.from(own), key]);
        }
      }
    } catch (error) {
      throw context.stats.countFailure(failure(error, entry));
    }
    return [...keys.values()].sort(([a], [b]) => a.compare(b)).map(([, key]) => key);
  });
}

/** Yields the pages of a `SCAN` on every primary. */
async function* scan(router: Router, glob: string): AsyncGenerator<Names> {
  await router.refresh();
  for (const primary of router.primaries()) {
    let cursor = "0";
    do {
      const args = [cursor, "MATCH", glob, "COUNT", COUNT];
      const [next, names] = list(await primary.send({ verb: "SCAN", key: "", args }));
      yield list(names);
      cursor = text(next);
    } while (cursor !== "0");
  }
}

/** Yields the open channels of each primary. */
async function* channels(router: Router, which: string, glob: string): AsyncGenerator<Names> {
  await router.refresh();
  for (const primary of router.primaries()) {
    yield list(await primary.send({ verb: "PUBSUB", key: "", args: [which, glob] }));
  }
}
