// Loads: never a stale value, few calls of the source, and no failure because of the cache.

import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { type Db, Invalid } from "keyplan-runtime";
import type { Server } from "keyplan-runtime/testing";
import * as k from "../generated/roles.js";
import { CLIENTS, failsWith, gate, NODE_REDIS, open, range } from "./clients.js";
import { Cluster, fill, run, serverFor, until } from "./servers.js";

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

  it("stores nothing after a delete, or after a set whose key was evicted", async (t) => {
    const server = await serverFor(t);
    const [db, other] = [open(t, server), open(t, server, NODE_REDIS)];
    const writes = [
      () => balance.delete(other),
      () => balance.set(other, 2n),
      () => balance.increment(other, 1),
      () => other.transaction((tx) => [balance.delete(tx)]),
    ];
    for (const write of writes) {
      const finish = await slowLoad(db);
      await write();
      await run(server, "DEL", balance.key);
      assert.equal(await finish(), 1n);
      assert.equal(await balance.get(db), undefined);
    }
    const finish = await slowLoad(db);
    await balance.delete(other);
    assert.equal(await balance.getOrLoad(db, () => 3n), 3n);
    await finish();
    assert.equal(await balance.get(db), 3n);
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

  it("that never ends delays the others only briefly", async (t) => {
    const db = open(t, await serverFor(t));
    await slowLoad(db);
    let loads = 0;
    const start = performance.now();
    const found = await Promise.all(
      range(50).map(() => balance.getOrLoad(db, () => BigInt(++loads))),
    );
    assert.deepEqual([new Set(found), loads], [new Set([1n]), 1]);
    assert.ok(performance.now() - start < 5000);
  });

  it("that fails gives its own error, and stores nothing", async (t) => {
    const db = open(t, await serverFor(t));
    const errors = range(5).map((n) => new Invalid(`error ${n}`));
    const loads = errors.map((error) =>
      balance.getOrLoad(db, () => Promise.reject(error)).catch((error) => error),
    );
    assert.ok((await Promise.all(loads)).every((error, n) => error === errors[n]));
    await assert.rejects(
      balance.getOrLoad(db, () => undefined as never),
      /^Invalid: balance: expected/,
    );
    assert.equal(await balance.exists(db), false);
  });

  it("replaces what is invalid, and returns what is too large", async (t) => {
    const server = await serverFor(t);
    const db = open(t, server);
    for (const corrupt of ["SET", "SADD"]) {
      await balance.delete(db);
      await run(server, corrupt, balance.key, "x");
      assert.deepEqual([await balance.getOrLoad(db, () => 4n), await balance.get(db)], [4n, 4n]);
    }
    assert.equal(await k.small({ id }).getOrLoad(db, () => "more than ten"), "more than ten");
    assert.equal(await k.small({ id }).exists(db), false);
    assert.match(db.log.join(), /too large to be cached/);
  });

  it("is kept as long as its loader and its entry say", async (t) => {
    const db = open(t, await serverFor(t));
    const lives = [50_000, Infinity, 0].map(async (ttl, n) => {
      const key = k.flexible({ id: `${n}` });
      assert.equal(await key.getOrLoadWithTtl(db, () => ({ value: 1, ttl })), 1);
      return Math.ceil(((await key.timeLeft(db)) ?? 0) / 10_000);
    });
    assert.deepEqual(await Promise.all(lives), [5, 360, 0]);
    const timed = k.flexible({ id }).withTtl(50_000);
    assert.deepEqual(await db.getOrLoadMany([timed], () => [[timed, 2]]), [2]);
    assert.equal(Math.ceil(Number(await timed.timeLeft(db)) / 10_000), 5);
    assert.equal(await k.maybe({ id }).getOrLoad(db, () => null), null);
    assert.equal(await k.maybe({ id }).getOrLoad(db, unreachable), null);
    assert.ok(Number(await k.maybe({ id }).timeLeft(db)) <= 30_000);
  });
});

it("stores many loaded values, but not those that a write overtakes", async (t) => {
  const server = await serverFor(t);
  const db = open(t, server);
  const key = (n: number) => k.balance({ id: `${n}` });
  const record = (n: number) => k.cachedProfile({ id: `${n}` });
  for (const isOneInvalid of [false, true]) {
    await run(server, "FLUSHALL");
    if (isOneInvalid) await run(server, "RPUSH", key(7).key, "x");
    const keys = range(300).map(key);
    const loaded = await db.getOrLoadMany(keys, async (missing) => {
      await key(0).delete(db);
      await key(299).set(db, -1n);
      return missing.map((key, n) => [key, BigInt(n)] as const);
    });
    assert.deepEqual(loaded, range(300).map(BigInt));
    assert.deepEqual(await db.getMany(keys), [undefined, ...loaded.slice(1, -1), -1n]);
    assert.ok(Number(await key(298).timeLeft(db)) > 0);
  }
  const [records, value] = [range(2).map(record), { name: "Ada", age: 1, visits: 0 }];
  await db.getOrLoadMany(records, (missing) => missing.map((key) => [key, value] as const));
  assert.deepEqual(await db.getMany(records), [value, value]);
});

