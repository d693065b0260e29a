// Pops that wait for an item.

import { about, Invalid } from "../invalid.js";
import { routerFor } from "../transport/cluster.js";
import { command } from "../transport/command.js";
import { list, type Reply } from "../transport/reply.js";
import { type Connected, run } from "./op.js";
import { contextOf, type DataKey, lookup, planOf } from "./plan.js";

/** It bounds how late an abort, or a dead server, is noticed. */
const LONGEST_BLOCK = 500;
/** How many idle connections a `Db` keeps for the next wait. */
const MAX_SPARES = 16;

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
    throw about(new Invalid("a timeout in milliseconds"), key.entry);
  }
  const end = performance.now() + timeout;
  let item = signal?.aborted
    ? undefined
    : await run(context, () => planOf(key, name, lookup(decode)));
  if (item !== undefined) return item;
  // A connection of its own, so that it holds up no other caller.
  const router = context.spares.pop() ?? routerFor(context.router.client, context.router.timeout);
  const unwrap = (reply: Reply) => (list(reply).length > 2 ? list(reply).slice(1) : list(reply)[1]);
  try {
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
  } finally {
    if (context.spares.length < MAX_SPARES) context.spares.push(router);
    else router.reset();
  }
}
