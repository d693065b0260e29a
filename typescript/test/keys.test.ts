import assert from "node:assert/strict";
import { test } from "node:test";
import { Invalid } from "keyplan-runtime";
import * as $ from "keyplan-runtime/generated";
import * as cases from "./generated/cases.js";
import * as app from "./generated/example.js";
import * as prefixed from "./generated/prefixed.js";
import * as roles from "./generated/roles.js";
import { seeded } from "./support.js";

test("a key is built from checked parts, and parses back to them", () => {
  const userId = app.UserId.parse("u_42");
  assert.equal(app.userFlux({ userId }).key, "user:u_42:flux");
  assert.equal(`${app.billingEvents()}`, "billing-events");
  assert.deepEqual(app.productById.parse("product:7").params, { id: 7n });
  assert.equal(app.AnyChannel.parse("chat:u_42:broadcast").entry, "chat_broadcast");
  assert.throws(() => app.AnyKey.parse("chat:u_42:broadcast"), Invalid);
  assert.throws(() => app.productById.parse("product:07"), /the form `product:\{id\}`/);
});

test("nothing but a valid part reaches a key", () => {
  for (const userId of [undefined, null, "", 42, {}, ["u"], "a:b", "\ud800", Object("u")]) {
    assert.throws(() => app.userFlux({ userId } as never), {
      subject: "user_flux",
      path: "userId",
    });
  }
  for (const params of [undefined, null, "u_42"]) {
    assert.throws(() => app.userFlux(params as never), Invalid);
  }
  for (const id of ["7", 1.5, 2 ** 53, -1n, Number.NaN]) {
    assert.throws(() => app.productById({ id } as never), { path: "id" });
  }
  assert.throws(() => app.upstreamVoices({ model: "a\udc01" }), /half of a surrogate pair/);
  assert.throws(() => app.config({ name: "TTS_CHARS_PER_FLUX" }), /belong to `chars_per_flux`/);
  assert.equal(app.AnyKey.match(undefined as never), undefined);
});

test("a key keeps its own copy of its parts, in their one spelling", () => {
  const params = {
    id: "0B8F6C1E-5D2A-4C7B-9E3F-1A2B3C4D5E6F",
    level: "low",
    day: "2030-01-31",
  } as const;
  const key = cases.dated(params);
  assert.deepEqual(key.params, { ...params, id: params.id.toLowerCase() });
  assert.deepEqual(cases.dated.parse(key.key).params, key.params);
});

test("the prefix's parts are passed with the entry's own", () => {
  const prefix: prefixed.Prefix = { env: "prod", tenant: "t" };
  assert.equal(prefixed.setting({ ...prefix, name: "a" }).key, "prod:t:setting:a");
  assert.equal(prefixed.shared({ name: "a" }).key, "shared:a");
  assert.equal(prefixed.foreign.parse("bull:a:b").params.rest, "a:b");
});

test("a selection fixes any parts, and its glob holds them as text", () => {
  const own = roles.document.all({ tenant: "a*" });
  assert.equal(own.glob, "doc:a\\*:*");
  assert.equal(own.match("doc:a*:x:y")?.params.name, "x:y");
  assert.equal(own.match("doc:ab:x"), undefined);
  assert.equal(roles.document.all({ name: "a b" }).glob, "doc:*:a?b");
  // An id that happens to be missing must not select everybody's keys.
  assert.throws(() => roles.document.all({ tenant: undefined } as never), { path: "tenant" });
  assert.throws(() => roles.document.all({ tenantId: "a" } as never), Invalid);
  for (const parts of [
    7,
    7n,
    true,
    "",
    null,
    [],
    new Map([["tenant", "a"]]),
    Promise.resolve({}),
  ]) {
    assert.throws(() => roles.document.all(parts as never), Invalid);
  }
});

test("an ambiguous pattern with a repeat is not split in every way", { timeout: 10_000 }, () => {
  assert.equal(cases.dashed.match(`g:a${"-".repeat(100)}!`), undefined);
  assert.equal(cases.dashed.match(`g:a-${"b-".repeat(100)}a!b!`), undefined);
  assert.equal(cases.dashed.parse(`g:a${"-".repeat(400)}a!`).params.g, "-");
});

test("any pattern splits a key as a greedy regular expression does", () => {
  const random = seeded(5);
  const text = (bound: number) =>
    Array.from({ length: random(bound) }, () => "a-"[random(2)]).join("");
  const part = $.string({ minLen: 1 });
  for (let round = 0; round < 1000; round++) {
    const names = Array.from({ length: 1 + random(6) }, () => `p${random(4)}`);
    const params = names.map((name) => [name, part, text(2)] as const);
    const groups = params.map(([name, , after], index) =>
      names.indexOf(name) < index ? `\\k<${name}>${after}` : `(?<${name}>.+)${after}`,
    );
    const expected = new RegExp(`^${groups.join("")}$`);
    const pattern = $.pattern("", ...params);
    for (const key of Array.from({ length: 10 }, () => text(16))) {
      const found = expected.exec(key)?.groups;
      assert.deepEqual(pattern.match(key), found && { ...found }, `${pattern} and ${key}`);
    }
  }
});

test("a long key is classified quickly", { timeout: 10_000 }, () => {
  for (const start of ["q:{", "path:", "c:", "d:", "s:"]) {
    assert.equal(cases.AnyKey.match(start + "}:a-".repeat(250_000)), undefined);
  }
});
