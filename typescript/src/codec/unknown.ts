// `unknown_fields: keep`.

import { isUtf8 } from "node:buffer";
import { type Encoded, lossyUtf8 } from "./codec.js";
import { Json, RAW_JSON } from "./json.js";
import { quote } from "./text.js";

/**
 * The property under which a record with `unknown_fields: keep` carries what it does not declare.
 * A spread copies it, and `JSON.stringify` does not see it.
 */
export const UNKNOWN_FIELDS: unique symbol = Symbol.for("keyplan.unknownFields");

/** A field's name, and its value in the form that it was read from. */
export type UnknownField = readonly [name: string, value: Json | Uint8Array];

/** The fields that `record` carries. It may have been made from a type that declares fewer. */
export function unknownFields(
  record: object,
  declared: { has(name: string): boolean },
): UnknownField[] {
  const carried = (record as { [UNKNOWN_FIELDS]?: UnknownField[] })[UNKNOWN_FIELDS] ?? [];
  return carried.filter(([name]) => !declared.has(name));
}

/** The field in a JSON object. Between JSON and a flat field, text stays text. */
export function writeUnknown([name, value]: UnknownField, depth: number): string {
  if (value instanceof Json) return `${quote(name)}:${RAW_JSON.write(value, depth)}`;
  return `${quote(name)}:${isUtf8(value) ? quote(lossyUtf8(value)) : `[${value.join()}]`}`;
}

/** The field's name and value in a flat form, or nothing for `null`. */
export function encodeUnknown([name, value]: UnknownField): Encoded[] {
  if (!(value instanceof Json)) return [name, value];
  if (value.text === "null") return [];
  return [name, value.text.startsWith('"') ? JSON.parse(value.text).toWellFormed() : value.text];
}
