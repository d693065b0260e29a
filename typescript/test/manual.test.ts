// Runs the manual's TypeScript as written, from the packed files, in an empty folder.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import {
  copyFileSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { Server } from "keyplan-runtime/testing";
import { BUILT, ROOT } from "./support.js";

const PRELUDE = `
import { type Charge, connect, Invalid } from "keyplan-runtime";
import { Server } from "keyplan-runtime/testing";
const url = process.env.REDIS_URL ?? "";
const db = connect(url);
`;

test("the pages run as written", { timeout: 300_000 }, async (context) => {
  const folder = mkdtempSync(join(tmpdir(), "keyplan-"));
  const server = await Server.start();
  context.after(() => server.stop().then(() => rmSync(folder, { recursive: true })));
  // What `npm test` sets would make the page's commands act on this package.
  const own = Object.entries(process.env).filter(([name]) => !/^(npm_|NODE_TEST)/.test(name));
  const env = {
    KEYPLAN: join(BUILT, "keyplan"),
    ...Object.fromEntries(own),
    REDIS_URL: server.url,
    npm_config_prefer_offline: "true",
  };
  const run = (file: string, ...args: string[]) => {
    const ran = spawnSync(file, args, { cwd: folder, env, encoding: "utf8", timeout: 120_000 });
    assert.equal(ran.status, 0, `${args}: ${ran.stdout}${ran.stderr}`);
    return ran.stdout;
  };
  run(join(ROOT, "scripts/pack-npm"), folder);

  const read = (...path: string[]) => readFileSync(join(...path), "utf8");
  const start = read(ROOT, "docs/start.md");
  const section = start.slice(start.indexOf("## TypeScript"), start.indexOf("## Python"));
  let printed = "";
  for (const [, language, text = ""] of section.matchAll(/^```(\w+)\n(.*?)^```$/gms)) {
    if (language === "sh") printed = run("sh", "-ec", text);
    else writeFileSync(join(folder, "src/main.ts"), text);
  }
  assert.equal(printed, /^```text\n(.*?)^```$/ms.exec(start)?.[1]);

  run(join(ROOT, "tests/manual/extract"), folder);
  run("npx", "keyplan", "gen", "--typescript", "samples/keys.ts");
  const samples = join(folder, "samples");
  copyFileSync(join(ROOT, "typescript/test/manual/app.ts"), join(samples, "app.ts"));
  const imports = ["app", "keys"].map((module) => {
    const exports = read(samples, `${module}.ts`).matchAll(
      /^export (?:async |declare )?\w+ (\w+)/gm,
    );
    return `import { ${[...new Set(Array.from(exports, ([, name]) => name))]} } from "./${module}.js";`;
  });
  const pages = readdirSync(samples).flatMap((file) => /^(.*)\.sample\.ts$/.exec(file)?.[1] ?? []);
  assert(pages.length > 0);
  for (const page of pages) {
    const code = read(samples, `${page}.sample.ts`);
    writeFileSync(join(samples, `${page}.sample.ts`), `${imports.join("\n")}${PRELUDE}{\n${code}}`);
  }
  const options =
    "--strict --module nodenext --target es2022 --lib esnext --types node --skipLibCheck";
  run("sh", "-c", `npx tsc ${options} samples/*.ts`);
  for (const page of pages) {
    run("redis-cli", "-u", server.url, "FLUSHALL");
    const expected = read(ROOT, `tests/manual/output/${page}.txt`);
    assert.equal(run("node", `samples/${page}.sample.js`), expected, page);
  }
});
