// Checks the arguments of operations, since types are erased. Each check throws `Invalid`.

import { Invalid } from "../invalid.js";

/** Text that reaches Redis as it is. A lone surrogate would not. */
export function checkText(text: unknown, what: string): string {
  if (typeof text === "string" && text.isWellFormed()) return text;
  throw new Invalid(`${what} that is well-formed text`);
}

export function checkCount(count: unknown): number {
  if (typeof count === "number" && count >>> 0 === count) return count;
  throw new Invalid("a count that is a whole number, from 0 to 2^32 - 1");
}

export function checkInteger(value: unknown, min: bigint, max: bigint): bigint {
  const integer = Number.isSafeInteger(value) ? BigInt(value as number) : value;
  if (typeof integer === "bigint" && integer >= min && integer <= max) return integer;
  throw new Invalid(`an integer from ${min} to ${max}`);
}

/** A string is iterable too, and would be taken letter by letter. */
export function checkItems<T>(items: Iterable<T>): T[] {
  if (typeof items === "object" && items !== null && Symbol.iterator in items) return [...items];
  throw new Invalid("an array, or another iterable object");
}

export function checkPairs<A, B>(pairs: Iterable<readonly [A, B]>): (readonly [A, B])[] {
  const items = checkItems(pairs);
  if (items.every((pair) => Array.isArray(pair) && pair.length === 2)) return items;
  throw new Invalid("pairs, as arrays of two items");
}
