import { refuse } from "./codec.js";

/** Bounds on a number of characters, bytes or items, as the generator writes them. */
export interface Lengths {
  readonly minLen?: number;
  readonly maxLen?: number;
}

/** Bounds on a length, both inclusive. */
export class Length {
  readonly min: number;
  readonly max: number;

  constructor({ minLen = 0, maxLen = Number.POSITIVE_INFINITY }: Lengths) {
    this.min = minLen;
    this.max = maxLen;
  }

  contains(length: number): boolean {
    return length >= this.min && length <= this.max;
  }

  check(length: number, what: string, unit: string): void {
    if (!this.contains(length)) refuse(this.describe(what, unit));
  }

  /** For example `text of 1 to 64 characters`. */
  describe(what: string, unit: string): string {
    const { min, max } = this;
    const count = (n: number) => `${n} ${unit}${n === 1 ? "" : "s"}`;
    if (!Number.isFinite(max)) return min === 0 ? what : `${what} of at least ${count(min)}`;
    if (min === max) return `${what} of ${count(max)}`;
    return `${what} of ${min === 0 ? "at most" : `${min} to`} ${count(max)}`;
  }
}
