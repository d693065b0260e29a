// Importing a module of many entries in a new process, against the same schemas in zod.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BUILT, ROOT } from "../support.js";
import { compare, heading } from "./timing.js";

const ENTRIES = 1000;

const each = (line: (n: number) => string) =>
  Array.from({ length: ENTRIES }, (_, n) => `${line(n)}\n`).join("");

const REGISTRY = `version: 1
name: many
types:
${each((n) => `  Item${n}: { fields: { id: u32, name: { type: string, max_len: ${n + 1} }, tags: list<string>, note: string? } }`)}
entries:
${each((n) => `  item_${n}_by_id: { role: cache, key: "item${n}:{id}", value: Item${n}, ttl: 1h, source: SQL }`)}`;

const BY_HAND = `import * as z from "zod";
${each((n) => `export const Item${n} = z.object({ id: z.int().min(0), name: z.string().max(${n + 1}), tags: z.array(z.string()), note: z.string().optional() });`)}
${each((n) => `export const item${n}ById = (id) => "item${n}:" + id;`)}`;

export async function startup(): Promise<void> {
  // In the package, so that the modules find their imports.
  const cwd = mkdtempSync(join(ROOT, "typescript/build/startup-"));
  const run = (program: string, args: string) =>
    execFileSync(program, args.split(" "), { cwd, encoding: "utf8", stdio: "pipe" });
  writeFileSync(join(cwd, "registry.yaml"), REGISTRY);
  writeFileSync(join(cwd, "zod.js"), BY_HAND);
  run(join(BUILT, "keyplan"), "gen --registry registry.yaml --typescript keys.ts");
  run("npx", `tsc --ignoreConfig --noCheck --module nodenext ${join(cwd, "keys.ts")}`);
  const timer = `const start = performance.now();
    await import(process.argv[2]);
    console.log(performance.now() - start);`;
  writeFileSync(join(cwd, "time.js"), timer);
  const importing = (file: string) => () => Number(run(process.execPath, `time.js ./${file}`));
  heading("Start");
  await compare(
    `Import ${ENTRIES} entries`,
    1,
    importing("keys.js"),
    { zod: importing("zod.js") },
    3,
  );
  rmSync(cwd, { recursive: true });
}
