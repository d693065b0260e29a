// What a generated module declares its types and keys with. Nothing here uses an API of Node.

import type { Codec } from "./codec/codec.js";
import { List, TextMap } from "./codec/collection.js";
import { CheckedExtern, Extern, type StandardSchema } from "./codec/extern.js";
import { AsJson, type NoneAs, Optional, OrDefault } from "./codec/field.js";
import { Integer, type IntegerForm } from "./codec/integer.js";
import type { Lengths } from "./codec/length.js";
import { type Fields, Struct, type Unknown } from "./codec/record.js";
import { Regex, type Syntax } from "./codec/regex.js";
import { Bool, Bytes, Float, Uuid } from "./codec/scalar.js";
import { type EnumSchema, schema } from "./codec/schema.js";
import { Choice, Text, type TextRule } from "./codec/text.js";
import { CivilDate, Timestamp, UnixTime } from "./codec/time.js";
import { ExternalUnion, Union, type Variants } from "./codec/union.js";
import { type Param, Pattern } from "./key/pattern.js";

export type { InputOf, OutputOf } from "./codec/extern.js";
export { type Json, RAW_JSON as json } from "./codec/json.js";
export { single } from "./codec/record.js";
export * from "./codec/schema.js";
export * from "./key/entry.js";
export * from "./key/key.js";

export const bool = new Bool();
export const uuid = new Uuid();
export const date = new CivilDate();
export const timestamp = new Timestamp();
export const unixSeconds = new UnixTime("seconds");
export const unixMillis = new UnixTime("milliseconds");
export const count = new Integer<bigint>(0n, 2n ** 63n - 1n, { digitsOnly: true });
export const extern = new Extern();

export const string = (rule: TextRule = {}) => new Text(rule);
export const segment = (rule: TextRule = {}) =>
  new Text({ charset: "segment", minLen: 1, maxLen: 512, ...rule });
export const choice = (values: readonly string[]) => new Choice(values);
export const regex = (source: string, syntax: Syntax) => new Regex(source, syntax);
export const int = (min: number, max: number, form: IntegerForm = {}) =>
  new Integer(min, max, form);
/** The bounds are text, since a `bigint` literal does not compile for a target before ES2020. */
export const bigint = (min: string, max: string, form: IntegerForm = {}) =>
  new Integer(BigInt(min), BigInt(max), form);
export const float = (bounds: { min?: number; max?: number } = {}) => new Float(bounds);
export const bytes = (lengths: Lengths = {}) => new Bytes(lengths);
export const checkedBy = (name: string, by: StandardSchema) => new CheckedExtern(name, by);

export const list = <T>(item: Codec<T>, lengths: Lengths = {}) => new List(item, lengths);
export const map = <T>(item: Codec<T>, lengths: Lengths = {}) => new TextMap(item, lengths);
export const optional = <T>(inner: Codec<T>, noneAs: NoneAs = "absent") =>
  new Optional(inner, noneAs);
export const orDefault = <T>(inner: Codec<T>, json: string) => new OrDefault(inner, json);
export const asJson = <T>(inner: Codec<T>) => new AsJson(inner);

export const record = (fields: Fields, unknown: Unknown = "ignore") => new Struct(fields, unknown);
export const union = (tag: string, variants: Variants, unknown: Unknown = "ignore") =>
  new Union(tag, variants, unknown);
export const externalUnion = (variants: Variants, unknown: Unknown = "ignore") =>
  new ExternalUnion(variants, unknown);

export function enumeration<T extends string>(name: string, values: readonly T[]): EnumSchema<T> {
  return Object.assign(
    schema<T, T>(name, () => new Choice(values)),
    { values: Object.freeze(values) },
  );
}

export const pattern = (head: string, ...params: Param[]) => new Pattern(head, params);
