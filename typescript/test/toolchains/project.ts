// A copy of `service` outside the repository, with the packed packages installed.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { Server } from "keyplan-runtime/testing";
import { BUILT, ROOT } from "../support.js";

export const folder = mkdtempSync(join(tmpdir(), "keyplan-"));
const server = await Server.start();
after(() => server.stop().then(() => rmSync(folder, { recursive: true })));

// What `npm run` sets would make the project's commands act on this package.
const inherited = Object.entries(process.env).filter(([name]) => !/^(npm_|NODE_TEST)/.test(name));
export const env = {
  KEYPLAN: join(BUILT, "keyplan"),
  ...Object.fromEntries(inherited),
  PATH: `${join(folder, "node_modules/.bin")}:${process.env.PATH}`,
  REDIS_URL: server.url,
  NO_COLOR: "1",
  NEXT_TELEMETRY_DISABLED: "1",
  DENO_NO_UPDATE_CHECK: "1",
  YARN_ENABLE_TELEMETRY: "0",
  npm_config_prefer_offline: "true",
};

/** Runs a shell command in the project, and returns what it printed. It must succeed. */
export function sh(command: string): string {
  const ran = spawnSync("sh", ["-ec", command], { cwd: folder, env, encoding: "utf8" });
  assert.equal(ran.status, 0, `${command}: ${ran.stdout}${ran.stderr}`.slice(0, 5000));
  return ran.stdout;
}

export function write(file: string, text: string): void {
  writeFileSync(join(folder, file), text);
}

cpSync(join(ROOT, "typescript/test/toolchains/service"), folder, { recursive: true });
sh(`"${ROOT}/scripts/pack-npm" .`);
export const tarballs = readdirSync(folder).filter((file) => file.endsWith(".tgz"));

/** Installs the two packages and the `tools`, and generates the module. */
export function install(tools: string): void {
  write("package.json", '{ "name": "service", "private": true }');
  sh(`npm install ./*.tgz typescript@5 @types/node@22 ${tools}; keyplan gen`);
}

/** Compiles the service into `dist`, as a package of this `type`. Declarations are checked too. */
export function compile(type: "module" | "commonjs", options: string): void {
  sh(`npm pkg set type=${type}; tsc --strict --outDir dist ${options} src/main.ts`);
}

/** Compiles a registry with `count` entries, enum values, variants and fields, and a catch-all. */
export function compileLarge(count: number): void {
  const each = (line: (n: number) => string) => Array.from({ length: count }, (_, n) => line(n));
  const registry = [
    "version: 1\nname: large\ntypes:",
    `  Country: { enum: [${each((n) => `c${n}`)}] }`,
    "  Event:\n    tag: kind\n    variants:",
    ...each((n) => `      v${n}: { fields: { f${n}: u8 } }`),
    "  Wide:\n    fields:",
    ...each((n) => `      f${n}: { type: u64, max: ${n} }`),
    "entries:",
    ...each((n) => `  e${n}: { role: kv, key: "e${n}:{id}", value: bool, ttl: 1h }`),
    "  rest: { role: external, key: '{rest}', params: { rest: string }, yields_to: all }",
  ];
  write("large.yaml", registry.join("\n"));
  write(
    "src/classify.ts",
    `import { AnyKey } from "./large.js";
    const found = AnyKey.parse("e${count - 1}:a");
    if (found.entry === "e${count - 1}") console.log(found.params.id);`,
  );
  sh("keyplan gen --registry large.yaml --typescript src/large.ts");
  const tsc = join(ROOT, "typescript/node_modules/.bin/tsc");
  sh(`"${tsc}" --strict --module nodenext --types node --outDir dist src/classify.ts`);
  assert.equal(sh("node dist/classify.js"), "a\n");
}
