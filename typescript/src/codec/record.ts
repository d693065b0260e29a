import { Invalid, inside, REPEATED, within } from "../invalid.js";
import { hasFields } from "../object.js";
import { areEqual, lossyUtf8, utf8 } from "./bytes.js";
import {
  Codec,
  type Encoded,
  type FieldCodec,
  type FlatCodec,
  type RecordCodec,
  refuse,
  type ValueReader,
} from "./codec.js";
import { type Compiled, compile } from "./compile.js";
import { Field } from "./field.js";
import { descend, type Reader } from "./reader.js";
import { isArray, type Returned, stringOf } from "./returned.js";
import { hiding } from "./sensitive.js";
import {
  encodeUnknown,
  keep,
  UNKNOWN_FIELDS,
  type UnknownField,
  unknownFields,
  writeUnknown,
} from "./unknown.js";

/** Each field's name and codec, in declared order. */
export type Fields = readonly (readonly [
  name: string,
  codec: Codec<unknown>,
  mark?: "sensitive",
])[];

/** What a reader does with a field that is not declared. */
export type Unknown = "ignore" | "reject" | "keep";

const ONLY_DECLARED = "only the declared fields";

/** The codec of a record, or of one variant of a union. */
export class Struct<T = Record<string, unknown>> extends Codec<T> implements RecordCodec<T> {
  readonly names: readonly string[];
  readonly #fields: readonly Field[];
  readonly #indexes: ReadonlyMap<string, number>;
  readonly #unknown: Unknown;
  /** The properties that hide its `sensitive` fields, if it has any. */
  readonly #hiding: object | undefined;
  #compiled: Compiled | undefined;

  constructor(fields: Fields, unknown: Unknown) {
    super();
    this.#fields = fields.map(([name, codec]) => new Field(name, codec));
    this.names = fields.map(([name]) => name);
    this.#indexes = new Map(this.names.map((name, index) => [name, index]));
    this.#unknown = unknown;
    const sensitive = fields.filter(([, , mark]) => mark).map(([name]) => name);
    this.#hiding = sensitive.length > 0 ? hiding(sensitive) : undefined;
  }

