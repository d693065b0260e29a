// Reads a cache, and on a miss the source of truth. It never stores a stale value.
//
// Before a load, the caller takes the key's lease or shares the one that stands. Every write
// deletes the lease, and a result is stored only if its lease is still there.

import { Buffer } from "node:buffer";
import { randomUUID } from "node:crypto";
import { checkSize } from "../codec/codec.js";
import { failure, isDenial, isMismatch, isOutage, KeyplanError } from "../error.js";
import { about, Invalid } from "../invalid.js";
import { warn } from "../log.js";
import { type Command, command } from "../transport/command.js";
import { asOutcome, flag, isMissing, type Outcome, type Reply, text } from "../transport/reply.js";
import { withTimeout } from "../transport/wait.js";
import { checkPairs } from "./arguments.js";
import { companion } from "./companion.js";
import { atMost, checkTtl, expiryOf, forValue } from "./expiry.js";
import { type Fill, fillMany, fillOne } from "./fills.js";
import { Seat, share, type Token } from "./flights.js";
import type { Context } from "./op.js";
import { rowOf } from "./plan.js";
import { checkKeys, DECODE, ENCODE, type LoadKey, PARSE, READ, readAll } from "./whole.js";

/** A load that takes longer than this, or than the entry's TTL, is returned but not stored. */
const LEASE = 60_000;

/** How long a caller waits for the cache before it turns to the source. */
const readLimit = (commands: number) => 1000 + commands / 10;

const late = () =>
  new KeyplanError("Timeout", "Redis did not answer in time", { isOutcomeUnknown: true });

/** A value from the source, and for how many milliseconds it is good. */
export interface Loaded<V> {
  readonly value: V;
  readonly ttl: number;
}

type Loader = (missing: LoadKey[]) => Promise<Map<string, { value: unknown; ttl?: number }>>;

/** A key that a read has not found. */
interface Miss {
  readonly key: LoadKey;
  readonly seat: Seat;
  readonly wasRead: boolean;
  token: Token;
  isInvalid?: boolean;
  value?: unknown;
  /** The value as Redis would give it, or `null` if the source has none. */
  encoded?: Reply;
}

/** `name` is `getOrLoad`, whose loader gives no TTL, or `getOrLoadWithTtl`. */
export async function getOrLoad<V>(
  context: Context,
  key: LoadKey<V>,
  name: string,
  load: () => Promise<{ value: V; ttl?: number }>,
): Promise<V> {
  // A mistake is refused on a hit too, so that it does not wait for the first miss.
  rowOf(key.spec, name);
  if (name === "getOrLoad") checkTtl(key);
  const read = context.router.send({ ...key[READ](), isOptional: true }).catch(asOutcome);
  const found = decode(key, await withTimeout<Outcome>(readLimit(1), read, late));
  if (found !== undefined && !(found instanceof KeyplanError)) return found;
  const loader: Loader = async () => new Map([[key.key, await load()]]);
  const [miss] = await fill(context, [[key, found as KeyplanError | undefined]], loader, true);
  return miss?.value as V;
}

export async function getOrLoadMany(
  context: Context,
  given: Iterable<unknown>,
  load: (missing: never) => unknown,
): Promise<unknown[]> {
  const keys = checkKeys<LoadKey>(given, "getOrLoadMany");
  for (const key of keys) checkTtl(key);
  const outcomes = await withTimeout(
    readLimit(keys.length),
    readAll(context.router, keys),
    () => [],
  );
  const missing = new Map<string, [LoadKey, KeyplanError | undefined]>();
  const timeout = outcomes.length < keys.length ? late() : null;
  const values = keys.map((key, place) => {
    const found = decode(key, outcomes[place] ?? timeout);
    if (found !== undefined && !(found instanceof KeyplanError)) return found;
    missing.set(key.key, [key, found]);
    return undefined;
  });
  if (missing.size === 0) return values;
  const loader: Loader = async (wanted) => {
    const pairs = checkPairs((await load(wanted as never)) as Iterable<[LoadKey, unknown]>);
    if (pairs.some(([key]) => typeof key?.key !== "string")) {
      throw new Invalid("a loader that gives pairs of a key and its value");
    }
    const found = pairs.filter(([, value]) => value !== undefined).reverse();
    return new Map(found.map(([{ key }, value]) => [key, { value }]));
  };
  const misses = await fill(context, [...missing.values()], loader, false);
  const loaded = new Map(misses.map(({ key, value }) => [key.key, value]));
  return keys.map(({ key }, place) =>
    values[place] === undefined ? loaded.get(key) : values[place],
  );
}

function decode<V>(key: LoadKey<V>, outcome: Outcome): V | KeyplanError | undefined {
  try {
    return outcome instanceof KeyplanError ? outcome : key[DECODE](outcome);
  } catch (error) {
    return failure(error, key.entry);
  }
}

