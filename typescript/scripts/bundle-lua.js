// Writes src/lua.ts from the Lua files and the table of scripts that the Rust runtime has.

import { readFileSync, writeFileSync } from "node:fs";

const read = (path) => readFileSync(new URL(`../../runtime/src/${path}`, import.meta.url), "utf8");

const rows = read("catalogue/scripts.rs").matchAll(/^ +([A-Z_]+) = (true|false), (".+");$/gm);
const scripts = [...rows].map(([, name, isReadOnly, parts]) => {
  const source = JSON.parse(`[${parts}]`).map((part) => read(`lua/${part}.lua`));
  return `export const ${name} = new Script(${JSON.stringify(source.join(""))}, ${isReadOnly});\n`;
});
const head = `// Written by scripts/bundle-lua.js.\nimport { Script } from "./transport/command.js";\n`;
writeFileSync(new URL("../src/lua.ts", import.meta.url), head + scripts.join(""));
