// Pops that wait for an item.

import { Invalid } from "../invalid.js";
import { command } from "../transport/command.js";
import { list, type Reply } from "../transport/reply.js";
import { type Connected, run } from "./op.js";
import { contextOf, type DataKey, lookup, planOf } from "./plan.js";

/** It bounds how late an abort, or a dead server, is noticed. */
const LONGEST_BLOCK = 500;

export interface WaitOptions {
  /** Ends the wait within half a second, with `undefined`. No item is lost by that. */
  readonly signal?: AbortSignal | undefined;
}

/** `decode` reads the reply of the pop that does not wait. */
export async function popWithin<T>(
  db: Connected,
  key: DataKey,
  name: string,
  timeout: number,
  { signal }: WaitOptions,
  decode: (reply: Reply) => T | undefined,
): Promise<T | undefined> {
  const context = contextOf(db);
  if (typeof timeout !== "number" || !(timeout >= 0)) {
    throw new Invalid("a timeout in milliseconds", [], key.entry);
  }
  const end = performance.now() + timeout;
  let item = signal?.aborted
    ? undefined
    : await run(context, () => planOf(key, name, lookup(decode)));
  if (item !== undefined) return item;
  const unwrap = (reply: Reply) => (list(reply).length > 2 ? list(reply).slice(1) : list(reply)[1]);
  return context.spares.lend(async (router) => {
    while (item === undefined && !signal?.aborted && end - performance.now() >= 1) {
      const blocks = Math.ceil(Math.min(Math.max(end - performance.now(), 2), LONGEST_BLOCK));
      // The push that ends the wait has just restarted the TTL.
      const recipe = lookup(
        (reply) => decode(unwrap(reply) ?? null),
        (row) => ({ ...command(`B${row.command}`, key.key, [blocks / 1000]), blocks }),
      );
      item = await run({ ...context, router }, () => planOf(key, name, recipe));
    }
    return item;
  });
}
