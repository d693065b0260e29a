// A primary is replaced, and everything follows with no help.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it, type TestContext } from "node:test";
import { Redis } from "ioredis";
import { Redis as Redis5 } from "ioredis5";
import type { Db } from "keyplan-runtime";
import { connect } from "keyplan-runtime/ioredis";
import { Server } from "keyplan-runtime/testing";
import { slotOf } from "../../dist/transport/slot.js";
import * as k from "../generated/roles.js";
import { collect, lifetime, open, range } from "./clients.js";
import { Cluster, folderFor, run, serverFor, type Target, until } from "./servers.js";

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

/** Sentinel closes the connections of a server that it promotes. */
const isPrimary = (node: Target) =>
  run<string[]>(node, "ROLE").then(
    ([role]) => role === "master",
    () => false,
  );

describe("everything follows", { concurrency: true }, () => {
  for (const fault of ["freeze", "kill"] as const) {
    it(`the replica of a cluster, after a ${fault} of its primary`, async (t) => {
      const cluster = await Cluster.start(true);
      t.after(() => cluster.stop());
      const dbs = range(4).map(() => open(t, cluster, { timeout: 2000 }));
      const services = await Promise.all(dbs.map((db, n) => service(t, db, n)));
      await cluster.node(0)[fault]();
      const start = performance.now();
      assert.deepEqual(await Promise.all(services.map(({ load }) => load())), [1n, 1n, 1n, 1n]);
      assert.ok(performance.now() - start < 3000);
      const replica = cluster.node(3);
      await until("the replica is promoted", () => isPrimary(replica), 40_000);
      const took = await Promise.all(services.map(({ resume }) => resume(replica)));
      t.diagnostic(`resumed after ${took.map(Math.round).join(", ")} ms`);
      assert.ok(Math.max(...took) < 8000);
    });
  }

  it("the primary that Sentinel names, while the old one still takes writes", async (t) => {
    const primary = await serverFor(t, "--repl-diskless-sync-delay", "0");
    const replica = await serverFor(t, "--replicaof", primary.host, `${primary.port}`);
    await until("the replica is in sync", async () =>
      (await run(replica, "INFO")).includes("link_status:up"),
    );
    const config = join(folderFor(t), "sentinel.conf");
    writeFileSync(config, `sentinel monitor main ${primary.host} ${primary.port} 1\n`);
    const sentinel = await Server.start({ config, args: ["--sentinel"] });
    const settings = { sentinels: [{ host: sentinel.host, port: sentinel.port }], name: "main" };
    const clients = [
      new Redis(settings).on("error", () => {}),
      new Redis5(settings).on("error", () => {}),
    ];
    t.after(async () => {
      for (const client of clients) client.disconnect();
      await sentinel.stop();
    });
    const logger = { warn() {}, error() {} };
    const services = await Promise.all(
      clients.map((client, n) => service(t, connect(client, { logger }), n)),
    );
    await until("Sentinel fails over", () =>
      run(sentinel, "SENTINEL FAILOVER main").catch(() => false),
    );
    await until("the replica is promoted", () => isPrimary(replica));
    const took = await Promise.all(services.map(({ resume }) => resume(replica)));
    t.diagnostic(`resumed after ${took.map(Math.round).join(", ")} ms`);
    assert.ok(Math.max(...took) < 8000);
  });
});
