// What a registry needs to describe an application that was not written for keyplan.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { Invalid } from "keyplan-runtime";
import * as app from "./generated/legacy.js";

test("an `int` is a number, as far as that is exact", () => {
  const login = (user: string) => app.Login.fromJson(`{"user":${user}}`).user satisfies number;
  assert.equal(login("-9007199254740991"), Number.MIN_SAFE_INTEGER);
  assert.throws(() => login("9007199254740992"), { path: "user" });
  assert.equal(app.order({ id: 7 }).key, "order:7");
});

test("sensitive parameters and values stay out of the console", () => {
  const token = app.Token.parse("secret");
  const key = app.login({ org: "acme", token });
  assert.equal(key.key, "login:acme:secret");
  assert.match(inspect(key), /org: 'acme', token: '<hidden>'/);
  for (const shown of [
    key,
    { ...key },
    { ...key.params },
    app.AnyKey.parse(key.key),
    app.login.all({ token }),
    app.card({ number: "secret" }),
    app.CardValue.parse({ holder: "secret" }),
    app.Login.parse({ user: 1, refresh: "secret" }),
  ]) {
    assert.doesNotMatch(inspect(shown), /secret/);
  }
});

test("an ambiguous key is built and recognised, but not split or listed", () => {
  const { key, params } = app.lead({ externalId: "a", event: "b:c" });
  assert.equal(params.event, "b:c");
  const found = app.AnyKey.parse(key);
  assert(found.entry === "lead");
  // @ts-expect-error Its parameters cannot be told.
  assert.deepEqual(found.params, {});
  // @ts-expect-error It cannot be listed.
  assert.throws(() => app.lead.all(), Invalid);
});
