// Runs the TypeScript pages of the manual as written, from the packed files, in an empty folder.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { Server } from "keyplan-runtime/testing";
import { BUILT, ROOT } from "./support.js";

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

  const page = readFileSync(join(ROOT, "docs/typescript.md"), "utf8");
  let [printed, compared] = ["", 0];
  for (const [, language, text = ""] of page.matchAll(/^```(\w+)\n(.*?)^```$/gms)) {
    if (language === "sh") {
      printed = run("sh", "-ec", text);
    } else if (language === "text") {
      assert.equal(printed, text);
      compared++;
    } else if (language === "ts") {
      appendFileSync(join(folder, /^\/\/ (\S+)/.exec(text)?.[1] ?? assert.fail(text)), text);
    }
  }
  assert(compared > 0);

  // The page on operations is one program, for the example registry.
  const operations = readFileSync(join(ROOT, "docs/typescript-redis.md"), "utf8");
  const blocks = Array.from(operations.matchAll(/^```ts\n(.*?)^```$/gms), ([, text]) => text);
  writeFileSync(join(folder, "src/operations.ts"), blocks.join(""));
  const registry = join(ROOT, "schema/registry.yaml");
  run("npx", "keyplan", "gen", "--registry", registry, "--typescript", "src/keys.ts");
  run(
    "sh",
    "-c",
    "npx tsc --strict --module nodenext --types node --skipLibCheck src/operations.ts",
  );
  const output = run("node", "src/operations.js");
  assert.match(output, /^120n \S+ 1n$/m);
  assert.match(output, /^up # TYPE keyplan_hits_total counter$/m);
  assert.match(output, /^keyplan_loads_total\{entry="user_flux"\} 1$/m);
});
