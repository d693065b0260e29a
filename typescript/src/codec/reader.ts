import { Invalid } from "../invalid.js";
import { exactUtf8, lossyUtf8, singleBytes, toBytes } from "./bytes.js";

/** How deep arrays and objects may nest. */
export const MAX_DEPTH = 128;
/**
 * Strings are cut from pieces of this many bytes, since each call into Node is slow. V8 holds a
 * substring as a view of its source, so this is also the most that a decoded value keeps alive.
 */
const WINDOW = 512;

const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
const NAME_EXPECTED = "a quoted name and `:` in a JSON object";

const QUOTE = 0x22;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const LOWER_E = 0x65;
export const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;
export const OPEN_BRACKET = 0x5b;
const CLOSE_BRACKET = 0x5d;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const COLON = 0x3a;
const END = -1;

export const NULL = toBytes("null");
export const TRUE = toBytes("true");
export const FALSE = toBytes("false");
const NOT_FINITE = ["NaN", "Infinity", "-Infinity"].map(toBytes);

/** A set of bytes: those of the ASCII characters that `isIn` accepts, if JSON does not escape them. */
export function byteSet(isIn: (character: string) => boolean): Uint8Array {
  const isPlain = (byte: number) =>
    byte >= 32 && byte < 128 && byte !== QUOTE && byte !== BACKSLASH;
  return Uint8Array.from({ length: 256 }, (_, byte) =>
    Number(isPlain(byte) && isIn(String.fromCharCode(byte))),
  );
}

const PLAIN = byteSet(() => true);

/** Where the ASCII that needs no escape ends. */
function afterPlain(bytes: Uint8Array, start: number): number {
  let at = start;
  while (at < bytes.length && PLAIN[bytes[at] as number] === 1) at++;
  return at;
}

const isDigit = (byte: number) => byte >= ZERO && byte <= ZERO + 9;
const isE = (byte: number) => (byte | 32) === LOWER_E;

/** Returns the depth inside one more array or object. */
export function descend(depth: number): number {
  if (depth >= MAX_DEPTH) throw new Invalid("JSON that nests at most 128 deep");
  return depth + 1;
}

/** Whether all of `text` is a JSON number. */
export function isNumber(text: string): boolean {
  return NUMBER.test(text);
}

/**
 * A cursor over a JSON document. Unlike `JSON.parse`, it keeps every digit and sees repeated names.
 * After an error its position means nothing.
 */