/** `needsValues` says that another's "the source has no such key" is no answer for this caller. */
async function fill(
  context: Context,
  reads: readonly [LoadKey, KeyplanError | undefined][],
  load: Loader,
  needsValues: boolean,
): Promise<Miss[]> {
  for (const [key, error] of reads) {
    if (!error) continue;
    const message = isMismatch(error)
      ? "an invalid cached value counts as a miss"
      : "a cache read failed, so the loader is called";
    tolerate(context, key, error, message);
  }
  // Being known before the lease is taken means that a load which ends in between is not missed.
  const misses = reads.map(([key, error]): Miss => {
    const seat = new Seat(companion("lease", key.key));
    return { key, seat, wasRead: !error || isMismatch(error), token: context.router };
  });
  try {
    await takeLeases(
      context,
      misses.filter(({ wasRead }) => wasRead),
    );
    const unknown = misses.filter(({ encoded }) => encoded === undefined);
    const own = await share(unknown, (miss, result) => {
      if (result !== null) miss.value = miss.key[PARSE](result);
      return result !== null || !needsValues;
    });
    if (own.length === 0) return misses;
    // An invalid value goes before the load, so that a fill never has to replace anything.
    const invalid = own.filter(({ isInvalid, token }) => isInvalid && typeof token === "string");
    await write(context, invalid, ({ key }) => command("UNLINK", key.key));
    const loaded = await load(own.map(({ key }) => key));
    const fills = own.flatMap((miss) => store(context, miss, loaded.get(miss.key.key)));
    for (const { seat, encoded = null } of own) seat.endLoad(encoded);
    await write(context, fills, fillOne, fillMany);
    return misses;
  } finally {
    for (const { seat } of misses) seat.leave();
  }
}

/** Gives each miss a token, or its value if that has come in the meantime. */
async function takeLeases(context: Context, misses: readonly Miss[]): Promise<void> {
  const own = randomUUID().replaceAll("-", "");
  const takes = misses.map(({ key, seat }) => {
    const life = key.spec.callerTtl ? LEASE : Math.min(key.spec.ttl ?? LEASE, LEASE);
    return command("SET", seat.lease, [own, "NX", "GET", "PX", life]);
  });
  const limit = readLimit(2 * misses.length);
  // As a rule all are still missing, which one command can tell.
  const exists = { verb: "EXISTS", key: "", args: misses.map(({ key }) => key.key) };
  let outcomes = misses.length > 1 ? await merged(context, [...takes, exists], limit) : undefined;
  const count = outcomes?.pop();
  if (outcomes === undefined || (!(count instanceof KeyplanError) && flag(count))) {
    outcomes = await sendWithin(
      context,
      [...takes, ...misses.map(({ key }) => key[READ]())],
      limit,
    );
  }
  for (const [place, miss] of misses.entries()) {
    const [lease, stored] = [outcomes[place] ?? null, outcomes[misses.length + place] ?? null];
    const found = decode(miss.key, stored);
    if (found !== undefined && !(found instanceof KeyplanError)) {
      miss.value = found;
      miss.encoded = stored as Reply;
    } else if (lease instanceof KeyplanError) {
      tolerate(
        context,
        miss.key,
        lease,
        "a lease could not be taken, so the loaded value is not cached",
      );
      // A full or read-only server may still take the deletes of others.
      if (!isOutage(lease)) miss.token = undefined;
    } else {
      miss.token = lease === null ? own : text(lease);
      miss.isInvalid = found !== undefined && isMismatch(found);
    }
  }
}

/** Validates a loaded value, and gives it if it may be stored. */
function store(
  { logger }: Context,
  miss: Miss,
  loaded: { value: unknown; ttl?: number } | undefined,
): Fill[] {
  if (loaded === undefined) return [];
  const { key, seat, token } = miss;
  const { spec } = key;
  let encoded: Fill["encoded"];
  let expiry: ReturnType<typeof atMost>;
  try {
    encoded = key[ENCODE](loaded.value);
    expiry = "ttl" in loaded ? atMost(spec, loaded.ttl) : expiryOf(key);
    miss.value = loaded.value ?? null;
    // The caller may change its value while others still read these bytes.
    if (encoded instanceof Uint8Array) encoded = Buffer.from(encoded);
    miss.encoded = encoded;
  } catch (error) {
    throw about(error, spec.name);
  }
  try {
    checkSize(Array.isArray(encoded) ? encoded : [encoded], spec.maxSize);
  } catch (error) {
    const { message } = about(error, spec.name) as Invalid;
    warn(logger, "a loaded value is too large to be cached", { message, entry: spec.name });
    return [];
  }
  if (typeof token !== "string" || expiry === undefined || isMissing(miss.encoded)) return [];
  return [{ key, lease: seat.lease, token, ttl: forValue(spec, expiry, loaded.value), encoded }];
}

/** The caller needs no answer to these writes, so it does not wait long for one. */
async function write<W extends { readonly key: LoadKey }>(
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
function tolerate({ logger }: Context, key: LoadKey, cause: KeyplanError, message: string): void {
  const error = failure(cause, key.entry);
  if (isDenial(error)) throw error;
  warn(logger, message, error);
}
