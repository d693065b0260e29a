// Reads a cache, and on a miss the source of truth.

import { type Context, checkLayout, operate } from "../context.js";
import { KeyplanError } from "../error.js";
import { Invalid } from "../invalid.js";
import type { BaseKey } from "../key/key.js";
import { asOutcome, type Outcome } from "../transport/reply.js";
import { withTimeout } from "../transport/wait.js";
import { decodeFound, fill, type Loader, late, readLimit, type Unfound } from "./cache-fill.js";
import { checkPairs } from "./checks.js";
import { checkTtl } from "./expiry.js";
import { read } from "./fills.js";
import { formOf } from "./form.js";
import { checkKeys, readEach } from "./many.js";
import { type Connected, contextOf } from "./op.js";

/** A value from the source, and for how many milliseconds it is good. */
export interface Loaded<V> {
  readonly value: V;
  readonly ttl: number;
}

/** Returns all that a key holds, in place of a read from Redis. */
export type Reader = (key: BaseKey) => Promise<Outcome>;

/** `name` is `getOrLoad`, whose loader returns no TTL, or `getOrLoadWithTtl`. */
export async function getOrLoad<V>(
  db: Connected,
  key: BaseKey,
  name: string,
  load: () => Promise<{ value: unknown; ttl?: number }>,
  near?: Reader,
): Promise<V> {
  const context = contextOf(db, key.spec);
  // A mistake is refused on a hit too, so that it does not wait for the first miss.
  formOf(key.spec, name);
  checkTtl(key, name === "getOrLoad");
  return operate(context, { name, entry: key.entry, key: key.key }, async (span) => {
    const isStale = context.invalidations.has(key.key);
    const reply = near?.(key) ?? context.router.send(read(key)).catch(asOutcome);
    const outcome = await withTimeout<Outcome>(readLimit(1), reply, late);
    const found = isStale ? undefined : decodeFound(key, outcome);
    const isHit = found !== undefined && !(found instanceof KeyplanError);
    span?.hit(isHit);
    if (isHit) return found as V;
    const loader: Loader = async () => new Map([[key.key, await load()]]);
    const unfound = { key, error: found as KeyplanError | undefined };
    const [miss] = await fill(context, [unfound], loader, true);
    return miss?.value as V;
  });
}

export async function getOrLoadMany(
  context: Context,
  given: Iterable<unknown>,
  load: (missing: never) => unknown,
  near?: Reader,
): Promise<unknown[]> {
  const keys = checkKeys(given, "getOrLoadMany");
  if (keys[0]) checkLayout(context, keys[0].spec);
  for (const key of keys) checkTtl(key, true);
  const operation = { name: "getOrLoadMany", entry: keys[0]?.entry, size: keys.length };
  return operate(context, operation, async (span) => {
    const stale = keys.map(({ key }) => context.invalidations.has(key));
    const replies = near
      ? Promise.all(keys.map(near))
      : readEach(context.router, keys, keys.map(read));
    const timeouts = () => new Array<Outcome>(keys.length).fill(late());
    const outcomes = await withTimeout(readLimit(keys.length), replies, timeouts);
    const missing = new Map<string, Unfound>();
    const values = keys.map((key, place) => {
      const found = stale[place] ? undefined : decodeFound(key, outcomes[place] ?? null);
      if (found !== undefined && !(found instanceof KeyplanError)) return found;
      missing.set(key.key, { key, error: found as KeyplanError | undefined });
      return undefined;
    });
    span?.hit(missing.size === 0);
    if (missing.size === 0) return values;
    const misses = await fill(context, [...missing.values()], loaderOf(load), false);
    const loaded = new Map(misses.map(({ key, value }) => [key.key, value]));
    return keys.map(({ key }, place) =>
      values[place] === undefined ? loaded.get(key) : values[place],
    );
  });
}

/** Of several values for one key, the first counts. */
function loaderOf(load: (missing: never) => unknown): Loader {
  return async (missing) => {
    const pairs = checkPairs((await load(missing as never)) as Iterable<[BaseKey, unknown]>);
    if (pairs.some(([key]) => typeof key?.key !== "string")) {
      throw new Invalid("a loader that returns pairs of a key and its value");
    }
    const found = pairs.filter(([, value]) => value !== undefined).reverse();
    return new Map(found.map(([{ key }, value]) => [key, { value }]));
  };
}
