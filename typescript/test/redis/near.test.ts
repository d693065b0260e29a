// The near cache. The scenarios have what all languages share.

import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, it, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { Invalid, type NearCache, type NearOptions } from "keyplan-runtime";
import { connect } from "keyplan-runtime/ioredis";
import * as prefixed from "../generated/prefixed.js";
import * as k from "../generated/roles.js";
import { ROOT } from "../support.js";
import { failsWith, open, range, runProgram } from "./clients.js";
import { proxyFor } from "./proxy.js";
import { relayFor } from "./scenarios/relay.js";
import {
  calls,
  clusterFor,
  freePort,
  grant,
  run,
  sentinelFor,
  serverFor,
  type Target,
  until,
} from "./servers.js";

const balance = k.balance({ id: "a" });
const unreachable = () => assert.fail("the source was read");
/** No heartbeat comes to the rescue, and a busy machine causes no doubt. */
const PATIENT = { heartbeat: 600_000 };

async function start(t: TestContext, target: Target, options: NearOptions = PATIENT) {
  const db = open(t, target);
  return { db, cache: await k.pushCache.connect(db, options) };
}

/** Reads a key until that is served from memory. */
async function hold<K>(cache: NearCache<K>, key: K): Promise<unknown> {
  let value: unknown;
  await until("the key is held", async () => {
    const { hits } = cache.stats();
    value = await cache.get(key);
    return cache.stats().hits > hits;
  });
  return value;
}

for (const mode of ["broadcast", "keys"] as const) {
  const options = { ...PATIENT, mode };

  describe(`in the mode ${mode}`, () => {
    it("holds strings, hashes and missing keys until they change", async (t) => {
      const server = await serverFor(t);
      const { cache } = await start(t, server, options);
      const [profile, scores] = [k.cachedProfile({ id: "a" }), k.scores({ id: "a" })];
      const keys = [balance, profile, scores, k.setting({ id: "a" })];
      const held = () => Promise.all(keys.map((key) => hold(cache, key)));
      assert.deepEqual(await held(), [undefined, undefined, undefined, 5]);
      await run(server, "MSET balance:a 1 setting:a 2");
      await run(server, "HSET cached-profile:a name Ada");
      await run(server, "HSET scores:a x 3");
      await cache.sync();
      assert.deepEqual(await held(), [1n, { name: "Ada", visits: 7 }, new Map([["x", 3]]), 2]);
      assert.equal(cache.stats().relevantInvalidations, 4);
      await run(server, "FLUSHALL");
      await cache.sync();
      assert.deepEqual([cache.stats().entries, await cache.get(balance)], [0, undefined]);
    });

    it("never serves what a write through its `Db` has replaced", async (t) => {
      const proxy = await proxyFor(t, await serverFor(t));
      const { db, cache } = await start(t, proxy, options);
      const account = k.account({ tenant: "t", id: "a" });
      const profile = k.cachedProfile({ id: "a" });
      await profile.set(db, { name: "Ada", visits: 1 });
      await account.set(db, 1);
      const writes = [
        [balance, () => balance.set(db, 1n), 1n],
        [balance, () => balance.increment(db, 1), 2n],
        [balance, () => db.transaction((tx) => [balance.set(tx, 3n)]), 3n],
        [balance, () => balance.delete(db), undefined],
        [balance, () => cache.getOrLoad(balance, () => 4n), 4n],
        [profile, () => profile.setField(db, "visits", 2), { name: "Ada", visits: 2 }],
        [account, () => k.tenantData({ tenant: "t" }).invalidate(db), undefined],
      ] as const;
      for (const [key, write, expected] of writes) {
        await hold(cache, key);
        // The tracking connection was opened first, and its pushes come only after the read.
        const resume = proxy.holdReplies(0);
        await write();
        const read = cache.get(key);
        resume();
        assert.deepEqual(await read, expected);
      }
    });

    it("shares one read, and never holds a reply that its invalidation follows", async (t) => {
      const server = await serverFor(t);
      const proxy = await proxyFor(t, server);
      const { cache } = await start(t, proxy, options);
      await run(server, "SET balance:a 1");
      await cache.sync();
      const resume = proxy.holdReplies(0);
      const reads = Promise.all(range(50).map(() => cache.get(balance)));
      await until("the key is read", async () => (await calls(server, "pttl")) === 1);
      await run(server, "SET balance:a 2");
      await until("the push has come", () => proxy.heldReplies().includes("invalidate"));
      resume();
      assert.deepEqual([await reads, await calls(server, "get")], [Array(50).fill(1n), 1]);
      assert.equal(await cache.get(balance), 2n);
    });

    it("ends a copy when its key is due, though Redis has not noticed", async (t) => {
      const server = await serverFor(t, "--enable-debug-command", "yes");
      const { cache } = await start(t, server, options);
      await run(server, "DEBUG SET-ACTIVE-EXPIRE 0");
      await run(server, "SET balance:a 1 PX 300");
      await cache.sync();
      await cache.get(balance);
      await sleep(310);
      assert.equal(await cache.get(balance), undefined);
    });

    it("tracks every primary of a cluster, and sees a key that appears while its slot moves", async (t) => {
      const cluster = await clusterFor(t);
      const { cache } = await start(t, cluster, options);
      const other = open(t, cluster);
      const keys = range(20).map((n) => k.account({ tenant: "t", id: `${n}` }));
      const held = () => Promise.all(keys.map((key) => hold(cache, key)));
      for (const value of [1, 2]) {
        await Promise.all(keys.map((key) => key.set(other, value)));
        await cache.sync();
        assert.deepEqual(await held(), Array(20).fill(value));
      }
      await k.tenantData({ tenant: "t" }).invalidate(other);
      await cache.sync();
      assert.deepEqual(
        await Promise.all(keys.map((key) => cache.get(key))),
        Array(20).fill(undefined),
      );

      assert.equal(await hold(cache, balance), undefined);
      const migration = await cluster.beginMigration(balance.key);
      await balance.set(other, 1n);
      await cache.sync();
      assert.equal(await cache.get(balance), 1n);
      await migration.finish();
      await cache.sync();
      assert.equal(await hold(cache, balance), 1n);
      await balance.set(other, 2n);
      await cache.sync();
      assert.equal(await cache.get(balance), 2n);
    });
  });
}

