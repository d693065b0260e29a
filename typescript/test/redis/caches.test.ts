// What is particular to TypeScript in loads, and what takes a migrating slot. The scenarios have the rest.

import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { type Db, Invalid } from "keyplan-runtime";
import * as k from "../generated/roles.js";
import * as scoped from "../generated/scoped.js";
import { failsWith, gate, open, range, runProgram } from "./clients.js";
import { Cluster, run, serverFor, until } from "./servers.js";

const id = "a";
const balance = k.balance({ id });
const unreachable = () => assert.fail("the source was read");

/** Starts a load of 1, and returns the function that lets it end. */
async function slowLoad(db: Db, key = balance): Promise<() => Promise<bigint>> {
  const [started, value] = [gate(), gate<bigint>()];
  const load = key.getOrLoad(db, () => {
    started.open();
    return value;
  });
  await started;
  return () => {
    value.open(1n);
    return load;
  };
}

describe("a load", { concurrency: true }, () => {
  it("is shared by the callers of one server, and each gets a value of its own", async (t) => {
    const [db, other] = [open(t, await serverFor(t)), open(t, await serverFor(t))];
    let loads = 0;
    const load = (name: string) => () => sleep(100, { name, age: 1, visits: ++loads * 0 });
    const profile = k.cachedProfile({ id });
    const elsewhere = profile.getOrLoad(other, load("Bo"));
    const found = await Promise.all(range(50).map(() => profile.getOrLoad(db, load("Ada"))));
    assert.deepEqual(found, Array(50).fill({ name: "Ada", age: 1, visits: 0 }));
    assert.deepEqual([new Set(found).size, (await elsewhere).name, loads], [50, "Bo", 2]);
    assert.deepEqual(await profile.getOrLoad(db, unreachable), found[0]);
  });

  it("that is slow does not fail a hot key whose callers time out", async (t) => {
    const db = open(t, await serverFor(t));
    let loads = 0;
    const requests = range(100).map(async (n) => {
      await sleep(20 * n);
      const signal = AbortSignal.timeout(1000);
      return balance.getOrLoad(db, () => sleep(++loads === 1 ? 1500 : 200, 1n, { signal }));
    });
    const failures = (await Promise.allSettled(requests)).filter(
      ({ status }) => status === "rejected",
    );
    assert.ok(failures.length <= 2 && loads <= 5, `${failures.length} failures, ${loads} loads`);
  });

  it("whose loader asks for its own key is warned of", async (t) => {
    const db = open(t, await serverFor(t));
    assert.equal(await balance.getOrLoad(db, () => balance.getOrLoad(db, () => 1n)), 1n);
    assert.match(db.log.join(), /asks for its own key/);
  });

  it("that fails gives its own error, and stores nothing", async (t) => {
    const db = open(t, await serverFor(t));
    const error = new Invalid("the loader's own");
    assert.equal(
      await balance.getOrLoad(db, () => Promise.reject(error)).catch((own) => own),
      error,
    );
    await assert.rejects(
      balance.getOrLoad(db, () => "one" as never),
      /^Invalid: balance: expected/,
    );
    assert.equal(await balance.exists(db), false);
  });
});

describe("a loader that returns `undefined`", () => {
  it("stores nothing, and its result has that type", async (t) => {
    const db = open(t, await serverFor(t));
    const found: bigint | undefined = await balance.getOrLoad(db, () => undefined);
    const timed = await balance.getOrLoadWithTtl(db, async () => undefined);
    assert.deepEqual([found, timed, await balance.exists(db)], [undefined, undefined, false]);
    assert.equal(db.stats().balance?.unstoredLoads, 2);
    await assert.rejects(
      balance.getOrLoadWithTtl(db, () => 1n as never),
      /value, ttl/,
    );
  });

  it("is no answer for a caller whose own loader has a value", async (t) => {
    const db = open(t, await serverFor(t));
    const loads = [balance.getOrLoad(db, () => sleep(10)), balance.getOrLoad(db, () => 1n)];
    assert.deepEqual(await Promise.all(loads), [undefined, 1n]);
  });

  it("does not put the callers of a missing key in a queue", async (t) => {
    const db = open(t, await serverFor(t));
    const allRunning = gate<undefined>();
    let loads = 0;
    const load = () => {
      if (++loads === 50) allRunning.open(undefined);
      return loads <= 2 ? undefined : allRunning;
    };
    await Promise.all(range(50).map(() => balance.getOrLoad(db, load)));
    assert.deepEqual(db.log, []);
  });
});

