// Pops that wait for an item.
//
// Each attempt has a connection of its own, where its reply arrives however late. If the caller has
// timed out by then, the item goes back where it was.

import { type Context, operate } from "../context.js";
import { failure, isDenial, KeyplanError } from "../error.js";
import { Invalid } from "../invalid.js";
import type { BaseKey } from "../key/key.js";
import { warn } from "../log.js";
import { COMMAND } from "../lua.js";
import { now, sleep } from "../transport/clock.js";
import { type Command, call, command } from "../transport/command.js";
import { asOutcome, bytes, isMissing, list, type Reply } from "../transport/reply.js";
import { withTimeout } from "../transport/wait.js";
import { expiryOf } from "./expiry.js";
import { late } from "./miss.js";
import { type Connected, contextOf, fail, finish, isAwaitingDeletion, send } from "./op.js";
import { Call, cachedAs } from "./plan.js";

/** It bounds how late an abort, or a dead server, is noticed. */
const LONGEST_BLOCK = 500;
/** How often, a pause apart, an item is offered to a server that cannot take it back. */
const PUT_BACK_TRIES = 600;
const PUT_BACK_PAUSE = 100;

export interface WaitOptions {
  /** Ends the wait within half a second, with `undefined`. No item is lost by that. */
  readonly signal?: AbortSignal | undefined;
}

export async function popWithin<T>(
  db: Connected,
  key: BaseKey,
  name: string,
  timeout: number,
  { signal }: WaitOptions = {},
): Promise<T | undefined> {
  const context = contextOf(db, key.spec);
  if (typeof timeout !== "number" || !(timeout >= 0)) {
    throw new Invalid("a timeout in milliseconds", [], key.entry);
  }
  const pop = new Call<T | undefined>(key, name);
  const end = now() + timeout;
  return operate(context, { name, entry: key.entry, key: key.key }, async () => {
    let item: Reply = null;
    // Only the first attempt restarts the TTL. A push that ends the wait has just done so.
    for (let block = 0; !signal?.aborted && !context.closing.aborted; ) {
      const isStale = isAwaitingDeletion(context, pop);
      const outcome = await attempt(context, pop, block).catch(asOutcome);
      if (outcome instanceof KeyplanError) return fail(context, pop, outcome);
      item = isStale ? null : outcome;
      if (!isMissing(item) || end - now() < 1) break;
      block = Math.ceil(Math.min(Math.max(end - now(), 2), LONGEST_BLOCK));
    }
    return finish(context, pop, item);
  });
}

/** Returns the reply of the pop that does not wait. */
function attempt(context: Context, pop: Call, block: number): Promise<Reply> {
  const [blocking = ""] = pop.form.row.waiting ?? [];
  const popped = context.spares.lend(async (router) => {
    if (block === 0) return send(router, { ...pop, command: patient(pop.command) });
    const reply = await router.send(patient(command(blocking, pop.key.key, [block / 1000])));
    const [, ...parts] = list(reply);
    return parts.length > 1 ? parts : (parts[0] ?? null);
  });
  return withTimeout(block + context.router.timeout, popped, () => {
    popped.then((item) => putBack(context, pop, item)).catch(() => {});
    return Promise.reject(late()) as never;
  });
}

const patient = (command: Command): Command => ({ ...command, blocks: Infinity });

async function putBack({ router, logger }: Context, pop: Call, item: Reply): Promise<void> {
  if (isMissing(item)) return;
  const { key, spec } = pop;
  const [verb = "", ...words] = pop.form.row.waiting?.[1].split(" ") ?? [];
  const args = [...words, ...(Array.isArray(item) ? item : [item]).map(bytes).reverse()];
  // The pop may have emptied the key, and so taken its TTL.
  const longest = Number.isFinite(spec.callerTtl?.max) ? spec.callerTtl?.max : undefined;
  const ttl = spec.callerTtl?.optional ? undefined : expiryOf(key) || longest;
  const push = ttl
    ? call(COMMAND, [key.key], [ttl, "keep", cachedAs(spec), verb, ...args])
    : command(verb, key.key, args);
  for (let tries = 1; ; tries++) {
    const outcome = await router.send(push).catch(asOutcome);
    if (!(outcome instanceof KeyplanError)) return;
    if (outcome.isOutcomeUnknown || isDenial(outcome) || tries === PUT_BACK_TRIES) {
      return warn(logger, "an item that nobody awaited may be lost", failure(outcome, spec.name));
    }
    await sleep(PUT_BACK_PAUSE);
  }
}
