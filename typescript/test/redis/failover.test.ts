// A primary is replaced, and everything follows with no help.

import assert from "node:assert/strict";
import { describe, it, type TestContext } from "node:test";
import { Cluster as IoCluster, Redis } from "ioredis";
import type { Db } from "keyplan-runtime";
import { connect } from "keyplan-runtime/ioredis";
import { slotOf } from "../../dist/transport/slot.js";
import * as k from "../generated/roles.js";
import { collect, lifetime, open, range, succeeds } from "./clients.js";
import {
  clusterFor,
  isPrimary,
  run,
  sentinelFor,
  type Target,
  until,
  watcherFor,
} from "./servers.js";

/** The entry's `n`th key on the first primary of a cluster. */
function onFirstPrimary<K extends { key: string }>(
  entry: (params: { id: string }) => K,
  n: number,
): K {
  const keys = range(100).map((id) => entry({ id: String(id) }));
  return keys.filter(({ key }) => slotOf(key) < 5000)[n] ?? assert.fail("too few keys");
}

/** A consumer, a subscriber and a cache. */
async function service(t: TestContext, db: Db, n: number) {
  const stream = onFirstPrimary(k.patient, n);
  const shard = onFirstPrimary(k.shard, n);
  const balance = onFirstPrimary(k.balance, n);
  const controller = lifetime(t);
  const handled: number[] = [];
  const consuming = stream.consume(db, "work", controller, ({ n }) => handled.push(n));
  const events = collect(await db.subscribe(shard, controller));
  await stream.append(db, { n: 1 });
  await until("the consumer runs", () => handled.includes(1));
  return {
    load: () => balance.getOrLoad(db, () => 1n),
    /** Returns how many milliseconds it took. */
    async resume(primary: Target): Promise<number> {
      const start = performance.now();
      await until("the primary takes writes", () =>
        run(primary, "XADD", stream.key, "*", "n", "2").catch(() => false),
      );
      await until("the consumer has followed", () => handled.includes(2));
      await until(
        "the subscriber has followed",
        async () => (await run<number>(primary, "SPUBLISH", shard.key, '{"n":2}')) > 0,
      );
      await until("the cache has followed", async () => {
        await balance.set(db, 2n).catch(() => {});
        return (await run(primary, "GET", balance.key)) === "2";
      });
      const took = performance.now() - start;
      await until("the gap is reported", () => events.some(({ kind }) => kind === "gap"));
      controller.abort();
      await consuming;
      return took;
    },
  };
}

describe("everything follows", { concurrency: true }, () => {
  for (const fault of ["freeze", "kill"] as const) {
    it(`the replica of a cluster, after a ${fault} of its primary`, async (t) => {
      const cluster = await clusterFor(t, true);
      const { load, resume } = await service(t, open(t, cluster, { timeout: 2000 }), 0);
      await cluster.node(0)[fault]();
      assert.equal(await load(), 1n);
      const replica = cluster.node(3);
      await until("the replica is promoted", () => isPrimary(replica), 40_000);
      t.diagnostic(`resumed after ${Math.round(await resume(replica))} ms`);
    });
  }

  it("the primary that Sentinel names, while the old one still takes writes", async (t) => {
    const sentinel = await sentinelFor(t);
    const client = new Redis({
      sentinels: [{ host: "127.0.0.1", port: sentinel.port }],
      name: "main",
    });
    t.after(() => client.on("error", () => {}).disconnect());
    const dbs = [open(t, sentinel), connect(client, { logger: { warn() {}, error() {} } })];
    const services = await Promise.all(dbs.map((db, n) => service(t, db, n)));
    await sentinel.failOver();
    for (const { resume } of services) await resume(sentinel.replica);
  });

  it("the primary that a Sentinel names which it was not told of", async (t) => {
    const first = await sentinelFor(t);
    const second = await watcherFor(t, first.primary);
    await until(
      "they know each other",
      async () => (await run<unknown[]>(first, "SENTINEL SENTINELS main")).length > 0,
    );
    const { resume } = await service(t, open(t, first), 0);
    await first.sentinel.kill();
    await until("Sentinel fails over", () =>
      run(second, "SENTINEL FAILOVER main").catch(() => false),
    );
    await until("the replica is promoted", () => isPrimary(first.replica));
    await resume(first.replica);
  });

  it("a cluster whose first node has left it, and knows no slots", async (t) => {
    const cluster = await clusterFor(t);
    const left = await cluster.replace(cluster.node(0));
    t.after(() => left.stop());
    const nodes = [left, cluster.node(1)].map(({ host, port }) => ({ host, port }));
    const client = new IoCluster(nodes, { lazyConnect: true });
    t.after(() => client.on("error", () => {}).disconnect());
    const db = connect(client, { timeout: 10_000 });
    for (const n of range(20)) await k.balance({ id: `${n}` }).set(db, 1n);
  });

  it("a cluster whose nodes have all been replaced", async (t) => {
    const cluster = await clusterFor(t);
    const db = open(t, cluster, { timeout: 2000 });
    const [queue, stream] = [k.queue({ id: "a" }), k.patient({ id: "a" })];
    await until("it has connected", () => succeeds(queue.len(db)));
    for (const index of range(3)) await (await cluster.replace(cluster.node(index))).stop();
    await until("it has followed", () => succeeds(stream.append(db, { n: 1 })));
    const controller = lifetime(t);
    void stream.consume(db, "work", controller, () => controller.abort());
    await until("a new consumer runs", () => controller.signal.aborted);
    await until("it has followed", () => succeeds(queue.len(db)));
    const popped = queue.popFrontWithin(db, 20_000);
    const owner = cluster.node(await cluster.firstOwner(queue.key));
    await until("the pop waits", async () => /cmd=blpop/.test(await run(owner, "CLIENT LIST")));
    await queue.pushBack(db, 7);
    assert.equal(await popped, 7);
  });
});
