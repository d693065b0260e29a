// Checks a limit's cost and rate. Bad input throws `Invalid`.

import { Invalid } from "../invalid.js";
import type { Rate, Spec } from "../key/spec.js";

/** What a `take` asks for. `rate` is the caller's, if it has passed one. */
export interface Cost {
  readonly cost: number;
  readonly rate: Rate | undefined;
}

const LONGEST_PERIOD = 1000 * 366 * 86_400_000;

/** The arguments of `limit.lua`. */
export function costWords({ cost, rate: given }: Cost, spec: Spec): number[] {
  if (given && spec.rate !== "caller") throw new Invalid("no rate, since the registry sets it");
  const rate = spec.rate === "caller" ? given : spec.rate;
  if (!rate) throw new Invalid("a key with a rate: call `withRate(rate)` on it first");
  const { count, per, burst } = rate;
  const capacity = burst ?? count;
  if (!isWhole(count, 1) || !isWhole(capacity, 1)) {
    throw new Invalid(`a rate whose count and burst are 1 to ${Number.MAX_SAFE_INTEGER}`);
  }
  if (!(typeof per === "number" && per >= 1 && per <= LONGEST_PERIOD)) {
    throw new Invalid("a rate whose period is a millisecond to a thousand years");
  }
  if (!isWhole(cost, 0)) throw new Invalid("a cost that is a whole number, from 0");
  if (cost > capacity) throw new Invalid(`a cost of at most ${capacity}, since no more ever fits`);
  // Rounding up never allows more than was asked for.
  const words = [cost, count, Math.ceil(per)];
  if (burst !== undefined) words.push(capacity);
  return words;
}

function isWhole(value: number, min: number): boolean {
  return Number.isSafeInteger(value) && value >= min;
}
