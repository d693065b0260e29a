// Fills the misses of a cache, and never with a value that a write has overtaken.
//
// Before a load, the caller takes the key's lease or shares the one that stands. Every write
// deletes the lease, and a result is stored only if its lease is still there.

import { type Context, evict } from "../context.js";
import { isMismatch, KeyplanError } from "../error.js";
import { about, Invalid } from "../invalid.js";
import type { BaseKey } from "../key/key.js";
import { warn } from "../log.js";
import { clearTimeout, setTimeout } from "../transport/clock.js";
import { type Command, command } from "../transport/command.js";
import { isMissing, number, type Reply } from "../transport/reply.js";
import { companion } from "./companion.js";
import { decodeLoaded, encodeContents, isCollection } from "./contents.js";
import { atMost, expiryOf, forValue } from "./expiry.js";
import {
  type Fill,
  fillMany,
  fillOne,
  LEASE_LIFE,
  optional,
  renew,
  takesTurns,
  turn,
} from "./fills.js";
import { fallBack, takeLeases } from "./leases.js";
import { type Miss, merged, readLimit, sendWithin, tolerate } from "./miss.js";
import type { AnySpec } from "./params.js";
import { readContents } from "./shapes.js";
import { share, Waiter } from "./single-flight.js";

/** A lease that another caller took may have little time left, but a quick load needs no renewal. */
const FIRST_SHARED_RENEWAL = 100;
/** A turn lasts only three seconds, so that others soon take over from a process that has died. */
const TURN_RENEWAL = 1000;

export type Loader = (missing: BaseKey[]) => Promise<Map<string, { value: unknown; ttl?: number }>>;

/** A key that a read has not found, with the error of that read if there was one. */
export interface Unfound {
  readonly key: BaseKey;
  readonly error: KeyplanError | undefined;
}

type Leased = Miss & { readonly token: string };

const isLeased = (miss: Miss): miss is Leased => miss.token !== undefined;

/**
 * Returns the value of each key. `needsValues` says that another's "the source has no such key" is
 * no answer for this caller.
 */
export async function fill(
  context: Context,
  unfound: readonly Unfound[],
  load: Loader,
  needsValues: boolean,
): Promise<unknown[]> {
  for (const { key, error } of unfound) {
    if (!error) continue;
    const message = isMismatch(error)
      ? "an invalid cached value counts as a miss"
      : "a cache read failed, so the loader is called";
    tolerate(context, key, error, message);
  }
  // Being known before the lease is taken means that a load which ends in between is not missed.
  const misses = unfound.map(({ key, error }): Miss => {
    const mayLease = (!error || isMismatch(error)) && !context.invalidations.covers(key);
    const waiter = new Waiter(context.flights, key.key);
    return { key, lease: companion("lease", key.key), waiter, mayLease };
  });
  const leave = () => {
    for (const { waiter } of misses) waiter.leave();
  };
  let refresh: Promise<void> | undefined;
  try {
    await takeLeases(context, misses);
    const open = misses.filter(({ value }) => value === undefined);
    const obtain = () => shareOrLoad(context, open, load, needsValues);
    if (open.length > 0 && open.every(({ old }) => old !== undefined)) {
      const values = misses.map(({ value, old }) => (old === undefined ? value : old));
      refresh = context.lifecycle.track(obtain).catch((error) => logFailure(context, open, error));
      return values;
    }
    await obtain();
    return misses.map(({ value }) => value);
  } finally {
    for (const { key, isStale } of misses) {
      context.stats.of(key.entry)[isStale ? "staleHits" : "misses"] += 1;
    }
    if (refresh) void refresh.then(leave);
    else leave();
  }
}

async function shareOrLoad(
  context: Context,
  misses: readonly Miss[],
  load: Loader,
  needsValues: boolean,
): Promise<void> {
  const accept = (miss: Miss, result: Reply, isStale: boolean) => {
    if (result !== null) miss.value = decodeLoaded(miss.key.spec, result);
    miss.isStale ||= isStale;
    return result !== null || !needsValues;
  };
  const onSlow = ({ key: { entry } }: Miss) => {
    const message = "the load before it is slow, or its loader asks for its own key";
    warn(context.logger, "a second load of one key has started", { message, entry });
  };
  const own = await share(misses, accept, onSlow);
  if (own.length > 0) await loadAndStore(context, own, load);
}

