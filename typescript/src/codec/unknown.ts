// `unknown_fields: keep`.

import { isBytes, isSet } from "../object.js";
import { exactUtf8, toBytes } from "./bytes.js";
import { type Encoded, refuse } from "./codec.js";
import { Reader } from "./reader.js";
import { quote } from "./text.js";

/**
 * The property under which a record carries the fields that it does not declare, if it has any.
 *
 * `structuredClone` would drop a symbol. The fields are in a `Set`, since no JSON from outside can
 * forge one, and `JSON.stringify` shows nothing of one.
 */
export const UNKNOWN_FIELDS = "keyplan.unknownFields";

/** A field's name and its value: the text of JSON, or the bytes of a flat field. */
export type UnknownField = readonly [name: string, value: string | Uint8Array];

const LEFT_OUT: PropertyDescriptor = { value: () => undefined };

/** Makes `record` carry the `fields`. */
export function keep(record: object, fields: readonly UnknownField[]): object {
  const carried = Object.defineProperty(new Set(fields), "toJSON", LEFT_OUT);
  return Object.assign(record, { [UNKNOWN_FIELDS]: carried });
}

function isUnknownField(field: unknown): field is UnknownField {
  if (!Array.isArray(field) || typeof field[0] !== "string") return false;
  return typeof field[1] === "string" || isBytes(field[1]);
}

/** The fields that `record` carries. It may have been made from a type that declares fewer. */
export function unknownFields(
  record: Record<string, unknown>,
  declared: { has(name: string): boolean },
): UnknownField[] {
  const carried = record[UNKNOWN_FIELDS];
  if (carried === undefined) return [];
  const fields = isSet(carried) ? [...carried] : undefined;
  if (!fields?.every(isUnknownField)) refuse(`\`${UNKNOWN_FIELDS}\` as it was read`);
  return fields.filter(([name]) => !declared.has(name));
}

/** Checks that `text` is JSON that fits inside `depth` arrays and objects. */
function checked(text: string, depth: number): string {
  const json = new Reader(toBytes(text));
  json.depth = depth;
  const value = json.raw(true);
  json.finish();
  return value;
}

/** The field in a JSON object. Between JSON and a flat field, text stays text. */
export function writeUnknown([name, value]: UnknownField, depth: number): string {
  if (typeof value === "string") return `${quote(name)}:${checked(value, depth)}`;
  const text = exactUtf8(value);
  return `${quote(name)}:${text === undefined ? `[${value.join()}]` : quote(text)}`;
}

/** The field's name and value in a flat form, or nothing for `null`. */
export function encodeUnknown([name, value]: UnknownField): Encoded[] {
  if (typeof value !== "string") return [name, value];
  const json = checked(value, 0);
  if (json === "null") return [];
  return [name, json.startsWith('"') ? JSON.parse(json).toWellFormed() : json];
}
