// The modules that are generated from every registry of the repository. `tsc` has checked them.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Invalid } from "keyplan-runtime";
import * as awkward from "./generated/awkward.js";
import * as service from "./generated/one_service.js";
import { ROOT } from "./support.js";

const folder = join(ROOT, "typescript/test/generated");

test("they pass the linter", () => {
  const args = ["biome", "lint", "--error-on-warnings", folder];
  const linted = spawnSync("npx", args, { cwd: join(ROOT, "typescript"), encoding: "utf8" });
  assert.equal(linted.status, 0, linted.stderr);
  assert.match(
    linted.stdout + linted.stderr,
    new RegExp(`Checked ${readdirSync(folder).length} files`),
  );
});

test("each of their types and entries returns a verdict", async () => {
  for (const file of readdirSync(folder)) {
    const module = await import(`./generated/${file.replace(/ts$/, "js")}`);
    for (const declared of Object.values<{ parse(value: unknown): unknown }>(module)) {
      if ("parse" in declared) assert.throws(() => declared.parse(Symbol()), Invalid);
    }
  }
});

test("a browser's entry has every name that a module can use", async () => {
  const names = async (path: string) => Object.keys(await import(`../dist/esm/${path}`));
  assert.deepEqual(await names("browser/generated.js"), await names("generated.js"));
});

test("the compiler says what to do about a missing TTL, and about a raw client", () => {
  const file = join(ROOT, "typescript/build/mistakes.ts");
  const mistakes = `import type { Redis } from "ioredis";
    import type { Db } from "keyplan-runtime";
    import { balance, lock } from "../test/generated/roles.js";
    export const calls = (db: Db, redis: Redis) => [
      lock({ id: "a" }).set(db, "mine"),
      balance({ id: "a" }).get(redis),
      balance({ id: "a" }).getOrLoad(redis, () => Promise.reject()),
    ];`;
  writeFileSync(file, mistakes);
  const args = `tsc --ignoreConfig --noEmit --module nodenext --types node --skipLibCheck`;
  const options = { cwd: join(ROOT, "typescript"), encoding: "utf8" } as const;
  const { stdout } = spawnSync("npx", [...args.split(" "), file], options);
  const [ttl = "", ...clients] = stdout.split(/^\S*mistakes\.ts/m).slice(1);
  assert.match(ttl, /call withTtl\(ms\) on the key first/);
  assert.equal(clients.length, 2, stdout);
  for (const error of clients) assert.match(error, /pass the db that connect returns/);
});

test("awkward names keep their spelling in Redis", () => {
  assert.equal(awkward.none({ r: "" }).key, 'n|``"\\\t');
  const json = '{"\\"type\\"":"None","tag":1,"f":2,"clone":3,"len":4,"_index":5}';
  assert.equal(awkward.Self.toJson(awkward.Self.fromJson(json)), json);
  assert.equal(awkward.String_.parse("a"), "a");
});

test("the module of one service has only what that uses", () => {
  assert.deepEqual(Object.keys(service), [
    "AnyChannel",
    "AnyKey",
    "Product",
    "ProductState",
    "catalogCache",
    "productById",
  ]);
});