describe("the source answers when Redis is", { concurrency: true }, () => {
  const faults: Record<string, (server: Server) => unknown> = {
    full: fill,
    "read-only": (server) => run(server, "REPLICAOF 127.0.0.1", server.port),
    "without its primary": async (server) => {
      await run(server, "CONFIG SET replica-serve-stale-data no");
      await run(server, "REPLICAOF 127.0.0.1", server.port);
    },
    "short of replicas": (server) => run(server, "CONFIG SET min-replicas-to-write 1"),
    busy: async (server) => {
      await run(server, "CONFIG SET busy-reply-threshold 1");
      run(server, "EVAL", "while true do end", 0).catch(() => {});
      await until("it is busy", () =>
        run(server, "PING").then(
          () => false,
          () => true,
        ),
      );
    },
    down: (server) => server.kill(),
    frozen: (server) => server.freeze(),
  };
  for (const [name, cause] of Object.entries(faults)) {
    it(`${name}, before or after the load`, async (t) => {
      const server = await serverFor(t);
      const dbs = CLIENTS.map((kind) => open(t, server, kind, { timeout: 2000 }));
      const finishes = await Promise.all(
        dbs.map((db, n) => slowLoad(db, k.balance({ id: `${n}` }))),
      );
      await cause(server);
      const start = performance.now();
      await Promise.all(
        dbs.map(async (db, n) => {
          assert.equal(await finishes[n]?.(), 1n);
          for (const _ of range(20)) assert.equal(await balance.getOrLoad(db, () => 2n), 2n);
          assert.deepEqual(await db.getOrLoadMany([balance], () => [[balance, 3n]]), [3n]);
          assert.ok(db.log.length > 0 && db.log.length <= 4, db.log.join("\n"));
        }),
      );
      assert.ok(performance.now() - start < 8000);
    });
  }
});

it("shares one load while Redis is down, until this process writes", async (t) => {
  const server = await serverFor(t);
  const db = open(t, server);
  await server.kill();
  const finish = await slowLoad(db);
  const shared = balance.getOrLoad(db, unreachable);
  await sleep(200);
  await failsWith("Connection", balance.delete(db));
  assert.equal(await balance.getOrLoad(db, () => 2n), 2n);
  assert.deepEqual([await finish(), await shared], [1n, 1n]);
});

it("fails a load that the ACL forbids, and refuses a record on a full server", async (t) => {
  const server = await serverFor(t);
  await run(server, "ACL SETUSER reader on >hush %R~* +@all");
  const reader = open(t, server, undefined, { username: "reader", password: "hush" });
  assert.equal(
    (
      await failsWith(
        "Server",
        balance.getOrLoad(reader, () => 1n),
      )
    ).code,
    "NOPERM",
  );
  const [db, profile] = [open(t, server), k.cachedProfile({ id })];
  await profile.set(db, { name: "Ada", age: 1, visits: 1 });
  await fill(server);
  const refused = await failsWith("Server", profile.set(db, { name: "Bo", age: 1, visits: 1 }));
  assert.deepEqual([refused.code, await profile.delete(db)], ["OOM", true]);
});

it("loads many keys once each and none stale, also while a slot migrates", async (t) => {
  const cluster = await Cluster.start();
  t.after(() => cluster.stop());
  for (const db of [open(t, await serverFor(t)), open(t, cluster, NODE_REDIS)]) {
    const key = (n: number) => k.balance({ id: `${n}` });
    const asked: string[] = [];
    await key(0).set(db, 100n);
    const load = async (missing: k.BalanceKey[]) => {
      asked.push(...missing.map(({ params }) => params.id));
      await Promise.all([sleep(100), missing.length > 2 && key(2).delete(db)]);
      const found = [...missing.filter(({ params }) => params.id !== "3"), key(99)];
      return found.map((key) => [key, BigInt(key.params.id)] as const);
    };
    const first = db.getOrLoadMany([0, 1, 2, 3, 4, 1].map(key), load);
    await until("the first call loads", () => asked.length > 0);
    const second = db.getOrLoadMany([5, 4].map(key), load);
    assert.deepEqual(
      [await first, await second],
      [
        [100n, 1n, 2n, undefined, 4n, 1n],
        [5n, 4n],
      ],
    );
    assert.deepEqual(asked, ["1", "2", "3", "4", "5"]);
    assert.deepEqual(await db.getMany([1, 2, 3, 99].map(key)), [
      1n,
      undefined,
      undefined,
      undefined,
    ]);
  }

  const db = open(t, cluster, undefined, { timeout: 1000 });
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
