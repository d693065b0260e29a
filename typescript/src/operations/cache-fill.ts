// Fills the misses of a cache, and never with a stale value.
//
// Before a load, the caller takes the key's lease or shares the one that stands. Every write
// deletes the lease, and a result is stored only if its lease is still there.

import { type Context, evict } from "../context.js";
import { failure, isDenial, isMismatch, KeyplanError } from "../error.js";
import { about, type Invalid } from "../invalid.js";
import type { BaseKey } from "../key/key.js";
import { warn } from "../log.js";
import { clearTimeout, setTimeout } from "../transport/clock.js";
import { type Command, command } from "../transport/command.js";
import { flag, isMissing, type Outcome, type Reply, text } from "../transport/reply.js";
import { withTimeout } from "../transport/wait.js";
import { companion } from "./companion.js";
import { decodeLoaded, encodeContents, isCollection } from "./contents.js";
import { atMost, expiryOf, forValue } from "./expiry.js";
import {
  type Fill,
  fillMany,
  fillOne,
  get,
  LEASE_LIFE,
  optional,
  read,
  renew,
  take,
} from "./fills.js";
import { type AnySpec, randomId } from "./params.js";
import { readContents } from "./shapes.js";
import { share, Waiter } from "./single-flight.js";

/** What the lease of a collection holds once that is loaded and empty. */
const EMPTY = "empty";
/** A lease that another caller took may have little time left, but a quick load needs no renewal. */
const FIRST_SHARED_RENEWAL = 100;

/** How long a caller waits for the cache before it turns to the source. */
export const readLimit = (commands: number) => 1000 + commands / 10;

export const late = () =>
  new KeyplanError("Timeout", "Redis did not answer in time", { isOutcomeUnknown: true });

export type Loader = (missing: BaseKey[]) => Promise<Map<string, { value: unknown; ttl?: number }>>;

/** A key that a read has not found, with the error of that read if there was one. */
export interface Unfound {
  readonly key: BaseKey;
  readonly error: KeyplanError | undefined;
}

interface Miss {
  readonly key: BaseKey;
  readonly lease: string;
  readonly waiter: Waiter;
  readonly mayLease: boolean;
  /** What the lease holds, if the caller has taken or shares it. */
  token?: string;
  /** Whether another caller took the lease, which may then be about to expire. */
  isShared?: boolean;
  isInvalid?: boolean;
  value?: unknown;
  /** What this caller has loaded, encoded. */
  contents?: Reply;
}

/** Returns the value, `undefined` for a missing key, or an error. */
export function decodeFound(key: BaseKey, outcome: Outcome): unknown {
  if (outcome instanceof KeyplanError) return outcome;
  try {
    return isMissing(outcome) ? undefined : readContents(outcome, key.spec as AnySpec);
  } catch (error) {
    return failure(error, key.entry);
  }
}

/** `needsValues` says that another's "the source has no such key" is no answer for this caller. */
export async function fill(
  context: Context,
  unfound: readonly Unfound[],
  load: Loader,
  needsValues: boolean,
): Promise<readonly Pick<Miss, "key" | "value">[]> {
  for (const { key, error } of unfound) {
    if (!error) continue;
    const message = isMismatch(error)
      ? "an invalid cached value counts as a miss"
      : "a cache read failed, so the loader is called";
    tolerate(context, key, error, message);
  }
  // Being known before the lease is taken means that a load which ends in between is not missed.
  const misses = unfound.map(({ key, error }): Miss => {
    const mayLease = (!error || isMismatch(error)) && !context.invalidations.has(key.key);
    const waiter = new Waiter(context.flights, key.key);
    return { key, lease: companion("lease", key.key), waiter, mayLease };
  });
  const accept = (miss: Miss, result: Reply) => {
    if (result !== null) miss.value = decodeLoaded(miss.key.spec, result);
    return result !== null || !needsValues;
  };
  const onSlow = ({ key: { entry } }: Miss) => {
    const message = "the load before it is slow, or its loader asks for its own key";
    warn(context.logger, "a second load of one key has started", { message, entry });
  };
  try {
    await takeLeases(context, misses);
    const unknown = misses.filter(({ value }) => value === undefined);
    const own = await share(unknown, accept, onSlow);
    if (own.length > 0) await loadAndStore(context, own, load);
    return misses;
  } finally {
    for (const { waiter } of misses) waiter.leave();
  }
}

/** Sets the token of each miss, or its value if that has come in the meantime. */
async function takeLeases(context: Context, all: readonly Miss[]): Promise<void> {
  const misses = all.filter(({ mayLease }) => mayLease);
  const own = randomId();
  const takes = misses.map(({ lease }) => take({ lease, token: own }));
  const limit = readLimit(2 * misses.length);
  // As a rule all are still missing, which one command can tell.
  const names = misses.map(({ key }) => key.key);
  const exists = get("", "EXISTS", names);
  let outcomes = misses.length > 1 ? await merged(context, [...takes, exists], limit) : undefined;
  const count = outcomes?.pop();
  if (outcomes === undefined || (!(count instanceof KeyplanError) && flag(count))) {
    outcomes = await sendWithin(context, [...takes, ...misses.map(({ key }) => read(key))], limit);
  }
  for (const [place, miss] of misses.entries()) {
    const lease = outcomes[place] ?? null;
    const found = decodeFound(miss.key, outcomes[misses.length + place] ?? null);
    if (found !== undefined && !(found instanceof KeyplanError)) {
      miss.value = found;
    } else if (lease instanceof KeyplanError) {
      const message = "a lease could not be taken, so the loaded value is not cached";
      tolerate(context, miss.key, lease, message);
    } else if (lease !== null && text(lease) === EMPTY) {
      if (found === undefined && isCollection(miss.key.spec)) {
        miss.value = decodeLoaded(miss.key.spec, []);
      }
    } else {
      miss.token = lease === null ? own : text(lease);
      miss.isShared = lease !== null;
      miss.isInvalid = found instanceof KeyplanError && isMismatch(found);
    }
  }
}

