import { Invalid } from "../invalid.js";
import { hasFields } from "../object.js";

/** Bounds on ranks, scores or ids. A side that is left out is open. */
export interface Range<T> {
  /** Greater than. */
  readonly gt?: T;
  /** Greater than or equal to. */
  readonly gte?: T;
  /** Less than. */
  readonly lt?: T;
  /** Less than or equal to. */
  readonly lte?: T;
}

/** A misspelled or undefined bound must not select everything. */
export function checkRange<T>(
  range: Range<T>,
  bounds: string,
  isBound: (bound: unknown) => boolean,
): Range<T> {
  const fits = ([name, bound]: [string, unknown]) => /^[gl]te?$/.test(name) && isBound(bound);
  if (!hasFields(range as unknown) || !Object.entries(range).every(fits)) {
    throw new Invalid(`a range with ${bounds}, under \`gt\`, \`gte\`, \`lt\` or \`lte\``);
  }
  if (("gt" in range && "gte" in range) || ("lt" in range && "lte" in range)) {
    throw new Invalid("a range with one bound on each side");
  }
  return range;
}

/** The first and the last rank, as Redis takes them. */
export function ranks(range: Range<number>): [number, number] {
  const isRank = (bound: unknown) => Number.isSafeInteger(bound) && Number(bound) >= 0;
  const { gt = -1, gte = gt + 1, lt, lte } = checkRange(range, "ranks of 0 or more", isRank);
  // To Redis, -1 is the last item, so an empty range is spelled backwards.
  return lt === 0 ? [1, 0] : [gte, lte ?? (lt ?? 0) - 1];
}

export function scores(range: Range<number>): [string, string] {
  const isScore = (bound: unknown) => typeof bound === "number" && !Number.isNaN(bound);
  const { gt, gte = -Infinity, lt, lte = Infinity } = checkRange(range, "numbers", isScore);
  return [gt === undefined ? `${gte}` : `(${gt}`, lt === undefined ? `${lte}` : `(${lt}`];
}
