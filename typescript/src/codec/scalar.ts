import type { Part } from "../key/pattern.js";
import { isBytes } from "../object.js";
import { lossyUtf8 } from "./bytes.js";
import { Codec, type Form, refuse, Scalar } from "./codec.js";
import { List } from "./collection.js";
import { Integer } from "./integer.js";
import { Length, type Lengths } from "./length.js";
import { formatFloat } from "./number.js";
import { FALSE, type Reader, TRUE } from "./reader.js";
import { type Returned, stringOf } from "./returned.js";
import * as shortcuts from "./shortcuts.js";

/** The codec of `bool`: `true` or `false` in JSON, and `1` or `0` as plain text. */
export class Bool extends Scalar<boolean> {
  override get shortcut(): shortcuts.Shortcut | undefined {
    return shortcuts.oneOf([true, false].map((value) => [String(value), value]));
  }

  read(json: Reader): boolean {
    return json.take(TRUE) || (json.take(FALSE) ? false : this.check(undefined));
  }

  override decodeText(text: string): boolean {
    if (/^(?:1|true)$/i.test(text)) return true;
    return /^(?:0|false)$/i.test(text) ? false : refuse("`1`, `0`, `true` or `false`");
  }

  override check(value: unknown): boolean {
    return typeof value === "boolean" ? value : refuse("`true` or `false`");
  }

  write(value: unknown): string {
    return this.check(value) ? "true" : "false";
  }

  override encode(value: unknown): string {
    return this.check(value) ? "1" : "0";
  }

  /** Lua's `false` is nil, and `SET` returns `OK`. */
  override decodeReturned(returned: Returned): boolean {
    const isOk = isBytes(returned) && lossyUtf8(returned) === "OK";
    return isOk || (returned !== null && super.decodeReturned(returned));
  }
}

const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;

/** The codec of `f64`. Its bounds are finite, so it refuses NaN and the infinities. */
export class Float extends Scalar<number> {
  readonly #min: number;
  readonly #max: number;

  constructor({ min = -Number.MAX_VALUE, max = Number.MAX_VALUE }) {
    super();
    this.#min = min;
    this.#max = max;
  }

  override get shortcut(): shortcuts.Shortcut {
    return shortcuts.float(this.#min, this.#max);
  }

  read(json: Reader): number {
    return this.check(Number(json.number()));
  }

  override decodeText(text: string): number {
    return this.check(DECIMAL.test(text) && Number(text));
  }

  override check(value: unknown): number {
    if (typeof value === "number" && value >= this.#min && value <= this.#max) return value;
    const [min, max] = [this.#min, this.#max].map(formatFloat);
    const hasMin = this.#min > -Number.MAX_VALUE;
    const hasMax = this.#max < Number.MAX_VALUE;
    if (hasMin && hasMax) refuse(`a number from ${min} to ${max}`);
    const bound = hasMin ? ` of at least ${min}` : ` of at most ${max}`;
    return refuse(`a finite number${hasMin || hasMax ? bound : ""}`);
  }

  write(value: unknown): string {
    return this.encode(value);
  }

  override encode(value: unknown): string {
    return formatFloat(this.check(value));
  }
}

/** The codec of a type that is ASCII text, and so a string in JSON. */
export abstract class Ascii<T> extends Scalar<T> {
  read(json: Reader): T {
    return this.decodeText(json.string() ?? "");
  }

  override check(value: unknown): T {
    return this.decodeText(typeof value === "string" ? value : "");
  }

  write(value: unknown): string {
    return `"${this.encode(value)}"`;
  }
}

const UUID = [8, 4, 4, 4, 12].map((count) => "[0-9a-f]".repeat(count)).join("-");
const LOWER_CASE_UUID = new RegExp(`^${UUID}$`);
const ANY_CASE_UUID = new RegExp(`^${UUID}$`, "i");

/** The codec of `uuid`. It accepts any letter case, and returns lower case. */
export class Uuid extends Ascii<string> implements Part {
  readonly longest = 36;

  override get shortcut(): shortcuts.Shortcut {
    return shortcuts.uuid;
  }

  override decodeText(text: string): string {
    if (LOWER_CASE_UUID.test(text)) return text;
    return ANY_CASE_UUID.test(text) ? text.toLowerCase() : refuse("a UUID with hyphens");
  }

  toPart(value: unknown): string {
    return this.check(value);
  }

  fromPart(text: string): string | undefined {
    return LOWER_CASE_UUID.test(text) ? text : undefined;
  }
}

const BYTE_LIST = new List(new Integer<number>(0, 255, {}), {});

/** The codec of `bytes`. Redis never holds its JSON form, an array of numbers. */
export class Bytes extends Codec<Uint8Array> {
  readonly #length: Length;

  constructor(lengths: Lengths) {
    super();
    this.#length = new Length(lengths);
  }

  override get form(): Form {
    return "plain";
  }

  read(json: Reader): Uint8Array {
    return this.encode(new Uint8Array(BYTE_LIST.read(json)));
  }

  write(value: unknown, depth: number): string {
    return BYTE_LIST.write([...this.encode(value)], depth);
  }

  /** A reply is a view of all that the socket delivered at once, so it is copied. */
  override decode(bytes: Uint8Array): Uint8Array {
    return this.check(bytes);
  }

  override check(value: unknown): Uint8Array {
    return new Uint8Array(this.encode(value));
  }

  override encode(value: unknown): Uint8Array {
    if (!isBytes(value)) refuse("a `Uint8Array`");
    this.#length.check(value.length, "a value", "byte");
    return value;
  }

  override decodeReturned(returned: Returned): Uint8Array {
    return this.decode(stringOf(returned, "a string"));
  }
}
