// Reads a cache, and on a miss the source of truth.

import { type Context, checkLayout, operate } from "../context.js";
import { KeyplanError } from "../error.js";
import { Invalid } from "../invalid.js";
import type { BaseKey } from "../key/key.js";
import type { Outcome } from "../transport/reply.js";
import { withTimeout } from "../transport/wait.js";
import { fill, type Loader, type Unfound } from "./cache-fill.js";
import { checkPairs } from "./checks.js";
import { checkTtl } from "./expiry.js";
import { read } from "./fills.js";
import { formOf } from "./form.js";
import { checkKeys, readEach, readOne } from "./many.js";
import { decodeFound, late, readLimit } from "./miss.js";
import { type Connected, contextOf, countLookup } from "./op.js";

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
    const reply = near ? near(key) : readOne(context, key, read(key));
    const found = decodeFound(key, await withTimeout<Outcome>(readLimit(1), reply, late));
    if (found !== undefined && !(found instanceof KeyplanError)) {
      countLookup(context, key.entry, true, span);
      return found as V;
    }
    span?.hit(false);
    const loader: Loader = async () => new Map([[key.key, await load()]]);
    const unfound = { key, error: found as KeyplanError | undefined };
    const [value] = await fill(context, [unfound], loader, true);
    return value as V;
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
    const replies = near ? Promise.all(keys.map(near)) : readEach(context, keys, keys.map(read));
    const timeouts = () => new Array<Outcome>(keys.length).fill(late());
    const outcomes = await withTimeout(readLimit(keys.length), replies, timeouts);
    const missing = new Map<string, Unfound>();
    const values = keys.map((key, place) => {
      const found = decodeFound(key, outcomes[place] ?? null);
      const isHit = found !== undefined && !(found instanceof KeyplanError);
      // The fill counts the first miss of each key.
      if (isHit || missing.has(key.key)) countLookup(context, key.entry, isHit);
      if (isHit) return found;
      missing.set(key.key, { key, error: found as KeyplanError | undefined });
      return undefined;
    });
    span?.hit(missing.size === 0);
    if (missing.size === 0) return values;
    const filled = await fill(context, [...missing.values()], loaderOf(load), false);
    const loaded = new Map([...missing.keys()].map((key, place) => [key, filled[place]]));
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
