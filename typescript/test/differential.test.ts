// Mutates the common cases, notes what TypeScript makes of each, and has Rust run them as cases.

import assert from "node:assert/strict";
import { isUtf8 } from "node:buffer";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { Invalid } from "keyplan-runtime";
import * as generated from "./generated/cases.js";
import { MUTANTS_PER_GROUP, mutate, mutateAll, pick, valueSeeds } from "./mutants.js";
import { entryOf, ROOT, readCases, rewrite, type Stored } from "./support.js";

function spell(all: Buffer[]): Stored {
  return all.map((bytes) => (isUtf8(bytes) ? bytes.toString() : { hex: bytes.toString("hex") }));
}

function valueMutants() {
  return valueSeeds().map(({ group, seeds, isFlat }) => {
    const entry = entryOf(generated, group.entry);
    const cases = Array.from({ length: MUTANTS_PER_GROUP }, () => {
      const stored = mutateAll(pick(seeds), isFlat, seeds);
      const outcome = rewrite(entry, stored, isFlat);
      const verdict =
        outcome instanceof Invalid ? { refused: outcome.path } : { written: spell(outcome) };
      return { stored: spell(stored), ...verdict };
    });
    return { ...group, cases };
  });
}

function keyMutants() {
  return readCases<{ key?: string }>("keys").map((group) => {
    const seeds = group.cases.flatMap(({ key }) => key ?? []);
    const cases = Array.from({ length: MUTANTS_PER_GROUP }, () => {
      const key = mutate(Buffer.from(pick(seeds) ?? "")).toString();
      const found = generated.AnyKey.match(key);
      if (found?.entry !== group.entry) return { key, owner: found?.entry ?? null };
      return { key, parts: Object.values(found.params).map(String) };
    });
    return { ...group, cases };
  });
}

test("Rust gives the same verdicts and paths, and writes the same bytes", (context) => {
  const folder = mkdtempSync(join(tmpdir(), "keyplan-"));
  context.after(() => rmSync(folder, { recursive: true }));
  const [values, keys] = [valueMutants(), keyMutants()];
  writeFileSync(join(folder, "values.json"), JSON.stringify(values));
  writeFileSync(join(folder, "keys.json"), JSON.stringify(keys));

  const all = values.flatMap((group) => group.cases);
  const valid = all.filter((each) => "written" in each).length;
  context.diagnostic(
    `${all.length} values, ${valid} valid; ${keys.length * MUTANTS_PER_GROUP} keys`,
  );
  assert(valid > all.length / 10 && valid < all.length * 0.9);

  const cargoTest = process.env.KEYPLAN_CARGO_TEST ?? "cargo test --locked --all-features";
  const env = { ...process.env, KEYPLAN_CASES: folder };
  const options = { cwd: ROOT, env, shell: true, encoding: "utf8" } as const;
  const rust = spawnSync(`${cargoTest} --test suite cases::`, options);
  assert.match(
    rust.stdout,
    /test result: ok\. 3 passed/,
    (rust.stdout + rust.stderr).slice(0, 9000),
  );
});
