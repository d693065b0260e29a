import type { Part } from "../key/pattern.js";
import { refuse, Scalar } from "./codec.js";
import { wholeNumber } from "./number.js";
import { isNumber, type Reader } from "./reader.js";
import * as shortcuts from "./shortcuts.js";

/** Plain digits: no `+`, no leading zero, no `-0`. No integer type has more. */
const ONLY_DIGITS = /^(?:-?[1-9]\d{0,38}|0)$/;

const ZERO = 0x30;

export interface IntegerForm {
  /** `as: string`: it is written in quotes in JSON, and read with or without them. */
  readonly quoted?: true;
  /** Redis itself counts with it, so only plain digits will do as a whole Redis string. */
  readonly digitsOnly?: true;
}

/** The codec of an integer: a `number` or a `bigint`, as its bounds are. */
export class Integer<T extends number | bigint> extends Scalar<T> implements Part {
  readonly longest = 40;
  readonly #min: T;
  readonly #max: T;
  /** The bounds as floats, which are exact as far as floats are. */
  readonly #low: number;
  readonly #high: number;
  readonly #isBig: boolean;
  readonly #isQuoted: boolean;
  readonly #isDigitsOnly: boolean;

  constructor(min: T, max: T, form: IntegerForm) {
    super();
    this.#min = min;
    this.#max = max;
    this.#low = Math.max(Number(min), Number.MIN_SAFE_INTEGER);
    this.#high = Math.min(Number(max), Number.MAX_SAFE_INTEGER);
    this.#isBig = typeof min === "bigint";
    this.#isQuoted = form.quoted ?? false;
    this.#isDigitsOnly = form.digitsOnly ?? false;
  }

  #refuse(cause = ""): never {
    return refuse(`an integer from ${this.#min} to ${this.#max}${cause}`);
  }

  #fromNumber(value: number): T | undefined {
    if (!(value >= this.#low && value <= this.#high)) return undefined;
    return (this.#isBig ? BigInt(value) : value) as T;
  }

  #fromBig(value: bigint): T | undefined {
    if (value < this.#min || value > this.#max) return undefined;
    return (this.#isBig ? value : Number(value)) as T;
  }

  #fromDigits(digits: string): T | undefined {
    const value = Number(digits);
    return Number.isSafeInteger(value) ? this.#fromNumber(value) : this.#fromBig(BigInt(digits));
  }

  #fromJsonNumber(number: string): T {
    if (ONLY_DIGITS.test(number)) return this.#fromDigits(number) ?? this.#refuse();
    const value = wholeNumber(number);
    return typeof value === "string"
      ? this.#refuse(value)
      : (this.#fromBig(value) ?? this.#refuse());
  }

  override get shortcut(): shortcuts.Shortcut {
    return shortcuts.integer(this.#low, this.#high, this.#isBig);
  }

  read(json: Reader): T {
    const number = json.number();
    if (number !== undefined) return this.#fromJsonNumber(number);
    const value = this.decodeText(json.string() ?? this.#refuse());
    return this.#isQuoted ? value : this.#refuse(", not in quotes; those need `as: string`");
  }

  /** Most are a few digits, which are read faster than a text is made of them. */
  override decode(bytes: Uint8Array): T {
    let size = bytes.length === 0 || bytes[0] === ZERO ? Number.NaN : 0;
    for (let at = 0; at < bytes.length && size <= this.#high; at++) {
      const digit = (bytes[at] as number) - ZERO;
      size = digit >= 0 && digit <= 9 ? size * 10 + digit : Number.NaN;
    }
    return this.#fromNumber(size) ?? super.decode(bytes);
  }

  override decodeText(text: string): T {
    const value = this.fromPart(text);
    if (value !== undefined) return value;
    const spelled = isNumber(text) ? this.#fromJsonNumber(text) : this.#refuse();
    return this.#isDigitsOnly ? refuse("an integer in plain digits") : spelled;
  }

  /** A `number` serves for a `bigint` as far as it is exact, and the other way round. */
  override check(value: unknown): T {
    // Adding zero turns -0 into 0.
    if (Number.isInteger(value)) return this.#fromNumber((value as number) + 0) ?? this.#refuse();
    if (typeof value === "bigint") return this.#fromBig(value) ?? this.#refuse();
    return this.#isQuoted && typeof value === "string" ? this.decodeText(value) : this.#refuse();
  }

  write(value: unknown): string {
    const digits = this.encode(value);
    return this.#isQuoted ? `"${digits}"` : digits;
  }

  override encode(value: unknown): string {
    // A `bigint` is slow to compare and to print.
    const small = typeof value === "bigint" ? Number(value) : value;
    const isSmall = typeof small === "number" && small >= this.#low && small <= this.#high;
    return `${isSmall && Number.isInteger(small) ? small : this.check(value)}`;
  }

  toPart(value: unknown): string {
    return this.encode(value);
  }

  fromPart(text: string): T | undefined {
    return ONLY_DIGITS.test(text) ? this.#fromDigits(text) : undefined;
  }
}