async function loadAndStore(context: Context, misses: readonly Miss[], load: Loader) {
  const leased = misses.filter((miss): miss is Miss & Fill => miss.token !== undefined);
  // An invalid value goes before the load, so that a fill never has to replace anything.
  const invalid = leased.filter(({ isInvalid }) => isInvalid);
  await write(context, invalid, ({ key }) => optional(command("UNLINK", key.key)));
  const renewAll = () => {
    void context.router.pipeline(leased.map(renew));
    renewal = setTimeout(renewAll, LEASE_LIFE / 3).unref();
  };
  const isShared = leased.some(({ isShared }) => isShared);
  let renewal = setTimeout(renewAll, isShared ? FIRST_SHARED_RENEWAL : LEASE_LIFE / 3).unref();
  let fills: (Fill | undefined)[];
  try {
    const loaded = await load(misses.map(({ key }) => key));
    fills = misses.map((miss) => validate(context, miss, loaded.get(miss.key.key)));
  } catch (error) {
    for (const { waiter } of misses) waiter.endLoad(isCancellation(error) ? undefined : { error });
    throw error;
  } finally {
    clearTimeout(renewal);
  }
  for (const [place, { waiter, contents = null }] of misses.entries()) {
    waiter.endLoad({ result: contents }, fills[place] !== undefined);
  }
  const stored = fills.filter((fill) => fill !== undefined);
  await write(context, stored, fillOne, fillMany);
}

/** What one caller's own signal has ended says nothing about the source. */
function isCancellation(error: unknown): boolean {
  const name = (error as Partial<Error> | undefined)?.name;
  return name === "AbortError" || name === "TimeoutError";
}

/** Sets the value of a miss to what a hit would return. Returns its fill, if it may be stored. */
function validate(
  { logger }: Context,
  miss: Miss,
  loaded: { value: unknown; ttl?: number } | undefined,
): Fill | undefined {
  if (loaded?.value === undefined) return undefined;
  const { key, lease, token } = miss;
  const { spec } = key;
  let expiry: ReturnType<typeof atMost>;
  let contents: Reply;
  try {
    contents = encodeContents(spec, loaded.value);
    expiry = "ttl" in loaded ? atMost(spec, loaded.ttl) : expiryOf(key);
  } catch (error) {
    throw about(error, spec.name);
  }
  miss.contents = contents;
  try {
    miss.value = readContents(contents, spec as AnySpec);
  } catch (error) {
    miss.value = decodeLoaded(spec, contents);
    const { message } = about(error, spec.name) as Invalid;
    warn(logger, "a loaded value is too large to be cached", { message, entry: spec.name });
    return undefined;
  }
  if (token === undefined || expiry === undefined) return undefined;
  if (isMissing(contents) && !isCollection(spec)) return undefined;
  return { key, lease, token, ttl: forValue(spec, expiry, contents), contents };
}

/** The caller needs no answer to these writes, so it does not wait long for one. */
async function write<W extends { readonly key: BaseKey }>(
  context: Context,
  writes: readonly W[],
  one: (write: W) => Command,
  many?: (writes: readonly W[]) => Command[] | undefined,
): Promise<void> {
  const limit = readLimit(writes.length) / 2;
  const fewer = writes.length > 1 ? many?.(writes) : undefined;
  const outcomes =
    (fewer && (await merged(context, fewer, limit))) ??
    (await sendWithin(context, writes.map(one), limit));
  for (const [place, { key }] of writes.entries()) {
    const outcome = outcomes[place];
    evict(context, [read(key)]);
    if (!(outcome instanceof KeyplanError)) continue;
    tolerate(context, key, outcome, "a loaded value could not be cached");
  }
}

/** Runs commands on keys of any slots. It returns nothing if each key needs its own after all. */
async function merged(context: Context, commands: readonly Command[], limit: number) {
  if (context.router.isCluster) return undefined;
  const outcomes = await sendWithin(context, commands, limit);
  const isRefusal = (outcome: Outcome) => outcome instanceof KeyplanError && outcome.code;
  return outcomes.some(isRefusal) ? undefined : outcomes;
}

async function sendWithin({ router }: Context, commands: readonly Command[], limit: number) {
  if (commands.length === 0) return [];
  const timeouts = () => new Array<Outcome>(commands.length).fill(late());
  return withTimeout(limit, router.pipeline(commands), timeouts);
}

/** Logs a failure of the cache. Only a mistake of the program stays an error. */
function tolerate({ logger }: Context, key: BaseKey, cause: KeyplanError, message: string): void {
  const error = failure(cause, key.entry);
  if (isDenial(error)) throw error;
  warn(logger, message, error);
}