it("gives each caller a value of its own, and holds no invalid one", async (t) => {
  const server = await serverFor(t);
  const { db, cache } = await start(t, server);
  const note = k.cachedNote({ id: "a" });
  await note.set(db, { text: "a", tags: [] });
  await hold(cache, note);
  (await cache.get(note))?.tags.push("changed");
  assert.deepEqual(await cache.getOrLoad(note, unreachable), { text: "a", tags: [] });

  await run(server, "MSET note:a old-format setting:a old-format");
  await cache.sync();
  assert.equal(await cache.get(note), undefined);
  await failsWith("InvalidValue", cache.get(k.setting({ id: "a" })));
  assert.equal(cache.stats().entries, 0);
  await assert.rejects(cache.get(k.small({ id: "a" }) as never), Invalid);
});

it("takes many keys from memory, then from Redis, and then from one load", async (t) => {
  const server = await serverFor(t);
  const { db, cache } = await start(t, server);
  const keys = range(4).map((n) => k.balance({ id: `${n}` }));
  await run(server, "MSET balance:0 0 balance:1 1");
  await cache.sync();
  await cache.get(k.balance({ id: "0" }));
  const values = await cache.getOrLoadMany(keys, (missing) => {
    assert.deepEqual(missing, keys.slice(2));
    return missing.slice(0, 1).map((key) => [key, 2n]);
  });
  assert.deepEqual([values, cache.stats().hits], [[0n, 1n, 2n, undefined], 1]);
  assert.deepEqual([db.stats().balance?.hits, db.stats().balance?.misses], [3, 2]);
});

it("stays within `max_size`, and keeps what is read often", async (t) => {
  const { db, cache } = await start(t, await serverFor(t));
  const note = (id: string) => k.cachedNote({ id });
  await balance.set(db, 1n);
  await hold(cache, balance);
  for (const n of range(20)) {
    await note(`${n}`).set(db, { text: "x".repeat(1 << 20), tags: [] });
    await cache.get(note(`${n}`));
    const { hits } = cache.stats();
    await cache.get(balance);
    assert.equal(cache.stats().hits, hits + 1);
  }
  assert.ok(cache.stats().bytes <= 8 << 20 && cache.stats().entries === 8);
  await note("large").set(db, { text: "x".repeat(4 << 20), tags: [] });
  assert.equal((await cache.get(note("large")))?.text.length, 4 << 20);
  assert.match(db.log.join(), /more than half/);
});

