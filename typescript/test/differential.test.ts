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
import { entryOf, ROOT, readCases, rewrite, type Stored, seeded, strings } from "./support.js";

const SEED = Number(process.env.KEYPLAN_SEED ?? 1);
const MUTANTS_PER_GROUP = Number(process.env.KEYPLAN_MUTANTS ?? 300);

const random = seeded(SEED);
const pick = <T>(items: readonly T[]) => items[random(items.length)] as T;
const digits = (count: number) => Array.from({ length: count }, () => random(10)).join("");
const two = (bound: number) => String(random(bound)).padStart(2, "0");

const CHARACTERS = [
  ...'{}[]",:\\ \n\t\0\x7f-+.0019eEabcxzAZTKſé٣用\u00a0\u2028\ue000\ufeff\ufffd😀',
];
const WORDS =
  String.raw`null true false NaN -Infinity [] {} "" "a" [1] {"x":1,"y":2} "__proto__" "9" "10"
  "kind" "point" "x" "a":1, "x":0, ,"new":[{}] "\ud83d" \ud83d \ude00 \u0041 \n \/ -0 1.0 1e2 255 256
  9007199254740993 18446744073709551615 -9223372036854775808 1e400`.split(/\s+/);

function float(): string {
  const bits = Uint32Array.of(random(2 ** 32), random(2 ** 32));
  const any = new Float64Array(bits.buffer)[0];
  return pick([
    `${any}`,
    `${random(1000)}e${random(50) - 25}`,
    `${random(99)}.${digits(random(20))}`,
  ]);
}

function timestamp(): string {
  const year = pick(["0000", "1900", "1969", "2000", "2024", "9999", "+10000", digits(4)]);
  const day = pick(["01-01", "02-29", "12-30", "12-31", `${two(14)}-${two(33)}`]);
  const seconds = pick(["", `:${two(62)}`, `:${two(60)}.${digits(random(12))}`]);
  const zone = pick(["Z", "Z", "", " UTC", `+${two(25)}`, `-${two(24)}:${two(61)}`, "+0530[a/b]"]);
  return `${year}-${day}T${two(25)}:${two(61)}${seconds}${zone}`;
}

const TOKEN = /"(?:[^"\\]|\\.)*"|[\w.:+-]*\w/g;

/** Changes one thing. Bytes are handled as Latin-1, so that a change can break their UTF-8. */
function mutate(bytes: Buffer): Buffer {
  const text = bytes.toString("latin1");
  const token = pick([...text.matchAll(/[^\s{}[\],:]+/g), ...text.matchAll(TOKEN), undefined]);
  const at = random(text.length + 1);
  const [start, end] =
    token && random(2) ? [token.index, token.index + token[0].length] : [at, at + random(2)];
  const quote = text[start] === '"' ? '"' : "";
  const middle = pick([
    () => "",
    () => pick(CHARACTERS),
    () => pick(CHARACTERS),
    () => pick(WORDS),
    () => pick(WORDS),
    () => digits(1 + random(random(40) + 1)),
    () => float(),
    () => quote + timestamp() + quote,
  ])();
  const inserted = random(8) ? Buffer.from(middle).toString("latin1") : text.slice(random(at), at);
  return Buffer.from(text.slice(0, start) + inserted + text.slice(end), "latin1");
}

function mutateAll(seed: Buffer[], isFlat: boolean, others: Buffer[][]): Buffer[] {
  if (isFlat && (seed.length === 0 || random(4) === 0)) {
    return [...seed.slice(2 * random(2)), ...pick(others).slice(0, 2 * random(3))];
  }
  const chosen = random(seed.length);
  const changed = seed.map((bytes, index) => (index === chosen ? mutate(bytes) : bytes));
  return random(4) === 0 ? mutateAll(changed, isFlat, others) : changed;
}

function spell(all: Buffer[]): Stored {
  return all.map((bytes) => (isUtf8(bytes) ? bytes.toString() : { hex: bytes.toString("hex") }));
}

function valueMutants() {
  return readCases<{ stored: Stored; written?: Stored }>("values").map((group) => {
    const entry = entryOf(generated, group.entry);
    // A valid case counts twice, since most changes make it invalid.
    const seeds = group.cases.flatMap(({ stored, written }) =>
      (written ? [stored, written] : [stored]).map(strings),
    );
    const isFlat = Array.isArray(group.cases[0]?.stored);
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
    /test result: ok\. 2 passed/,
    (rust.stdout + rust.stderr).slice(0, 9000),
  );
});
