import { Buffer } from "node:buffer";
import { type Context, operate } from "../context.js";
import { failure } from "../error.js";
import type { BaseKey } from "../key/key.js";
import type { Argument } from "../transport/command.js";
import { bytes, list, type Reply } from "../transport/reply.js";
import { Cursor } from "./cursor.js";
import { formOf } from "./form.js";
import { type Connected, contextOf, fail, isAwaitingDeletion, perform } from "./op.js";
import { Call } from "./plan.js";

/**
 * The contents of a collection, read a page at a time so that the server is never held up.
 *
 * `await` it for all items, each once. For a cache, one invalid item makes all a miss.
 * `for await` yields page after page, which may be empty or repeat an item.
 *
 * The pages are not one snapshot, but they have each item that is there throughout. In a sorted
 * set, that is each member whose score does not fall in the meantime.
 */
export interface Pages<T> extends Promise<T[]>, AsyncIterable<T[]> {}

/** The pages of a collection. A cache that is whole or missing is read at once instead. */
export type All<T, Miss, Whole = T[]> = [Miss] extends [never] ? Pages<T> : Promise<Whole | Miss>;

export function readAll<R>(db: Connected, key: BaseKey, name: string): R {
  if (!formOf(key.spec, name).row.isPaged) return perform(db, key, name) as R;
  let all: Promise<unknown[]> | undefined;
  const started = () => (all ??= collect(db, key, name));
  const pages: Pages<unknown> = {
    // biome-ignore lint/suspicious/noThenProperty: nothing may be read until it is clear how.
    then: (fulfilled, rejected) => started().then(fulfilled, rejected),
    catch: (rejected) => started().catch(rejected),
    finally: (settled) => started().finally(settled),
    [Symbol.toStringTag]: "Pages",
    [Symbol.asyncIterator]: () => each(db, key, name),
  };
  return pages as R;
}

async function* each(db: Connected, key: BaseKey, name: string): AsyncGenerator<unknown[]> {
  const call = new Call<unknown[]>(key, name);
  const context = contextOf(db, key.spec);
  try {
    for await (const page of read(context, call, new Cursor(key.spec.kind))) {
      yield call.decode(page);
    }
  } catch (error) {
    throw context.stats.countFailure(failure(error, key.entry));
  }
}

async function collect(db: Connected, key: BaseKey, name: string): Promise<unknown[]> {
  const context = contextOf(db, key.spec);
  const call = new Call<unknown[]>(key, name);
  const { kind } = key.spec;
  const cursor = new Cursor(kind);
  const stride = kind === "Map" || kind === "SortedSet" ? 2 : 1;
  const seen = new Set<string>();
  const isNew = (item: Reply | undefined) =>
    kind === "List" || seen.size < seen.add(Buffer.from(bytes(item)).toString("latin1")).size;
  const all: unknown[] = [];
  try {
    for await (const page of read(context, call, cursor)) {
      // Only one read of the whole list can tell which of its items are new.
      if (cursor.hasRestarted) return call.decode(await send(context, call, [0, -1]));
      for (const [place, item] of call.decode(page).entries()) {
        if (isNew(page[place * stride])) all.push(item);
      }
    }
    return all;
  } catch (error) {
    return fail(context, call, error);
  }
}

async function* read(context: Context, call: Call, cursor: Cursor) {
  for (let request = cursor.request(); request !== undefined; request = cursor.request()) {
    if (isAwaitingDeletion(context, call)) return;
    yield cursor.advance(list(await send(context, call, request)));
  }
}

function send(context: Context, call: Call, words: readonly Argument[]): Promise<Reply> {
  const { name, entry, command } = call;
  return operate(context, { name, entry, key: command.key }, () =>
    context.router.send(call.with(words)),
  );
}