it("follows `max_age`, `write_through` and the mode `off`", async (t) => {
  const server = await serverFor(t);
  const db = open(t, server);
  const hasty = await k.hastyCache.connect(db, PATIENT);
  await hold(hasty, balance);
  await sleep(210);
  const { hits } = hasty.stats();
  await hasty.get(balance);
  assert.equal(hasty.stats().hits, hits);
  await assert.rejects(k.hastyCache.connect(db, { mode: "broadcast" }), /derives the prefixes/);

  const through = await k.throughCache.connect(db, PATIENT);
  await through.set(balance, 1n);
  await through.sync();
  assert.deepEqual([await through.get(balance), through.stats().hits], [1n, 1]);

  const off = await k.pushCache.connect(db, { mode: "off" });
  assert.deepEqual([await off.get(balance), await off.get(balance)], [1n, 1n]);
  assert.deepEqual([off.stats().hits, off.stats().isTracking], [0, false]);
});

it("tracks only its own prefix, under the generated ACL", async (t) => {
  const server = await serverFor(t);
  const registry = join(ROOT, "conformance/registries/prefixed.yaml");
  await grant(server, registry, "web", "--param", "env=dev", "--param", "tenant=a");
  await run(server, "ACL SETUSER web ~dev:b:*");
  const db = open(t, server, { username: "web", password: "hush" });
  const prefix = { env: "dev", tenant: "a" } as const;
  const cache = await prefixed.webCache.connect(db, { ...PATIENT, prefix });
  const [own, foreign] = ["a", "b"].map((tenant) =>
    prefixed.setting({ ...prefix, tenant, name: "n" }),
  );
  assert.ok(own && foreign);
  await hold(cache, own);
  await cache.get(foreign);
  await run(server, "MSET", own.key, "1", foreign.key, "2");
  await cache.sync();
  assert.deepEqual([await cache.get(own), await cache.get(foreign)], ["1", "2"]);
  assert.deepEqual([cache.stats().invalidations, cache.stats().entries], [1, 1]);
  assert.deepEqual(await run(server, "ACL LOG"), []);

  await run(server, "ACL SETUSER web -client|tracking");
  const denial = await failsWith("Server", prefixed.webCache.connect(db, { prefix }));
  assert.equal(denial.code, "NOPERM");
});

it("serves nothing once a connection has been silent for three heartbeats", async (t) => {
  const server = await serverFor(t);
  const relay = await relayFor(t, server);
  const { cache } = await start(t, relay, { heartbeat: 100 });
  await hold(cache, balance);
  relay.faults.stall?.();
  // No timer can run meanwhile, so the hit itself has to notice.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 301);
  const read = cache.getOrLoad(balance, () => 1n);
  assert.equal(cache.stats().isTracking, false);
  assert.equal(await read, 1n);
  await run(server, "SET balance:a 2");
  relay.faults.resume?.();
  assert.equal(await hold(cache, balance), 2n);
});

it("starts while Redis is down, and does not trust a replica", async (t) => {
  const server = await serverFor(t);
  await server.kill();
  const { cache } = await start(t, server, { heartbeat: 200 });
  assert.equal(await cache.getOrLoad(balance, () => 1n), 1n);
  await server.restart();
  await hold(cache, balance);
  await run(server, "REPLICAOF 127.0.0.1", await freePort());
  await cache.sync();
  assert.deepEqual([cache.stats().isTracking, cache.stats().entries], [false, 0]);
});

it("follows a failover of Sentinel", async (t) => {
  const sentinel = await sentinelFor(t);
  const { cache } = await start(t, sentinel);
  await hold(cache, balance);
  await sentinel.failOver();
  await run(sentinel.replica, "SET balance:a 1");
  await until("it has the new value", async () => (await hold(cache, balance)) === 1n);
});

it("follows a client of ioredis to another database", async (t) => {
  const redis = new Redis((await serverFor(t)).url).on("error", () => {});
  t.after(() => redis.disconnect());
  const db = connect(redis, { logger: { warn() {}, error() {} } });
  t.after(() => db.close());
  const cache = await k.pushCache.connect(db, PATIENT);
  await balance.set(db, 1n);
  await hold(cache, balance);
  await redis.select(1);
  assert.deepEqual([await cache.get(balance), await hold(cache, balance)], [undefined, undefined]);
});

it("keeps the process alive only while somebody waits for it", async (t) => {
  const { url } = await serverFor(t);
  const printed = await runProgram(`
    import { connect } from "keyplan-runtime";
    import { pushCache, setting } from "../generated/roles.js";
    const cache = await pushCache.connect(connect("${url}"));
    await cache.sync();
    console.log(await cache.get(setting({ id: "a" })));`);
  assert.equal(printed, "5\n");
});
