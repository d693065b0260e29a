import { Buffer } from "node:buffer";
import { failure } from "../error.js";
import { bytes, list, type Reply } from "../transport/reply.js";
import { Cursor, type Paging } from "./cursor.js";
import { type Connected, type Context, recover } from "./op.js";
import { contextOf, type DataKey, rowOf, start } from "./plan.js";

/** How a collection is read. An item is `stride` values of a reply. */
interface Items<T> {
  readonly by: Paging;
  readonly stride: 1 | 2;
  read(first: Reply, second: Reply): T;
}

/**
 * The contents of a collection, read a page at a time so that the server is never held up.
 *
 * `await` it for all items, each once. For a cache, one invalid item makes all a miss.
 * `for await` gives page after page, which may be empty or repeat an item.
 *
 * The pages are not one snapshot, but they give each item that is there throughout. In a sorted
 * set, that is each member whose score does not fall in the meantime.
 */
export interface Pages<T> extends Promise<T[]>, AsyncIterable<T[]> {}

export function pages<T>(db: Connected, key: DataKey, name: string, items: Items<T>): Pages<T> {
  let all: Promise<T[]> | undefined;
  const started = () => (all ??= collect(db, key, name, items));
  return {
    // biome-ignore lint/suspicious/noThenProperty: nothing may be read until it is clear how.
    then: (fulfilled, rejected) => started().then(fulfilled, rejected),
    catch: (rejected) => started().catch(rejected),
    finally: (settled) => started().finally(settled),
    [Symbol.toStringTag]: "Pages",
    [Symbol.asyncIterator]: () => read(contextOf(db), key, name, items, new Cursor(items.by)),
  };
}

async function collect<T>(db: Connected, key: DataKey, name: string, items: Items<T>) {
  const [context, row, cursor] = [contextOf(db), rowOf(key.spec, name), new Cursor(items.by)];
  const seen = new Set<string>();
  const isNew = (name: Reply) =>
    items.by === "list" || seen.size < seen.add(Buffer.from(bytes(name)).toString("latin1")).size;
  const all: T[] = [];
  try {
    for await (const page of read(context, key, name, items, cursor, isNew)) {
      if (cursor.hasRestarted) {
        // Only one read of the whole list can tell which of its items are new.
        const whole = await context.router.send(start(key, row, [0, -1]));
        return list(whole).map((item) => items.read(item, null));
      }
      for (const item of page) all.push(item);
    }
    return all;
  } catch (error) {
    const miss = key.spec.role === "cache" ? () => [] : undefined;
    return recover<T[]>(context.logger, { subject: key.entry, miss }, error);
  }
}

async function* read<T>(
  { router }: Context,
  key: DataKey,
  name: string,
  { stride, read }: Items<T>,
  cursor: Cursor,
  isNew: (name: Reply) => boolean = () => true,
): AsyncGenerator<T[]> {
  const row = rowOf(key.spec, name);
  for (let request = cursor.request(); request !== undefined; request = cursor.request()) {
    const page: T[] = [];
    try {
      const values = cursor.advance(list(await router.send(start(key, row, request))));
      for (let at = 0; at < values.length; at += stride) {
        const first = values[at] ?? null;
        if (isNew(first)) page.push(read(first, values[at + 1] ?? null));
      }
    } catch (error) {
      throw failure(error, key.entry);
    }
    yield page;
  }
}