  get #fast(): Compiled {
    this.#compiled ??= compile(this.#fields, this.#resume.bind(this));
    return this.#compiled;
  }

  read(json: Reader): T {
    return this.#finish(this.#fast.read(json));
  }

  #finish(record: unknown): T {
    return (this.#hiding ? Object.assign(record as object, this.#hiding) : record) as T;
  }

  override get reader(): ValueReader<T> {
    return this.#hiding ? this : (this.#fast as ValueReader<T>);
  }

  /** The exact reader, for fields in any order and spelling. */
  #resume(json: Reader, slots: unknown[], hasMore: boolean): object {
    const kept: UnknownField[] = [];
    for (let more = hasMore; more; more = json.nextField()) {
      const name = json.name();
      const index = this.#claim(name, slots);
      if (index !== undefined) {
        try {
          slots[index] = this.#fields[index]?.codec.read(json);
        } catch (error) {
          throw within(error, name);
        }
      } else if (this.#unknown === "keep") {
        kept.push([name, json.raw(true)]);
      } else {
        json.skip(true);
      }
    }
    return this.#build(slots, kept);
  }

  /** The index of the field `name`, whose slot must be empty, if that is declared. */
  #claim(name: string, slots: readonly unknown[]): number | undefined {
    const index = this.#indexes.get(name);
    if (index === undefined && this.#unknown === "reject") refuse(ONLY_DECLARED);
    if (index !== undefined && slots[index] !== undefined) throw new Invalid(REPEATED, [name]);
    return index;
  }

  #build(slots: readonly unknown[], kept: readonly UnknownField[]): object {
    const record = this.#fast.build(slots) ?? this.#buildSlowly(slots);
    return kept.length > 0 ? keep(record, kept) : record;
  }

  #buildSlowly(slots: readonly unknown[]): object {
    const record: Record<string, unknown> = {};
    this.#eachField((field, index) => {
      const read = slots[index] === undefined ? field.codec.absent() : slots[index];
      const value = read === null && field.isOptional ? undefined : read;
      // Without a property of its own, the record would show the inherited one.
      if (field.isInherited) Object.defineProperty(record, field.name, { ...PROPERTY, value });
      else if (value !== undefined) record[field.name] = value;
    });
    return record;
  }

  #eachField(visit: (field: Field, index: number) => void): void {
    const fields = this.#fields;
    let index = 0;
    try {
      for (; index < fields.length; index++) visit(fields[index] as Field, index);
    } catch (error) {
      throw within(error, this.names[index] as string);
    }
  }

  decodeFlat(pairs: readonly Uint8Array[]): T {
    const slots: unknown[] = [];
    const kept: UnknownField[] = [];
    for (let at = 0; at < pairs.length; at += 2) {
      const label = pairs[at] as Uint8Array;
      const bytes = pairs[at + 1] as Uint8Array;
      // Redis mostly returns the fields in the order that they were written.
      const next = this.#fields[slots.length];
      const name = next && areEqual(label, next.nameBytes) ? next.name : lossyUtf8(label);
      const index = this.#claim(name, slots);
      if (index !== undefined) {
        try {
          slots[index] = this.#fields[index]?.codec.decode(bytes);
        } catch (error) {
          throw within(error, name);
        }
      } else if (this.#unknown === "keep") {
        kept.push([utf8(label), new Uint8Array(bytes)]);
      }
    }
    return this.#finish(this.#build(slots, kept));
  }

  #writable(value: unknown): Record<string, unknown> {
    if (!hasFields(value)) refuse("an object");
    if (this.#unknown !== "reject") return value;
    const isUndeclared = (name: string) =>
      !this.#indexes.has(name) && name !== UNKNOWN_FIELDS && value[name] !== undefined;
    if (Object.keys(value).some(isUndeclared)) refuse(ONLY_DECLARED);
    return value;
  }

  write(value: unknown, depth: number): string {
    const record = this.#writable(value);
    const deeper = descend(depth);
    let text = this.#fast.write(record, deeper) ?? this.#writeSlowly(record, deeper);
    if (this.#unknown === "keep") {
      for (const field of unknownFields(record, this.#indexes)) {
        text += (text === "" ? "{" : ",") + writeUnknown(field, deeper);
      }
    }
    return text === "" ? "{}" : `${text}}`;
  }

  #writeSlowly(record: Record<string, unknown>, depth: number): string {
    let text = "";
    this.#eachField((field) => {
      const item = field.valueIn(record);
      if (field.codec.omits(item, false)) return;
      text += (text === "" ? "{" : ",") + field.label + field.codec.write(item, depth);
    });
    return text;
  }

  encodeFlat(value: unknown): Encoded[] {
    const record = this.#writable(value);
    const pairs: Encoded[] = [];
    this.#eachField((field) => {
      const item = field.valueIn(record);
      if (!field.codec.omits(item, true)) pairs.push(field.name, field.codec.encode(item));
    });
    if (this.#unknown !== "keep") return pairs;
    return pairs.concat(unknownFields(record, this.#indexes).flatMap(encodeUnknown));
  }

  field(name: string): FieldCodec {
    const field = this.#fields[this.#indexes.get(name) ?? -1] ?? refuse("a declared field");
    const { codec } = field;
    return {
      decodeField: (bytes) => {
        const value = inside(name, () =>
          bytes === undefined ? codec.absent() : codec.decode(bytes),
        );
        return value === null && field.isOptional ? undefined : value;
      },
      encodeField: (value) =>
        codec.omits(value, true) ? undefined : inside(name, () => codec.encode(value)),
    };
  }

  /** An array holds the fields in declared order. Lua ends it at the first `nil`. */
  override decodeReturned(returned: Returned): T {
    if (!isArray(returned)) return this.decode(stringOf(returned, "an array or JSON"));
    if (returned.length > this.names.length) {
      refuse(`an array of at most ${this.names.length} items`);
    }
    const slots: unknown[] = [];
    this.#eachField(({ codec }, index) => {
      const item = returned[index];
      if (item !== undefined) slots[index] = codec.decodeReturned(item);
    });
    return this.#finish(this.#build(slots, []));
  }
}

const PROPERTY = { enumerable: true, writable: true, configurable: true };

/** The flat form of a type that has no fields: it is the one field `value`. */
export function single<T>(codec: Codec<T>): FlatCodec<T> {
  const record = new Struct<{ value: T }>([["value", codec]], "ignore");
  return {
    decodeFlat: (pairs) => record.decodeFlat(pairs).value,
    encodeFlat: (value) => record.encodeFlat({ value }),
  };
}