async function loadAndStore(context: Context, misses: readonly Miss[], load: Loader) {
  const leased = misses.filter(isLeased);
  // An invalid value goes before the load, so that a fill never has to replace anything.
  const invalid = leased.filter(({ isInvalid }) => isInvalid);
  await write(context, invalid, ({ key }) => optional(command("UNLINK", key.key)));
  for (const { key } of misses) context.stats.of(key.entry).loads += 1;
  let fills: (Fill | undefined)[];
  try {
    const loaded = await renewing(context, leased, () => load(misses.map(({ key }) => key)));
    fills = misses.map((miss) => validate(context, miss, loaded.get(miss.key.key)));
  } catch (error) {
    return recover(context, misses, error);
  }
  for (const [place, { waiter, contents = null }] of misses.entries()) {
    waiter.endLoad({ result: contents }, fills[place] !== undefined);
  }
  const unstored = misses.filter((_, place) => fills[place] === undefined);
  for (const { key } of unstored) context.stats.of(key.entry).unstoredLoads += 1;
  const turns = unstored.filter(isLeased).filter(({ key }) => takesTurns(key.spec));
  const stored = fills.filter((fill) => fill !== undefined);
  await Promise.all([
    ...[...new Set(stored.map(({ key }) => key.entry))].map((entry) =>
      store(context, entry, stored),
    ),
    write(context, turns, ({ key, token }) => turn(context, "unstored", key, token)),
  ]);
}

/** Keeps the leases alive for as long as the load runs. */
async function renewing<T>(context: Context, leased: readonly Leased[], load: () => Promise<T>) {
  const interval = leased.some(({ key }) => takesTurns(key.spec)) ? TURN_RENEWAL : LEASE_LIFE / 3;
  const renewal = (miss: Leased) =>
    takesTurns(miss.key.spec) ? turn(context, "renew", miss.key, miss.token) : renew(miss);
  const renewAll = () => {
    void context.router.pipeline(leased.map(renewal));
    timer = setTimeout(renewAll, interval).unref();
  };
  const isShared = leased.some(({ isShared }) => isShared);
  let timer = setTimeout(renewAll, isShared ? FIRST_SHARED_RENEWAL : interval).unref();
  try {
    return await load();
  } finally {
    clearTimeout(timer);
  }
}

/** Gives each miss its stale value, and to those who wait too. It throws `error` if one has none. */
async function recover(context: Context, misses: readonly Miss[], error: unknown): Promise<void> {
  for (const { key } of misses) context.stats.of(key.entry).failedLoads += 1;
  const fallbacks = await Promise.all(misses.map((miss) => fallBack(context, miss)));
  for (const [place, miss] of misses.entries()) {
    const result = fallbacks[place];
    if (result === undefined) {
      miss.waiter.endLoad(isCancellation(error) ? undefined : { error });
    } else {
      miss.value = decodeLoaded(miss.key.spec, result);
      miss.isStale = true;
      miss.waiter.endLoad({ result, isStale: true });
    }
  }
  if (fallbacks.includes(undefined)) throw error;
  logFailure(context, misses, error);
}

/** A loader's own message may show a key or a value, so it stays out of the log. */
function logFailure({ logger }: Context, misses: readonly Miss[], error: unknown): void {
  const entry = misses[0]?.key.entry;
  const isOwn = error instanceof Invalid || error instanceof KeyplanError;
  const message = isOwn ? error.message : `${entry}: the loader has failed`;
  warn(logger, "a stale value is served", { message, entry });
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

/** Stores those of the fills that are of one entry. */
async function store(context: Context, entry: string, all: readonly Fill[]): Promise<void> {
  const fills = all.filter(({ key }) => key.entry === entry);
  const stored = await write(context, fills, fillOne, fillMany);
  context.stats.of(entry).unstoredLoads += fills.length - stored;
}

/** Returns the sum of the counts that Redis answers. The caller does not wait long for them. */
async function write<W extends { readonly key: BaseKey }>(
  context: Context,
  writes: readonly W[],
  one: (write: W) => Command,
  many?: (writes: readonly W[]) => Command[] | undefined,
): Promise<number> {
  const limit = readLimit(writes.length) / 2;
  const fewer = writes.length > 1 ? many?.(writes) : undefined;
  const outcomes =
    (fewer && (await merged(context, fewer, limit))) ??
    (await sendWithin(context, writes.map(one), limit));
  let sum = 0;
  for (const [place, { key }] of writes.entries()) {
    const outcome = outcomes[place];
    evict(context, [command("GET", key.key)]);
    if (typeof outcome === "string") sum += number(outcome);
    if (!(outcome instanceof KeyplanError)) continue;
    tolerate(context, key, outcome, "a loaded value could not be cached");
  }
  return sum;
}
