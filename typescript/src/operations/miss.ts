// What the steps of a cache fill have in common. Redis failing is never an error in them.

import type { Context } from "../context.js";
import { failure, isDenial, KeyplanError } from "../error.js";
import type { BaseKey } from "../key/key.js";
import { warn } from "../log.js";
import type { Command } from "../transport/command.js";
import { isMissing, type Outcome, type Reply } from "../transport/reply.js";
import { withTimeout } from "../transport/wait.js";
import type { AnySpec } from "./params.js";
import { readContents } from "./shapes.js";
import type { Waiter } from "./single-flight.js";

/** A key that a read has not found, on its way to a value. */
export interface Miss {
  readonly key: BaseKey;
  readonly lease: string;
  readonly waiter: Waiter;
  mayLease: boolean;
  /** What Redis has said with the lease. */
  verdict?: string;
  /** What the lease holds, if the caller has taken or shares it. */
  token?: string | undefined;
  /** Whether another caller took the lease, which may then be about to expire. */
  isShared?: boolean;
  isInvalid?: boolean;
  /** Whether it counts as a stale hit. */
  isStale?: boolean;
  /** The stale value that this caller refreshes. */
  old?: unknown;
  value?: unknown;
  /** What this caller has loaded, encoded. */
  contents?: Reply;
}

/** How long a caller waits for the cache before it turns to the source. */
export const readLimit = (commands: number) => 1000 + commands / 10;

export const late = () =>
  new KeyplanError("Timeout", "Redis did not answer in time", { isOutcomeUnknown: true });

/** Returns the value, `undefined` for a missing key, or an error. */
export function decodeFound(key: BaseKey, outcome: Outcome, isEmptyCollection = false): unknown {
  if (outcome instanceof KeyplanError) return outcome;
  if (isMissing(outcome) && !isEmptyCollection) return undefined;
  try {
    return readContents(outcome, key.spec as AnySpec);
  } catch (error) {
    return failure(error, key.entry);
  }
}

/** Runs commands on keys of any slots. It returns nothing if each key needs its own after all. */
export async function merged(context: Context, commands: readonly Command[], limit: number) {
  if (context.router.isCluster) return undefined;
  const outcomes = await sendWithin(context, commands, limit);
  const isRefusal = (outcome: Outcome) => outcome instanceof KeyplanError && outcome.code;
  return outcomes.some(isRefusal) ? undefined : outcomes;
}

export async function sendWithin({ router }: Context, commands: readonly Command[], limit: number) {
  if (commands.length === 0) return [];
  const timeouts = () => new Array<Outcome>(commands.length).fill(late());
  return withTimeout(limit, router.pipeline(commands), timeouts);
}

/** Counts and logs a failure of the cache. Only a mistake of the program stays an error. */
export function tolerate(
  context: Context,
  key: BaseKey,
  cause: KeyplanError,
  message: string,
): void {
  const error = context.stats.countFailure(failure(cause, key.entry));
  if (isDenial(error)) throw error;
  warn(context.logger, message, error);
}