export class Reader {
  readonly bytes: Uint8Array;
  at: number;
  depth = 0;
  /** The greatest depth that `skip` has met. */
  deepest = 0;
  /** Turned off by the first wrong guess, since nested unions could otherwise retry without end. */
  guessesTags = true;
  #window = "";
  #windowStart = 0;
  #windowEnd = 0;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
    // .NET may begin with a byte order mark.
    this.at = bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? 3 : 0;
  }

  finish(): void {
    if (this.peek() !== END) throw new Invalid("nothing after the JSON value");
  }

  #byte(at: number): number {
    return at < this.bytes.length ? (this.bytes[at] as number) : END;
  }

  /** The next byte that is not white space. */
  peek(): number {
    const byte = this.#byte(this.at);
    return byte > 32 ? byte : this.#afterSpace();
  }

  #afterSpace(): number {
    for (; ; this.at++) {
      const byte = this.#byte(this.at);
      if (byte !== 32 && byte !== 10 && byte !== 13 && byte !== 9) return byte;
    }
  }

  /** Takes these bytes if they are next. */
  take(expected: Uint8Array): boolean {
    if (this.peek() !== expected[0]) return false;
    const bytes = this.bytes;
    const { at } = this;
    const { length } = expected;
    if (at + length > bytes.length) return false;
    for (let index = 1; index < length; index++) {
      if (bytes[at + index] !== expected[index]) return false;
    }
    this.at = at + length;
    return true;
  }

  #takeCode(code: number): boolean {
    if (this.peek() !== code) return false;
    this.at++;
    return true;
  }

  /** The text of bytes that are ASCII. */
  ascii(start: number, end: number): string {
    if (start < this.#windowStart || end > this.#windowEnd) this.#moveWindow(start, end);
    return this.#window.slice(start - this.#windowStart, end - this.#windowStart);
  }

  #moveWindow(start: number, end: number): void {
    this.#windowStart = start;
    this.#windowEnd = Math.min(Math.max(end, start + WINDOW), this.bytes.length);
    this.#window = singleBytes(this.bytes, start, this.#windowEnd);
  }

  /** Takes a number, and returns its text. */
  number(): string | undefined {
    this.peek();
    const start = this.at;
    return this.#skipNumber() ? this.ascii(start, this.at) : undefined;
  }

  #skipNumber(): boolean {
    const whole = this.#byte(this.at) === MINUS ? this.at + 1 : this.at;
    let end = this.#byte(whole) === ZERO ? whole + 1 : this.#afterDigits(whole);
    if (end === whole || isDigit(this.#byte(end))) return false;
    if (this.#byte(end) === POINT) {
      if (!isDigit(this.#byte(end + 1))) return false;
      end = this.#afterDigits(end + 1);
    }
    if (isE(this.#byte(end))) {
      const sign = this.#byte(end + 1);
      const exponent = sign === MINUS || sign === 0x2b ? end + 2 : end + 1;
      if (isDigit(this.#byte(exponent))) end = this.#afterDigits(exponent);
    }
    this.at = end;
    return true;
  }

  #afterDigits(start: number): number {
    let at = start;
    while (isDigit(this.#byte(at))) at++;
    return at;
  }

  /** Takes a string. An escape can leave half of a surrogate pair in it. */
  string(): string | undefined {
    if (this.peek() !== QUOTE) return undefined;
    const start = this.at + 1;
    const end = afterPlain(this.bytes, start);
    if (this.#byte(end) !== QUOTE) return this.#otherString(end);
    this.at = end + 1;
    return this.ascii(start, end);
  }

  /** Takes a string that, from `plainEnd` on, has more than ASCII or has escapes. */
  #otherString(plainEnd: number): string | undefined {
    const { bytes, at } = this;
    let end = plainEnd;
    let hasEscapes = false;
    for (const { length } = bytes; ; end++) {
      const byte = end < length ? (bytes[end] as number) : END;
      if (byte === QUOTE) break;
      if (byte < 32) return undefined;
      if (byte !== BACKSLASH) continue;
      hasEscapes = true;
      end++;
    }
    const quoted = exactUtf8(bytes, at, end + 1);
    if (quoted === undefined) return undefined;
    try {
      const text: string = hasEscapes ? JSON.parse(quoted) : quoted.slice(1, -1);
      this.at = end + 1;
      return text;
    } catch {
      return undefined;
    }
  }

  /** Enters an array, and says whether it has an item. Redis's cjson writes an empty one as `{}`. */
  enterArray(): boolean {
    return this.#enter(OPEN_BRACKET, OPEN_BRACE, "a JSON array");
  }

  /** Moves past an item, and says whether another follows. */
  nextItem(): boolean {
    return this.#next(CLOSE_BRACKET, "`,` or `]` in a JSON array");
  }

  /** Enters an object, and says whether it has a field. PHP writes an empty one as `[]`. */
  enterObject(): boolean {
    return this.#enter(OPEN_BRACE, OPEN_BRACKET, "a JSON object");
  }

  /** Moves past a field's value, and says whether another field follows. */
  nextField(): boolean {
    return this.#next(CLOSE_BRACE, "`,` or `}` in a JSON object");
  }

  /** Takes a field's name and its colon. */
  name(): string {
    const { at } = this;
    const name = this.string();
    // Only an escape can leave half of a pair, and then the name is shorter than its spelling.
    const isVerbatim = name?.length === this.at - at - 2;
    if (name === undefined || !this.#takeCode(COLON)) throw new Invalid(NAME_EXPECTED);
    return isVerbatim ? name : name.toWellFormed();
  }

  /** Each closing bracket is two code points after its opening one. */
  #enter(open: number, emptyOpen: number, expected: string): boolean {
    const first = this.peek();
    if (first !== open && this.take(NULL)) throw new Invalid(`${expected}, but it is \`null\``);
    this.at++;
    const isEmpty = this.#takeCode(first + 2);
    if (first !== open && !(first === emptyOpen && isEmpty)) throw new Invalid(expected);
    const inside = descend(this.depth);
    if (!isEmpty) this.depth = inside;
    return !isEmpty;
  }

  #next(close: number, expected: string): boolean {
    const code = this.peek();
    this.at++;
    if (code === COMMA) return true;
    if (code !== close) throw new Invalid(expected);
    this.depth--;
    return false;
  }

  /** Takes any value, and returns its text. `deepest` is then the greatest depth in it. */
  raw(allowsNaN: boolean): string {
    this.peek();
    const start = this.at;
    this.deepest = this.depth;
    this.skip(allowsNaN);
    return lossyUtf8(this.bytes, start, this.at);
  }

  /** Passes over any value. Python writes `NaN` and `Infinity`, which are not JSON. */
  skip(allowsNaN: boolean): void {
    const first = this.peek();
    if (first === OPEN_BRACKET || first === OPEN_BRACE) {
      this.#skipNested(first, allowsNaN);
    } else if (!this.#skipScalar()) {
      if (!NOT_FINITE.some((word) => this.take(word))) {
        throw new Invalid("a JSON value");
      }
      if (!allowsNaN) throw new Invalid("a JSON value, which cannot be `NaN` or `Infinity`");
    }
  }

  #skipScalar(): boolean {
    if (this.peek() === QUOTE) return this.#skipString();
    return this.#skipNumber() || this.take(TRUE) || this.take(FALSE) || this.take(NULL);
  }

  #skipString(): boolean {
    const end = afterPlain(this.bytes, this.at + 1);
    if (this.#byte(end) !== QUOTE) return this.#otherString(end) !== undefined;
    this.at = end + 1;
    return true;
  }

  #skipNested(open: number, allowsNaN: boolean): void {
    this.deepest = Math.max(this.deepest, this.depth + 1);
    if (open === OPEN_BRACKET) {
      for (let more = this.enterArray(); more; more = this.nextItem()) this.skip(allowsNaN);
      return;
    }
    for (let more = this.enterObject(); more; more = this.nextField()) {
      this.name();
      this.skip(allowsNaN);
    }
  }
}
