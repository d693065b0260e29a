import { Invalid } from "../invalid.js";
import type { BaseKey } from "../key/key.js";
import type { Spec } from "../key/spec.js";

/** What a write does to the key's TTL, as `expiry.lua` takes it. `""` leaves it as it is. */
export type Expiry = number | "none" | "";

/** How a cache stores "not found". */
export const NULL = "null";

/** Redis refuses an expiry that overflows, and would do so after the write. */
const LONGEST = 1000 * 366 * 86_400_000;

/** From the entry's TTL and what the caller passed, which `checkTtl` has accepted. */
export function expiryOf({ spec, givenTtl }: BaseKey): Expiry {
  if (givenTtl === null) return "none";
  const ttl = givenTtl ?? spec.ttl;
  return ttl === undefined ? "" : lifeOf(spec, Math.floor(ttl));
}

/** Refuses a TTL that the entry does not allow, and a missing one if the operation needs it. */
export function checkTtl({ spec, givenTtl }: BaseKey, isNeeded = false): void {
  const { callerTtl, name } = spec;
  if (givenTtl === undefined) {
    if (!(isNeeded && callerTtl && spec.ttl === undefined)) return;
    throw new Invalid("a key with a TTL: call `withTtl(ms)` on it first", [], name);
  }
  if (callerTtl === undefined) throw new Invalid("no TTL, since the registry sets it", [], name);
  const max = Math.min(callerTtl.max, LONGEST);
  if (givenTtl === null ? callerTtl.optional : givenTtl >= 1 && givenTtl <= max) return;
  throw new Invalid(`a TTL from 1 to ${max} milliseconds`, [], name);
}

/** For a loaded value that is good for `ttl`. There is none if that is too short to store it. */
export function atMost(spec: Spec, ttl: number | undefined): Expiry | undefined {
  if (typeof ttl !== "number" || Number.isNaN(ttl)) throw new Invalid("a TTL in milliseconds");
  const longest = Math.min(spec.callerTtl?.max ?? spec.ttl ?? LONGEST, LONGEST);
  return ttl >= 1 ? lifeOf(spec, Math.min(Math.floor(ttl), longest)) : undefined;
}

/** `usual`, or the entry's `ttl_if_none` if that applies and is shorter. */
export function forValue(spec: Spec, usual: Expiry, encoded: unknown): Expiry {
  if (spec.ttlIfNone === undefined || encoded !== NULL) return usual;
  const own = lifeOf(spec, spec.ttlIfNone);
  return typeof usual === "number" ? Math.min(usual, own) : own;
}

/** For how many milliseconds a key outlives its TTL, as a stale value. */
export function graceOf({ stale }: Spec): number {
  return stale ? Math.max(stale.whileLoading, stale.ifError) : 0;
}

/** How long a key with this TTL is kept. */
function lifeOf(spec: Spec, ttl: number): number {
  const cut = spec.jitter ? Math.floor((Math.random() * ttl * spec.jitter) / 100) : 0;
  return Math.max(ttl - cut, 1) + graceOf(spec);
}
