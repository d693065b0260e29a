// Tells what kind of object a value is. `instanceof` fails for one from another realm, and Jest
// runs each test in a realm of its own.

function tagOf(value: unknown): string {
  return Object.prototype.toString.call(value);
}

/** Whether `value` is a `Uint8Array`, such as a `Buffer`. */
export function isBytes(value: unknown): value is Uint8Array {
  if (value instanceof Uint8Array) return true;
  return ArrayBuffer.isView(value) && tagOf(value) === "[object Uint8Array]";
}

export function isDate(value: unknown): value is Date {
  return value instanceof Date || tagOf(value) === "[object Date]";
}

export function isMap(value: unknown): value is Map<unknown, unknown> {
  return value instanceof Map || tagOf(value) === "[object Map]";
}

export function isSet(value: unknown): value is Set<unknown> {
  return tagOf(value) === "[object Set]";
}

/** Whether `value` is an object that keeps its data in properties. */
export function hasFields(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  return value.constructor === Object || tagOf(value) === "[object Object]";
}

/** The entries of a `Map` from text, or of a plain object. */
export function entriesOf(value: unknown): [string, unknown][] | undefined {
  if (!isMap(value)) return hasFields(value) ? Object.entries(value) : undefined;
  const entries = [...value];
  const hasNames = entries.every(([name]) => typeof name === "string");
  return hasNames ? (entries as [string, unknown][]) : undefined;
}

const MAP_TO_JSON: PropertyDescriptor = {
  value(this: Map<string, unknown>) {
    return Object.fromEntries(this);
  },
};

/** A plain `Map`, which `JSON.stringify` writes as an object. It writes any other as `{}`. */
export function jsonMap<T>(entries?: Iterable<readonly [string, T]>): Map<string, T> {
  return Object.defineProperty(new Map(entries), "toJSON", MAP_TO_JSON);
}
