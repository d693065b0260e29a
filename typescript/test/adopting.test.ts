// Follows "Adopting keyplan" from start to end, in a Node project.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Redis } from "ioredis";
import { Server } from "keyplan-runtime/testing";
import { BUILT, ROOT } from "./support.js";

const PAGE = readFileSync(join(ROOT, "docs/adopting.md"), "utf8");

function block(language: string, index: number): string {
  const blocks = Array.from(PAGE.matchAll(/^```(\S+)\n(.*?)^```$/gms));
  return blocks.filter(([, own]) => own === language)[index]?.[2] ?? assert.fail(language);
}

test("adopting works as written", { timeout: 300_000 }, async (context) => {
  // Inside this package, the project finds the runtime and ioredis without an install.
  const folder = mkdtempSync(join(ROOT, "typescript/adopter-"));
  const server = await Server.start();
  const redis = new Redis(server.url);
  context.after(async () => {
    redis.disconnect();
    await server.stop();
    rmSync(folder, { recursive: true });
  });
  const env = {
    KEYPLAN: join(BUILT, "keyplan"),
    ...process.env,
    REDIS_URL: server.url,
  };
  const run = (script: string, status = 0) => {
    const whole = `keyplan() { "$KEYPLAN" "$@"; }\n${script}`;
    const ran = spawnSync("sh", ["-ec", whole], { cwd: folder, env, encoding: "utf8" });
    assert.equal(ran.status, status, `${script}: ${ran.stdout}${ran.stderr}`);
    return ran.stderr;
  };
  const write = (name: string, text: string) => writeFileSync(join(folder, name), text);
  for (const id of [1, 2, 3]) await redis.set(`cart:${id}`, '{"items":2}', "EX", 600);
  mkdirSync(join(folder, "src"));
  write("package.json", '{ "type": "module" }');
  const byHand = `import { Redis } from "ioredis";\nconst [redis, id] = [new Redis(), "2"];\n`;
  const [raw = "", generated] = block("ts", 0).split(/^/m);
  write("src/main.ts", byHand + raw);
  run(block("sh", 0));

  const draft = readFileSync(join(folder, "schema/registry.yaml"), "utf8");
  const registry = draft.replace("    role: kv # guess, from `DEL`\n", block("yaml", 0));
  assert.notEqual(registry, draft);
  write("schema/registry.yaml", registry);
  run(block("sh", 1) + block("sh", 2) + block("sh", 3));
  write("src/main.ts", byHand + raw.repeat(2));
  assert.match(run("keyplan scan", 1), /call `cart\(\{ id \}\)`/);

  const imports = `import { connect } from "keyplan-runtime";\nimport { cart } from "./keys.js";\n`;
  const start = `const db = connect(${JSON.stringify(server.url)});\nconst id = "2";\n`;
  write("src/main.ts", `${imports}${start}${generated}await db.close();\n`);
  run(`mkdir node_modules && ln -s ../.. node_modules/keyplan-runtime
    ../node_modules/.bin/tsc --ignoreConfig --strict --module nodenext --types node --skipLibCheck --outDir node_modules/.out src/main.ts
    cp package.json node_modules/.out && node node_modules/.out/main.js`);
  assert.equal(await redis.exists("cart:1", "cart:2"), 1);
  assert.match(run("keyplan scan"), /stale-baseline/);
  run(`${block("sh", 4)}keyplan scan --deny-warnings`);

  write("schema/registry.yaml", registry + block("yaml", 1));
  run(`${block("sh", 5)}keyplan audit`);
});
