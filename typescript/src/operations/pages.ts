import { Buffer } from "node:buffer";
import { failure } from "../error.js";
import type { Argument } from "../transport/command.js";
import { bytes, list, type Reply, text } from "../transport/reply.js";
import { type Connected, type Context, recover } from "./op.js";
import { contextOf, type DataKey, rowOf, start } from "./plan.js";

const PAGE = 500;

/** How a collection is read. An item is `stride` values of a reply. */
interface Paging<T> {
  readonly by: "scan" | "rank";
  readonly stride: 1 | 2;
  read(first: Reply, second: Reply): T;
}

/**
 * The contents of a collection, read a page at a time so that the server is never held up.
 *
 * `await` it for all items, each once. For a cache, one invalid item makes all a miss.
 * `for await` gives page after page, which may be empty or repeat an item.
 *
 * The pages are not one snapshot. Under concurrent writes, a hash or a set still gives each item
 * that was there throughout, but a list or a sorted set can skip or repeat items as ranks shift.
 */
export interface Pages<T> extends Promise<T[]>, AsyncIterable<T[]> {}

export function pages<T>(db: Connected, key: DataKey, name: string, paging: Paging<T>): Pages<T> {
  let all: Promise<T[]> | undefined;
  const started = () => (all ??= collect(db, key, name, paging));
  return {
    // biome-ignore lint/suspicious/noThenProperty: nothing may be read until it is clear how.
    then: (fulfilled, rejected) => started().then(fulfilled, rejected),
    catch: (rejected) => started().catch(rejected),
    finally: (settled) => started().finally(settled),
    [Symbol.toStringTag]: "Pages",
    [Symbol.asyncIterator]: () => read(contextOf(db), key, name, paging, () => true),
  };
}

async function collect<T>(db: Connected, key: DataKey, name: string, paging: Paging<T>) {
  const context = contextOf(db);
  rowOf(key.spec, name);
  const seen = new Set<string>();
  const isNew = (name: Reply) =>
    seen.size < seen.add(Buffer.from(bytes(name)).toString("latin1")).size;
  const isList = paging.by === "rank" && paging.stride === 1;
  const items: T[] = [];
  try {
    for await (const page of read(context, key, name, paging, isList ? () => true : isNew)) {
      for (const item of page) items.push(item);
    }
    return items;
  } catch (error) {
    const miss = key.spec.role === "cache" ? () => [] : undefined;
    return recover<T[]>(context.logger, { subject: key.entry, miss }, error);
  }
}

async function* read<T>(
  { router }: Context,
  key: DataKey,
  name: string,
  { by, stride, read }: Paging<T>,
  isNew: (name: Reply) => boolean,
): AsyncGenerator<T[]> {
  const row = rowOf(key.spec, name);
  const send = async (...args: Argument[]) => list(await router.send(start(key, row, args)));
  for (let cursor: string | undefined = "0"; cursor !== undefined; ) {
    const page: T[] = [];
    try {
      let values: readonly Reply[];
      if (by === "scan") {
        const [next, found] = await send(cursor, "COUNT", PAGE);
        values = list(found);
        cursor = text(next) === "0" ? undefined : text(next);
      } else {
        const next: number = Number(cursor) + PAGE;
        values = await send(cursor, next - 1, ...(stride === 2 ? ["WITHSCORES"] : []));
        cursor = values.length === PAGE * stride ? String(next) : undefined;
      }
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
