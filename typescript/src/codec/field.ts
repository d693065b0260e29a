// What a field can add to its type: `?`, `none_as`, `default` and `encoding`.

import { isBytes } from "../object.js";
import { lossyUtf8, toBytes } from "./bytes.js";
import { Codec, type Encoded, type Form } from "./codec.js";
import { NULL, type Reader } from "./reader.js";
import { isArray, type Returned } from "./returned.js";
import type { Shortcut } from "./shortcuts.js";

/** How the absence of a value is written. */
export type NoneAs = "absent" | "null" | "empty";

const EMPTY = toBytes('""');

function isNull(bytes: Uint8Array): boolean {
  const mayBe = bytes.length < 64 || bytes.every((byte) => byte <= 0x20 || byte >= 0x6c);
  return mayBe && /^[ \t\n\r]*null[ \t\n\r]*$/.test(lossyUtf8(bytes));
}

/** The codec of `T?`. It reads no value as `null`, and a write takes `undefined` for that too. */
export class Optional<T> extends Codec<T | null> {
  readonly #inner: Codec<T>;
  readonly #noneAs: NoneAs;

  constructor(inner: Codec<T>, noneAs: NoneAs) {
    super();
    this.#inner = inner;
    this.#noneAs = noneAs;
  }

  override get form(): Form {
    return "plain";
  }

  override get shortcut(): Shortcut | undefined {
    return this.#noneAs === "empty" ? undefined : this.#inner.shortcut;
  }

  read(json: Reader): T | null {
    const isNone = json.take(NULL) || (this.#noneAs === "empty" && json.take(EMPTY));
    return isNone ? null : this.#inner.read(json);
  }

  override decode(bytes: Uint8Array): T | null {
    if (this.#noneAs === "empty" && bytes.length === 0) return null;
    return this.#inner.form !== "plain" && isNull(bytes) ? null : this.#inner.decode(bytes);
  }

  write(value: unknown, depth: number): string {
    if (!isNone(value)) return this.#inner.write(value, depth);
    return this.#noneAs === "empty" ? '""' : "null";
  }

  override encode(value: unknown): Encoded {
    return isNone(value) ? "" : this.#inner.encode(value);
  }

  override absent(): null {
    return null;
  }

  override omits(value: unknown, flat: boolean): boolean {
    return isNone(value) && (this.#noneAs === "absent" || (flat && this.#noneAs === "null"));
  }

  override decodeReturned(returned: Returned): T | null {
    if (isBytes(returned) && this.#inner.form !== "plain") return this.decode(returned);
    const isEmpty = this.#noneAs === "empty" && returned?.length === 0 && !isArray(returned);
    return returned === null || isEmpty ? null : this.#inner.decodeReturned(returned);
  }
}

function isNone(value: unknown): boolean {
  return value === undefined || value === null;
}

/** A value that reads as its default when it is absent. So does a list or a map that is `null`. */
export class OrDefault<T> extends Codec<T> {
  readonly #inner: Codec<T>;
  readonly #json: string;

  constructor(inner: Codec<T>, json: string) {
    super();
    this.#inner = inner;
    this.#json = json;
  }

  override get shortcut(): Shortcut | undefined {
    return this.#inner.shortcut;
  }

  read(json: Reader): T {
    const isEmpty = this.#inner.form === "collection" && json.take(NULL);
    return isEmpty ? this.absent() : this.#inner.read(json);
  }

  override decode(bytes: Uint8Array): T {
    const isEmpty = this.#inner.form === "collection" && isNull(bytes);
    return isEmpty ? this.absent() : this.#inner.decode(bytes);
  }

  write(value: unknown, depth: number): string {
    return this.#inner.write(value, depth);
  }

  override encode(value: unknown): Encoded {
    return this.#inner.encode(value);
  }

  /** A new value each time, since the caller may change it. */
  override absent(): T {
    return this.#inner.decodeJson(this.#json);
  }

  override omits(value: unknown, flat: boolean): boolean {
    return this.#inner.omits(value, flat);
  }

  override decodeReturned(returned: Returned): T {
    return returned === null ? this.absent() : this.#inner.decodeReturned(returned);
  }
}

/** A value with `encoding: json`, which is JSON even as a whole Redis string. */
export class AsJson<T> extends Codec<T> {
  readonly #inner: Codec<T>;

  constructor(inner: Codec<T>) {
    super();
    this.#inner = inner;
  }

  override get shortcut(): Shortcut | undefined {
    return this.#inner.shortcut;
  }

  read(json: Reader): T {
    return this.#inner.read(json);
  }

  write(value: unknown, depth: number): string {
    return this.#inner.write(value, depth);
  }
}

/** A field of a record. */
export class Field {
  readonly name: string;
  readonly nameBytes: Uint8Array;
  readonly codec: Codec<unknown>;
  /** `"name":`, as JSON introduces it. */
  readonly label: string;
  /** Whether a decoded record lacks the property when there is no value. */
  readonly isOptional: boolean;
  readonly hasDefault: boolean;
  /** Whether every object seems to have it, as it does `constructor`. */
  readonly isInherited: boolean;

  constructor(name: string, codec: Codec<unknown>) {
    this.name = name;
    this.nameBytes = toBytes(name);
    this.codec = codec;
    this.label = `${JSON.stringify(name)}:`;
    this.isOptional = codec instanceof Optional;
    this.hasDefault = codec instanceof OrDefault;
    this.isInherited = name in Object.prototype;
  }

  /** Its value in a record that is being written. */
  valueIn(record: Record<string, unknown>): unknown {
    const isOwn = !this.isInherited || Object.hasOwn(record, this.name);
    const value = isOwn ? record[this.name] : undefined;
    return value === undefined ? this.codec.absent() : value;
  }
}
