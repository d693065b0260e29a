import { Invalid, MISSING } from "../invalid.js";
import { byteLength, exactUtf8, toBytes, utf8 } from "./bytes.js";
import { Reader } from "./reader.js";
import { type Returned, stringOf } from "./returned.js";
import type { Shortcut } from "./shortcuts.js";

/** One Redis string, on its way out. Text is sent as UTF-8. */
export type Encoded = string | Uint8Array;

/**
 * What a value is as a whole Redis string, which decides what `null` can mean there: plain text,
 * a JSON array or map, or other JSON.
 */
export type Form = "plain" | "collection" | "json";

export type ValueReader<T> = Pick<Codec<T>, "read">;

/**
 * Reads, writes and validates one type. Every method throws `Invalid`.
 *
 * Types are erased, so a write takes `unknown` and trusts nothing.
 */
export abstract class Codec<T> {
  get form(): Form {
    return "json";
  }

  /** How a record reads the value in its usual spelling, if there is a faster way than `read`. */
  get shortcut(): Shortcut | undefined {
    return undefined;
  }

  /** What `read` comes down to. A loop over many values calls that directly. */
  get reader(): ValueReader<T> {
    return this;
  }

  /** Reads the next value of a JSON document. */
  abstract read(json: Reader): T;

  /** Writes the value as JSON, inside `depth` arrays and objects. */
  abstract write(value: unknown, depth: number): string;

  /** Reads a whole Redis string: text for a scalar or an enum, else JSON. */
  decode(bytes: Uint8Array): T {
    return this.decodeJson(bytes);
  }

  /** Like `decode`, from well-formed text. */
  decodeText(text: string): T {
    return this.decode(toBytes(text));
  }

  /** Reads a whole JSON document. Text must be well formed. */
  decodeJson(document: Encoded): T {
    const bytes = typeof document === "string" ? toBytes(document) : document;
    const json = new Reader(bytes);
    try {
      const value = this.read(json);
      json.finish();
      return value;
    } catch (error) {
      throw exactUtf8(bytes) === undefined ? new Invalid("UTF-8 text") : error;
    }
  }

  /** Writes a whole Redis string. */
  encode(value: unknown): Encoded {
    return this.write(value, 0);
  }

  /** What a write of `value` would read back as. */
  check(value: unknown): T {
    return this.decodeJson(this.write(value, 0));
  }

  /** The value of a field, or of a key with a `default`, that is not there. */
  absent(): T {
    throw new Invalid(MISSING);
  }

  /** Whether a field that holds `value` is left out of a JSON object, or of a `flat` form. */
  omits(_value: unknown, _flat: boolean): boolean {
    return false;
  }

  /** Reads what a script returned. */
  decodeReturned(returned: Returned): T {
    if (typeof returned === "string") return this.decode(toBytes(returned));
    const expected = this.form === "plain" ? "a string or a number" : "JSON in a string";
    return this.decode(stringOf(returned, expected));
  }
}

/** The codec of a type that is text, and not JSON, as a whole Redis string. */
export abstract class Scalar<T> extends Codec<T> {
  abstract override decodeText(text: string): T;
  abstract override check(value: unknown): T;

  override get form(): Form {
    return "plain";
  }

  override decode(bytes: Uint8Array): T {
    return this.decodeText(utf8(bytes));
  }

  override encode(value: unknown): string {
    return String(this.check(value));
  }
}

export function refuse(expected: string): never {
  throw new Invalid(expected);
}

/** Reads and writes the fields of a hash or of a stream entry. Every method throws `Invalid`. */
export interface FlatCodec<T> {
  /** Reads names and values in turn, as Redis returns them. */
  decodeFlat(pairs: readonly Uint8Array[]): T;
  /** Returns names and values in turn, in declared order. */
  encodeFlat(value: unknown): Encoded[];
}

/** One field of a hash. */
export interface FieldCodec {
  /** Reads the field, which may be absent. */
  decodeField(bytes: Uint8Array | undefined): unknown;
  /** Writes the field. `undefined` means that the hash must not have it. */
  encodeField(value: unknown): Encoded | undefined;
}

/** A record, or a union with a tag field. */
export interface RecordCodec<T> extends FlatCodec<T> {
  /** The field names that the type declares. */
  readonly names: readonly string[];
  /** A field that can be read and written by itself. In a union, those are the shared ones. */
  field(name: string): FieldCodec;
}

/** Refuses a value whose strings together have more bytes than an entry's `max_size`. */
export function checkSize(strings: readonly Encoded[], maxSize: number): void {
  // A UTF-16 unit takes at most three bytes, which mostly settles it without counting.
  if (3 * strings.reduce((sum, string) => sum + string.length, 0) <= maxSize) return;
  if (strings.reduce((sum, string) => sum + byteLength(string), 0) > maxSize) {
    throw new Invalid(`a value of at most ${maxSize} bytes (\`max_size\`)`);
  }
}
