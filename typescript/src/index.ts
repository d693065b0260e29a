export { Json } from "./codec/json.js";
export type { Brand, Checked, EnumSchema, Schema } from "./codec/schema.js";
export { PreciseDate } from "./codec/time.js";
export { Invalid } from "./invalid.js";
export type { Entry, FixedEntry, Keyspace, Parser, Selection } from "./key/entry.js";
export type { Key } from "./key/key.js";
