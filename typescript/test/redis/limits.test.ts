// Each limit of an operation: at the limit, and one past it.

import assert from "node:assert/strict";
import { it } from "node:test";
import * as $ from "keyplan-runtime/generated";
import * as k from "../generated/roles.js";
import { failsWith, open, range } from "./clients.js";
import { run, serverFor } from "./servers.js";

const id = "a";

it("counts `max_size` in bytes, in a write and in a read", async (t) => {
  const server = await serverFor(t);
  const db = open(t, server);
  const token = $.entry<k.TokenKey>($.StringKey, () => ({ ...k.token.spec, ttl: 60_000 }))({ id });
  for (const full of ["x".repeat(100), "é".repeat(50), `${"用".repeat(33)}x`, "😀".repeat(25)]) {
    await token.set(db, full);
    await assert.rejects(token.set(db, `${full}x`), /at most 100 bytes/);
    assert.equal(await token.get(db), full);
    await run(server, "APPEND", token.key, "x");
    await failsWith("InvalidValue", token.get(db));
  }
  for (const [length, isCached] of [
    [11, false],
    [10, true],
  ] as const) {
    await k.small({ id }).getOrLoad(db, () => "x".repeat(length));
    assert.equal(await k.small({ id }).exists(db), isCached);
  }
});

it("counts the names of a hash towards `max_size`", async (t) => {
  const server = await serverFor(t);
  const db = open(t, server);
  const spec = { ...k.storedProfile.spec, maxSize: "nameAdavisits7".length };
  const profile = $.entry<k.StoredProfileKey>($.RecordKey, () => spec)({ id });
  await profile.set(db, { name: "Ada", visits: 7 });
  await assert.rejects(profile.set(db, { name: "Adam", visits: 7 }), /at most 14 bytes/);
  assert.equal((await profile.get(db))?.name, "Ada");
  await run(server, "HSET", profile.key, "name", "Adam");
  await failsWith("InvalidValue", profile.get(db));
});

it("takes an operation id of 1 to 512 bytes", async (t) => {
  const db = open(t, await serverFor(t));
  const add = (own: string) => k.usage({ id }).add(db, 1n, { id: own });
  for (const own of ["x", "é".repeat(256)]) assert.equal((await add(own)).id, own);
  for (const own of ["", `${"é".repeat(256)}x`]) await assert.rejects(add(own), /1 to 512 bytes/);
});

it("appends an entry of 1 to 3,500 fields", async (t) => {
  const db = open(t, await serverFor(t));
  const spec = { ...k.capped.spec, codec: $.map($.bool) };
  const stream = $.entry<$.StreamKey<Map<string, boolean>>>($.StreamKey, () => spec)({ id });
  const event = (size: number) => new Map(range(size).map((n) => [`${n}`, true]));
  for (const size of [1, 3500]) await stream.append(db, event(size));
  for (const size of [0, 3501]) {
    await assert.rejects(stream.append(db, event(size)), /1 to 3500 fields/);
  }
  const stored = await stream.range(db, {}, 9);
  assert.deepEqual(
    stored.map(({ event }) => event),
    [event(1), event(3500)],
  );
});
