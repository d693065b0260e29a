// What must hold for any input, checked on mutants of valid ones.

import assert from "node:assert/strict";
import { isUtf8 } from "node:buffer";
import { test } from "node:test";
import { type Entry, Invalid, Json, type Key } from "keyplan-runtime";
import * as $ from "keyplan-runtime/generated";
import { articles, counters, events, orders, readings, sessions } from "./bench/samples.js";
import * as cases from "./generated/cases.js";
import * as speed from "./generated/speed.js";
import {
  digits,
  float,
  MUTANTS_PER_GROUP,
  mutate,
  mutateAll,
  pick,
  random,
  valueSeeds,
} from "./mutants.js";
import { entryOf, readCases, rewrite } from "./support.js";

/** Second copies of the modules, which only ever run `withoutCompiling`. */
const copy = (name: string) => import(`./generated/${name}.js?copy`);
const [exactCases, exactSpeed] = [await copy("cases"), await copy("speed")];

function withoutCompiling<T>(work: () => T): T {
  const { Function: original } = globalThis;
  globalThis.Function = class {
    constructor() {
      throw new EvalError();
    }
  } as never;
  try {
    return work();
  } finally {
    globalThis.Function = original;
  }
}

function outcome<T>(work: () => T): T | "refused" {
  try {
    return work();
  } catch (error) {
    if (error instanceof Invalid || error instanceof SyntaxError) return "refused";
    throw error;
  }
}

const SAMPLES = Object.entries({
  session_by_id: sessions.map(speed.Session.toJson),
  order_by_id: orders.map((order) =>
    speed.Order.toJson({ ...order, lines: order.lines.slice(0, 2) }),
  ),
  article_by_slug: Object.values(articles).flatMap((each) => each.map(speed.Article.toJson)),
  readings_of: readings.map(speed.Readings.toJson),
  counters_of: counters.map(speed.Counters.toJson),
  events: events.map(speed.Event.toJson),
}).map(([entry, texts]) => ({ entry, seeds: texts.map((text) => [Buffer.from(text)]) }));

const GROUPS = [
  ...valueSeeds().map(({ group, ...rest }) => ({
    ...group,
    ...rest,
    modules: [cases, exactCases],
  })),
  ...SAMPLES.map((group) => ({ ...group, isFlat: false, modules: [speed, exactSpeed] })),
];

test("the compiled readers agree with the exact one, and what is written reads back", (t) => {
  const shown = (result: Buffer[] | Invalid) =>
    result instanceof Invalid ? result.message : result.map((bytes) => bytes.toString("latin1"));
  let valid = 0;
  for (const { entry, seeds, isFlat, modules } of GROUPS) {
    const [fast, exact] = [entryOf(modules[0], entry), entryOf(modules[1], entry)];
    for (let count = 0; count < MUTANTS_PER_GROUP; count++) {
      const stored = mutateAll(pick(seeds), isFlat, seeds);
      const written = rewrite(fast, stored, isFlat);
      const expected = withoutCompiling(() => rewrite(exact, stored, isFlat));
      assert.deepEqual(shown(written), shown(expected), `${entry}: ${stored}`);
      if (written instanceof Invalid) continue;
      valid += 1;
      assert.deepEqual(
        shown(rewrite(fast, written, isFlat)),
        shown(written),
        `${entry}: ${stored}`,
      );
    }
  }
  t.diagnostic(`${GROUPS.length * MUTANTS_PER_GROUP} values, ${valid} valid`);
  assert.ok(valid > (GROUPS.length * MUTANTS_PER_GROUP) / 10);
});

