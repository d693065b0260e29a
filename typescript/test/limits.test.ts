// Each limit that needs no server: at the limit, and one past it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Redis } from "ioredis";
import { Json } from "keyplan-runtime";
import * as $ from "keyplan-runtime/generated";
import { connect } from "keyplan-runtime/ioredis";
import { GAP, Inbox } from "../dist/pubsub/inbox.js";
import { Open } from "./generated/cases.js";
import * as roles from "./generated/roles.js";
import { Tree } from "./generated/shapes.js";
import { Session } from "./generated/speed.js";

const arrays = (depth: number) => "[".repeat(depth) + "]".repeat(depth);

test("JSON nests 128 deep, whoever reads or writes it", () => {
  const tree = (depth: number) =>
    `${'{"left":'.repeat(depth - 2)}{"children":[]}${',"children":[]}'.repeat(depth - 2)}`;
  const session = '"userId":"u","deviceId":1,"role":"guest","expiresAt":1,"verified":true';
  const uses: Record<string, (depth: number) => unknown> = {
    "a record is read": (depth) => Tree.fromJson(tree(depth)),
    "a record is written": (depth) => Tree.toJson(JSON.parse(tree(depth))),
    "json is read": (depth) => Json.parse(arrays(depth)),
    "json is made": (depth) => Json.from(JSON.parse(arrays(depth))),
    "json is embedded": (depth) => Json.from([Json.parse(arrays(depth - 1))]),
    "a field is kept": (depth) => Open.parse(Open.fromJson(`{"id":1,"x":${arrays(depth - 1)}}`)),
    "a field is skipped": (depth) =>
      Session.fromJson(`{${session},"locale":"en","x":${arrays(depth - 1)}}`),
  };
  for (const [name, use] of Object.entries(uses)) {
    assert.doesNotThrow(() => use(128), name);
    assert.throws(() => use(129), /at most 128 deep/, name);
  }
});

test("a segment of a key has 512 characters, however many units they take", () => {
  for (const character of ["a", "é", "😀"]) {
    const { key } = roles.balance({ id: character.repeat(512) });
    assert.equal(roles.balance.parse(key).key, key);
    assert.throws(() => roles.balance({ id: character.repeat(513) }), /1 to 512 characters/);
    assert.equal(roles.balance.match(key + character), undefined);
  }
});

test("a `timeout` is a number that a timer can hold", () => {
  const redis = new Redis({ lazyConnect: true });
  for (const timeout of [1, 2 ** 31 - 1]) assert.ok(connect(redis, { timeout }));
  for (const timeout of [0, 2 ** 31, Number.NaN, "2000"]) {
    assert.throws(() => connect(redis, { timeout } as never), /from 1 to 2147483647 milliseconds/);
  }
});

test("a subscriber's queue holds `maxQueuedBytes`, and always one message", () => {
  const queued = (maxBytes: number, ...lengths: number[]) => {
    const inbox = new Inbox<number>(maxBytes);
    for (const length of lengths) inbox.push(length, length);
    return lengths.map(() => inbox.take());
  };
  // Each message counts as 256 bytes more than its length.
  assert.deepEqual(queued(1000, 400, 88), [400, 88]);
  assert.deepEqual(queued(1000, 400, 89), [400, GAP]);
  assert.deepEqual(queued(1000, 5000, 0), [5000, GAP]);
});

test("a record reads and writes alike on both sides of the size that is compiled", () => {
  for (const count of [100, 101]) {
    const names = Array.from({ length: count }, (_, index) => `f${index}`);
    const Wide = $.schema("Wide", () => $.record(names.map((name) => [name, $.bool])));
    const value = Object.fromEntries(names.map((name, index) => [name, index % 3 === 0]));
    assert.deepEqual(Wide.fromJson(JSON.stringify(value)), value);
    assert.equal(Wide.toJson(value), JSON.stringify(value));
    assert.throws(() => Wide.parse({ ...value, f99: 1 }), { path: "f99" });
  }
});