it("refreshes a stale value in the background, which `close` waits for", async (t) => {
  const server = await serverFor(t);
  const db = open(t, server);
  const [rates, failing] = [k.rates({ id }), k.rates({ id: "b" })];
  await run(server, "SET rates:a 1 PX 86400000");
  await run(server, "SET rates:b 1 PX 86400000");
  const value = gate<number>();
  assert.equal(await rates.getOrLoad(db, () => value), 1);
  assert.equal(await failing.getOrLoad(db, () => Promise.reject(new Error("secret"))), 1);
  const closed = db.close();
  await run(server, "PING");
  value.open(2);
  await closed;
  assert.deepEqual(await run(server, "MGET rates:a rates:b"), ["2", "1"]);
  assert.deepEqual(db.log, ["keyplan: a stale value is served: rates: the loader has failed"]);
});

it("keeps the order of the operations on a key while that enters its scopes", async (t) => {
  const db = open(t, await serverFor(t));
  const account = k.account({ tenant: "t", id });
  const results = await Promise.all([
    account.set(db, 1),
    account.get(db),
    account.increment(db, 1),
    db.getMany([account]),
    account.getOrLoad(db, unreachable),
    db.transaction((tx) => [account.increment(tx, 1)]),
    account.delete(db),
    account.exists(db),
  ]);
  assert.deepEqual(results, [undefined, 1, 2, [2], 2, [3], true, false]);
});

it("finds a key's scopes under a prefix, by the names of their parameters", async (t) => {
  const db = open(t, await serverFor(t));
  const parts = { env: "dev", tenant: "a", user: scoped.UserId.parse(7), team: "x:y", topic: "z" };
  const [notes, others] = [scoped.notes(parts), scoped.notes({ ...parts, tenant: "b" })];
  for (const scope of [scoped.ofUser(parts), scoped.ofTopic(parts)]) {
    await Promise.all([notes.set(db, "old"), others.set(db, "kept")]);
    await scope.invalidate(db);
    assert.deepEqual(await db.getMany([notes, others]), [undefined, "kept"]);
  }
});

it("reads a value in several zstd frames, and says which Node has zstd", async (t) => {
  const server = await serverFor(t);
  const page = k.page({ id });
  const frame = Buffer.from("28b52ffd2003190000616263", "hex");
  await run(server, "SET", page.key, Buffer.concat([frame, frame]));
  assert.equal(await page.get(open(t, server)), "abcabc");
  const printed = await runProgram(`
    import zlib from "node:zlib";
    delete zlib.zstdCompressSync;
    const { connect } = await import("keyplan-runtime");
    const { page } = await import("../generated/roles.js");
    await page({ id: "a" }).set(connect("${server.url}"), "short").catch((error) => console.log(error.message));`);
  assert.match(printed, /^page: zstd needs Node 22.15 or later/);
});

it("turns to the source while a script keeps Redis busy", async (t) => {
  const server = await serverFor(t, "--busy-reply-threshold", "1");
  const db = open(t, server);
  const finish = await slowLoad(db);
  run(server, "EVAL", "while true do end", 0).catch(() => {});
  await until("it is busy", async () => (await run(server, "PING").catch(String)) !== "PONG");
  assert.deepEqual([await finish(), await balance.getOrLoad(db, () => 2n)], [1n, 2n]);
});

it("writes, loads and transacts while a slot migrates", async (t) => {
  const cluster = await Cluster.start();
  t.after(() => cluster.stop());
  const db = open(t, cluster, { timeout: 1000 });
  const [usage, cart] = [k.usage({ id }), k.cart({ id: "c", part: "a" })];
  await balance.set(db, 1n);
  const migration = await cluster.beginMigration(balance.key);
  await balance.set(db, 2n);
  assert.deepEqual([await balance.increment(db, 1), await balance.delete(db)], [3n, true]);
  assert.equal(await balance.getOrLoad(db, () => 4n), 4n);
  await balance.set(db, 5n);
  assert.equal(await balance.get(db), 5n);
  await migration.finish();
  assert.equal(await balance.get(db), 5n);

  await run(cluster, "SET", usage.key, "1");
  const stalled = await cluster.beginMigration(usage.key);
  const refused = await failsWith("Connection", usage.add(db, 1n));
  assert.deepEqual([refused.code, refused.isOutcomeUnknown], ["TRYAGAIN", false]);
  await stalled.finish();
  assert.equal((await usage.add(db, 1n)).total, 2n);

  await cart.set(db, 1);
  const moving = await cluster.beginMigration(cart.key);
  await moving.move(cart.key);
  assert.deepEqual(await db.transaction((tx) => [cart.increment(tx, 1), cart.get(tx)]), [2, 2]);
  await moving.finish();
  assert.deepEqual(await db.transaction((tx) => [cart.increment(tx, 1)]), [3]);
});
