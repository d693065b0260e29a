// The cases that every language must pass.

import assert from "node:assert/strict";
import { test } from "node:test";
import { type Entry, Invalid, type Key } from "keyplan-runtime";
import * as cases from "./generated/cases.js";
import { entryOf, readCases, rewrite, type Stored, strings } from "./support.js";

interface Refusal {
  refused?: string | null;
  cause?: string;
}

interface ValueCase extends Refusal {
  stored: Stored;
  written?: Stored;
}

interface KeyCase extends Refusal {
  parts?: string[];
  key?: string;
  owner?: string | null;
}

function assertRefused(error: unknown, { refused, cause = "" }: Refusal, label: string): void {
  assert(error instanceof Invalid, `${label} is accepted`);
  assert(refused === null || refused === error.path, `${label}: ${error.message}`);
  assert(error.expected.includes(cause), `${label}: ${error.message}`);
}

for (const group of readCases<ValueCase>("values")) {
  test(group.about, () => {
    const entry = entryOf(cases, group.entry);
    for (const each of group.cases) {
      const label = JSON.stringify(each);
      const outcome = rewrite(entry, strings(each.stored), Array.isArray(each.stored));
      if (each.written === undefined) assertRefused(outcome, each, label);
      else assert.deepEqual(outcome, strings(each.written), `${label}: ${outcome}`);
    }
  });
}

/** The parts by name, with each integer as one. */
function paramsOf(entry: Entry<Key>, parts: string[]): Record<string, unknown> {
  const pattern = String(entry.spec.pattern).replaceAll("{{", "");
  const names = new Set(Array.from(pattern.matchAll(/\{(\w+)\}/g), (found) => found[1]));
  const typed = (name: unknown, text = "") =>
    name === "n" || name === "small" ? BigInt(text) : text;
  return Object.fromEntries([...names].map((name, index) => [name, typed(name, parts[index])]));
}

for (const group of readCases<KeyCase>("keys")) {
  test(group.about, () => {
    const entry = entryOf(cases, group.entry) as Entry<Key>;
    const isExternal = entry.spec.role === "external";
    for (const each of group.cases) {
      const { parts, key = "" } = each;
      const label = JSON.stringify(each);
      if (parts === undefined) {
        if (!isExternal || each.owner === null) assert.equal(entry.match(key), undefined, label);
        assert.equal(cases.AnyKey.match(key)?.entry ?? null, each.owner, label);
      } else if (each.key === undefined) {
        const isAsStated = (error: unknown) => assertRefused(error, each, label) ?? true;
        assert.throws(() => entry(paramsOf(entry, parts)), isAsStated, label);
      } else {
        if (!isExternal) assert.equal(entry(paramsOf(entry, parts)).key, key);
        assert.equal(cases.AnyKey.parse(key).entry, group.entry);
        assert.deepEqual(Object.values(entry.parse(key).params).map(String), parts);
      }
    }
  });
}
