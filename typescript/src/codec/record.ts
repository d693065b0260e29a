import { Invalid, REPEATED, within } from "../invalid.js";
import {
  Codec,
  type Encoded,
  type FieldCodec,
  type FlatCodec,
  lossyUtf8,
  type RecordCodec,
  refuse,
  utf8,
} from "./codec.js";
import { Field } from "./field.js";
import { hasFields, readUndeclared } from "./json.js";
import { compileLayout, type Layout } from "./layout.js";
import { descend, type Reader } from "./reader.js";
import {
  encodeUnknown,
  UNKNOWN_FIELDS,
  type UnknownField,
  unknownFields,
  writeUnknown,
} from "./unknown.js";

/** Each field's name and codec, in declared order. */
export type Fields = readonly (readonly [name: string, codec: Codec<unknown>])[];

/** What a reader does with a field that is not declared. */
export type Unknown = "ignore" | "reject" | "keep";

const ONLY_DECLARED = "only the declared fields";
/** How many more misses than hits make a record learn another layout, at first and at most. */
const FIRST_PATIENCE = 64;
const MAX_PATIENCE = 16_384;

/** The codec of a record, or of one variant of a union. */
export class Struct<T = Record<string, unknown>> extends Codec<T> implements RecordCodec<T> {
  readonly names: readonly string[];
  readonly #fields: readonly Field[];
  readonly #indexes: ReadonlyMap<string, number>;
  readonly #unknown: Unknown;
  /** A producer repeats one order of fields, so the order last learned predicts the next. */
  #order: readonly Field[];
  #layout: Layout | undefined;
  #misses = 0;
  #patience = FIRST_PATIENCE;

  constructor(fields: Fields, unknown: Unknown) {
    super();
    this.#fields = fields.map(([name, codec]) => new Field(name, codec));
    this.names = fields.map(([name]) => name);
    this.#indexes = new Map(this.names.map((name, index) => [name, index]));
    this.#unknown = unknown;
    this.#order = this.#fields;
  }

  read(json: Reader): T {
    if (!json.enterObject()) return this.#build([], []) as T;
    this.#layout ??= compileLayout(this.#fields, this.#order, this.#resume.bind(this));
    if (this.#misses > 0) this.#misses--;
    return this.#layout(json) as T;
  }

  /** The exact reader, for fields in any order and spelling. */
  #resume(json: Reader, slots: unknown[], hasMore: boolean): object {
    const kept: UnknownField[] = [];
    const late: Field[] = [];
    for (let more = hasMore; more; more = json.nextField()) {
      const name = json.name();
      const index = this.#claim(name, slots);
      if (index !== undefined) {
        const field = this.#fields[index] as Field;
        late.push(field);
        try {
          slots[index] = field.codec.read(json);
        } catch (error) {
          throw within(error, name);
        }
      } else if (this.#unknown === "keep") {
        kept.push([json.detach(name), readUndeclared(json)]);
      } else {
        json.skip(true);
      }
    }
    // One of the two makes up for the hit that `read` counted.
    if (late.length > 0) this.#misses += 2;
    if (this.#misses > this.#patience) this.#learn(late, slots);
    return this.#build(slots, kept);
  }

  /** Adopts the order in which a record had its fields, given those that missed the layout. */
  #learn(late: readonly Field[], slots: readonly unknown[]): void {
    const isPresent = ({ name }: Field) => slots[this.#indexes.get(name) as number] !== undefined;
    const missed = new Set(late);
    const early = this.#order.filter((field) => isPresent(field) && !missed.has(field));
    const order = [...new Set([...early, ...late, ...this.#order])];
    const present = (fields: readonly Field[]) => fields.filter(isPresent);
    const known = present(this.#order);
    if (present(order).some((field, index) => field !== known[index])) {
      this.#order = order;
      this.#layout = undefined;
    }
    this.#misses = 0;
    this.#patience = Math.min(2 * this.#patience, MAX_PATIENCE);
  }

  /** The index of the field `name`, whose slot must be empty, if that is declared. */
  #claim(name: string, slots: readonly unknown[]): number | undefined {
    const index = this.#indexes.get(name);
    if (index === undefined && this.#unknown === "reject") refuse(ONLY_DECLARED);
    if (index !== undefined && slots[index] !== undefined) throw new Invalid(REPEATED, [name]);
    return index;
  }

  #build(slots: readonly unknown[], kept: readonly UnknownField[]): object {
    const record: Record<string | symbol, unknown> = {};
    this.#eachField((field, index) => {
      const value = slots[index] === undefined ? field.codec.absent() : slots[index];
      if (value === null && field.isOptional) return;
      if (field.isInherited) Object.defineProperty(record, field.name, { ...PROPERTY, value });
      else record[field.name] = value;
    });
    if (kept.length > 0) record[UNKNOWN_FIELDS] = kept;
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
      const [label, bytes] = [pairs[at] as Uint8Array, pairs[at + 1] as Uint8Array];
      const name = lossyUtf8(label);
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
    return this.#build(slots, kept) as T;
  }

  #writable(value: unknown): Record<string, unknown> {
    if (!hasFields(value)) refuse("an object");
    const isUndeclared = (name: string) => !this.#indexes.has(name) && value[name] !== undefined;
    if (this.#unknown === "reject" && Object.keys(value).some(isUndeclared)) refuse(ONLY_DECLARED);
    return value;
  }

  write(value: unknown, depth: number): string {
    const record = this.#writable(value);
    const inside = descend(depth);
    let text = "";
    this.#eachField((field) => {
      const item = field.valueIn(record);
      if (field.codec.omits(item, false)) return;
      text += (text === "" ? "{" : ",") + field.label + field.codec.write(item, inside);
    });
    if (this.#unknown === "keep") {
      for (const field of unknownFields(record, this.#indexes)) {
        text += (text === "" ? "{" : ",") + writeUnknown(field, inside);
      }
    }
    return text === "" ? "{}" : `${text}}`;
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
    const inField = <R>(run: () => R): R => {
      try {
        return run();
      } catch (error) {
        throw within(error, name);
      }
    };
    return {
      decodeField: (bytes) => {
        const value = inField(() => (bytes === undefined ? codec.absent() : codec.decode(bytes)));
        return value === null && field.isOptional ? undefined : value;
      },
      encodeField: (value) =>
        codec.omits(value, true) ? undefined : inField(() => codec.encode(value)),
    };
  }
}

const PROPERTY = { enumerable: true, writable: true, configurable: true };

/** The flat form of a type that has no fields: it is the one field `value`. */
export function single<T>(codec: Codec<T>): FlatCodec<T> {
  const record = new Struct<{ value: T }>([["value", codec]], "ignore");
  return {
    names: record.names,
    decodeFlat: (pairs) => record.decodeFlat(pairs).value,
    encodeFlat: (value) => record.encodeFlat({ value }),
  };
}
