// Tells the objects that hold named values from all others.

import { types } from "node:util";

/** Whether `value` is an object that keeps its data in properties. */
export function hasFields(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  return (
    value.constructor === Object || Object.prototype.toString.call(value) === "[object Object]"
  );
}

/** The entries of a `Map` from text, or of a plain object. */
export function entriesOf(value: unknown): [string, unknown][] | undefined {
  if (!types.isMap(value)) return hasFields(value) ? Object.entries(value) : undefined;
  const entries = [...value];
  const hasNames = entries.every(([name]) => typeof name === "string");
  return hasNames ? (entries as [string, unknown][]) : undefined;
}