test("the reader takes what JSON.parse takes, and gives the same values", (t) => {
  const Texts = $.schema<string[]>("Texts", () => $.list($.string()));
  const rounded = (_: string, value: unknown) =>
    typeof value === "bigint" ? Number(value) : value;
  let documents = 0;
  for (const { seeds } of GROUPS.filter(({ isFlat }) => !isFlat)) {
    for (let count = 0; count < MUTANTS_PER_GROUP; count++) {
      const [bytes = Buffer.of()] = mutateAll(pick(seeds), false, seeds);
      const text = bytes.toString();
      // These have rules of their own: a byte order mark, and a limit on depth.
      if (!isUtf8(bytes) || text.startsWith("\ufeff") || text.split(/[[{]/).length > 128) continue;
      documents += 1;
      const [own, theirs] = [
        outcome(() => [Json.parse(text).value()]),
        outcome(() => [JSON.parse(text)]),
      ];
      assert.equal(own === "refused", theirs === "refused", text);
      // A name with half of a character may become U+FFFD.
      if (!/\\ud[89a-f]/i.test(text))
        assert.equal(JSON.stringify(own, rounded), JSON.stringify(theirs), text);
      const quoted = `["${text.replaceAll('"', '\\"').replaceAll('\\\\"', '\\"')}"]`;
      const expected = outcome((): unknown[] => JSON.parse(quoted));
      if (expected !== "refused" && !expected.every((item) => typeof item === "string")) continue;
      assert.deepEqual(
        outcome(() => Texts.fromJson(quoted)),
        expected === "refused" ? expected : expected.map((item) => String(item).toWellFormed()),
      );
    }
  }
  t.diagnostic(`${documents} documents`);
});

test("a float is the one that JSON.parse gives, to the last bit", () => {
  const Floats = $.schema<number[]>("Floats", () => $.list($.float()));
  const decimal = () => `${pick(["", "-"])}${random(10 ** random(10))}.${digits(1 + random(12))}`;
  const tiny = () => `0.${"0".repeat(random(25))}${digits(1 + random(17))}`;
  const nearLimit = () =>
    `${2n ** 53n + BigInt(random(9) - 4)}`.replace(/^\d{3}/, pick(["$&", "$&."]));
  for (let count = 0; count < 20 * MUTANTS_PER_GROUP; count++) {
    const json = `[${pick([float, decimal, tiny, nearLimit])()}]`;
    assert.deepEqual(
      outcome(() => Floats.fromJson(json)),
      outcome(() => JSON.parse(json)),
      json,
    );
  }
});

test("an integer reads alike from its bytes and from its text", () => {
  for (const codec of [$.int(-5, 255), $.int(-9, -1), $.bigint("0", `${2n ** 64n}`), $.count]) {
    for (let count = 0; count < 5 * MUTANTS_PER_GROUP; count++) {
      const text = pick([digits(random(21)), `${2n ** 53n + BigInt(random(9) - 4)}`]);
      const bytes = random(2) === 0 ? Buffer.from(text) : mutate(Buffer.from(text));
      const expected = outcome(() => codec.decodeText(bytes.toString()));
      assert.equal(
        outcome(() => codec.decode(bytes)),
        expected,
        `${bytes}`,
      );
    }
  }
});

test("a key that is recognised is the one that its parts build", (t) => {
  const groups = readCases<{ key?: string }>("keys");
  let recognised = 0;
  for (const group of groups) {
    const seeds = group.cases.flatMap(({ key }) => key ?? []);
    for (let count = 0; count < MUTANTS_PER_GROUP; count++) {
      const text = mutate(Buffer.from(pick(seeds) ?? "")).toString();
      const found = cases.AnyKey.match(text);
      const entry = found && (entryOf(cases, found.entry) as Entry<Key<string, object>>);
      if (found === undefined || typeof entry !== "function") continue;
      recognised += 1;
      assert.deepEqual({ ...entry(found.params) }, { ...found });
      assert.equal(entry.all(found.params).match(text)?.key, text);
    }
  }
  t.diagnostic(`${groups.length * MUTANTS_PER_GROUP} keys, ${recognised} recognised`);
  assert.ok(recognised > 0);
});
