// Writes src/rows.ts and src/lua.ts from catalogue.json, which a test of the Rust catalogue keeps fresh.

import { readFileSync, writeFileSync } from "node:fs";

const read = (path) => readFileSync(new URL(`../${path}`, import.meta.url), "utf8");
const write = (name, lines) => {
  const text = ["// Written by scripts/bundle-catalogue.js.", ...lines, ""].join("\n");
  writeFileSync(new URL(`../src/${name}.ts`, import.meta.url), text);
};

const { rows, kinds, scripts } = JSON.parse(read("catalogue.json"));

write("rows", [
  'import type { Kind } from "./key/spec.js";',
  'import type { KindRow, Row } from "./operations/form.js";',
  `export const ROWS: Record<string, Row> = ${JSON.stringify(rows)};`,
  `export const KINDS: Record<Kind, KindRow> = ${JSON.stringify(kinds)};`,
]);
write("lua", [
  'import { Script } from "./transport/command.js";',
  ...Object.entries(scripts).map(([name, { parts, isReadOnly, takesTtl }]) => {
    const source = parts.map((part) => read(`../runtime/src/lua/${part}.lua`)).join("");
    return `export const ${name} = new Script(${JSON.stringify(source)}, ${isReadOnly}, ${takesTtl});`;
  }),
]);
