// Written by scripts/bundle-catalogue.js.
import type { Kind } from "./key/spec.js";
import type { KindRow, Row } from "./operations/form.js";
export const ROWS: Record<string, Row> = {};
export const KINDS: Record<Kind, KindRow> = {};
