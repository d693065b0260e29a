// A connection in an outage: what waits, what fails at once, and what is never sent twice.

import assert from "node:assert/strict";
import { Socket } from "node:net";
import { describe, it, type TestContext } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import * as $ from "keyplan-runtime/generated";
import { Server } from "keyplan-runtime/testing";
import * as k from "../generated/roles.js";
import { failsWith, open, range, succeeds } from "./clients.js";
import { proxyFor } from "./proxy.js";
import { calls, clusterFor, run, serverFor, until } from "./servers.js";

const id = "a";

/** Fails unless `work` ends without any timer or I/O. */
const atOnce = <T>(work: Promise<T>) =>
  Promise.race([work, nextTurn().then(() => assert.fail("it has waited"))]);

describe("a connection", { concurrency: true }, () => {
  it("reports a lost reply, and never sends the command again", async (t) => {
    const server = await serverFor(t);
    const proxy = await proxyFor(t, server);
    const db = open(t, proxy);
    proxy.losesReplyTo = "RPUSH";
    const error = await failsWith("Connection", k.queue({ id }).pushBack(db, 1));
    assert.ok(error.isOutcomeUnknown);
    assert.equal(await k.queue({ id }).pushBack(db, 2), 2);

    proxy.losesReplyTo = "request-1";
    await failsWith("Connection", k.usage({ id }).add(db, 5n, { id: "request-1" }));
    const { total, replayed } = await k.usage({ id }).add(db, 5n, { id: "request-1" });
    assert.deepEqual([total, replayed], [5n, true]);
  });

  it("starts while Redis is down, and keeps no command for later", async (t) => {
    const server = await serverFor(t);
    await server.kill();
    const db = open(t, server, { timeout: 1000 });
    const error = await failsWith("Connection", k.queue({ id }).pushBack(db, 1));
    assert.equal(error.isOutcomeUnknown, false);
    await server.restart();
    await until("it has reconnected", () => succeeds(k.queue({ id }).len(db)));
    assert.equal(await k.queue({ id }).len(db), 0);
  });

  it("waits for a silent server once, and notices when it is back", async (t) => {
    const server = await serverFor(t);
    const db = open(t, server, { timeout: 1000 });
    await until("it has connected", () => succeeds(k.balance({ id }).set(db, 1n)));
    server.freeze();
    assert.ok((await failsWith("Timeout", k.balance({ id }).get(db))).isOutcomeUnknown);
    for (const n of range(20)) {
      const error = await failsWith("Timeout", atOnce(k.queue({ id }).pushBack(db, n)));
      assert.equal(error.isOutcomeUnknown, false);
    }
    server.thaw();
    await until("it has reconnected", () => succeeds(k.balance({ id }).get(db)));
    assert.equal(await k.queue({ id }).len(db), 0);
  });

  it("loads a script again, and says when the password is wrong", async (t) => {
    const server = await serverFor(t);
    const db = open(t, server);
    await k.queue({ id }).pushBack(db, 1);
    await run(server, "SCRIPT FLUSH");
    assert.equal(await k.queue({ id }).pushBack(db, 1), 2);
    await run(server, "ACL SETUSER api on >right");
    const denied = open(t, server, { username: "api", password: "wrong" });
    const error = await failsWith(
      "Server",
      k.balance({ id }).getOrLoad(denied, () => 1n),
    );
    assert.equal(error.code, "WRONGPASS");
  });
});

it("does not take a busy event loop for a silent server", async (t) => {
  const db = open(t, await serverFor(t), { timeout: 500 });
  await until("it has connected", () => succeeds(k.balance({ id }).set(db, 1n)));
  const read = k.balance({ id }).get(db);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 800);
  assert.equal(await read, 1n);
  const hit = k.balance({ id }).getOrLoad(db, () => 2n);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1200);
  assert.equal(await hit, 1n);
});

describe("in a short outage", { concurrency: true }, () => {
  it("an operation waits for the restart, and `getOrLoad` does not", async (t) => {
    const server = await serverFor(t);
    const [db, queue] = [open(t, server, { timeout: 60_000 }), k.queue({ id })];
    await queue.len(db);
    await server.kill();
    assert.equal(await k.balance({ id }).getOrLoad(db, () => 1n), 1n);
    const pushes = Promise.all(range(5).map((n) => queue.pushBack(db, n)));
    assert.equal(await k.balance({ id }).getOrLoad(db, () => 2n), 2n);
    await server.restart();
    assert.deepEqual(await pushes, [1, 2, 3, 4, 5]);
  });

  it("an operation waits while the server loads its data", async (t) => {
    const server = await serverFor(t, "--enable-debug-command", "yes");
    await run(server, "DEBUG POPULATE 200 key 1024");
    await run(server, "CONFIG SET key-load-delay 5000 rdbcompression no");
    await run(server, "CONFIG SET loading-process-events-interval-bytes 1024");
    const reloaded = run(server, "DEBUG RELOAD");
    await until("it loads", async () => /\bloading:1/.test(await run(server, "INFO persistence")));
    assert.equal(await k.queue({ id }).pushBack(open(t, server), 1), 1);
    await reloaded;
  });

  it("an operation stops waiting once the outage has lasted a timeout", async (t) => {
    const server = await serverFor(t);
    const proxy = await proxyFor(t, server);
    await server.kill();
    const db = open(t, proxy, { timeout: 500 });
    await failsWith("Connection", k.queue({ id }).len(db));
    await failsWith("Connection", k.queue({ id }).len(db));
    const attempts = proxy.connections;
    assert.equal((await failsWith("Connection", k.queue({ id }).len(db))).isOutcomeUnknown, false);
    assert.ok(proxy.connections - attempts <= 1);
  });
});

describe("on a slow link", { concurrency: true }, () => {
  const note = $.entry<k.TokenKey>($.StringKey, () => ({
    ...k.token.spec,
    ttl: 600_000,
    maxSize: 1e7,
  }))({
    id,
  });

  it("a reply that is still arriving is no silence, also for what waits behind it", async (t) => {
    const server = await serverFor(t);
    const proxy = await proxyFor(t, server);
    const db = open(t, proxy, { timeout: 1000 });
    await run(server, "SET", note.key, "x".repeat(500_000));
    await until("it has connected", () => succeeds(note.exists(db)));
    proxy.bytesPerTick = 2000;
    const [text, { total }] = await Promise.all([note.get(db), k.usage({ id }).add(db, 1n)]);
    assert.deepEqual([text?.length, total], [500_000, 1n]);
  });

  it("a reply may take thirty timeouts, and no more", async (t) => {
    const server = await serverFor(t);
    const proxy = await proxyFor(t, server);
    const db = open(t, proxy, { timeout: 200 });
    await run(server, "SET", note.key, "x".repeat(50_000));
    await until("it has connected", () => succeeds(note.exists(db)));
    proxy.bytesPerTick = 1;
    assert.match(
      (await failsWith("Timeout", note.get(db))).message,
      /still arriving after 6000 ms/,
    );
  });
});

describe("a write that has timed out", { concurrency: true }, () => {
  const setting = k.setting({ id });

  async function lateWrite(t: TestContext, rules: string) {
    const server = await serverFor(t);
    await run(server, `ACL SETUSER api on >hush ~* +@all ${rules}`);
    const proxy = await proxyFor(t, server);
    const db = open(t, proxy, { timeout: 500, username: "api", password: "hush" });
    await until("it has connected", () => succeeds(setting.exists(db)));
    const deliver = proxy.holdRequests();
    assert.ok((await failsWith("Timeout", setting.set(db, 1))).isOutcomeUnknown);
    return { server, db, deliver };
  }

  it("cannot land after a later write, since its connection is ended at the server", async (t) => {
    const { server, db, deliver } = await lateWrite(t, "+client");
    await until("the key is deleted", () => succeeds(setting.delete(db)));
    await deliver();
    assert.equal(await run(server, "EXISTS", setting.key), 0);
  });

  it("holds back writes to its slot until it has landed, if the ACL forbids that", async (t) => {
    const { server, db, deliver } = await lateWrite(t, "-client");
    await until("another key is written", () => succeeds(k.setting({ id: "b" }).set(db, 1)));
    assert.equal((await failsWith("Timeout", setting.delete(db))).isOutcomeUnknown, false);
    await deliver();
    await until("the key is deleted", () => succeeds(setting.delete(db)));
    assert.equal(await run(server, "EXISTS", setting.key), 0);
  });
});

describe("after the server has forgotten its scripts", () => {
  const [profile, queue] = [k.storedProfile({ id }), k.queue({ id })];
  const ada = { name: "Ada", visits: 1 };

  for (const place of ["one server", "a cluster"]) {
    it(`operations on a key keep their order, on ${place}`, async (t) => {
      const cluster = place === "a cluster" ? await clusterFor(t) : undefined;
      const nodes = cluster?.nodes ?? [await serverFor(t)];
      const proxy = await proxyFor(t, nodes[0] as Server);
      const db = open(t, cluster ?? proxy);
      const forget = async () => {
        await Promise.all([profile.set(db, ada), queue.pushBack(db, 0)]);
        await Promise.all([profile.delete(db), queue.delete(db)]);
        for (const node of nodes) await run(node, "SCRIPT FLUSH");
      };
      await forget();
      await Promise.all([profile.set(db, ada), profile.delete(db)]);
      assert.equal(await profile.exists(db), false);

      await forget();
      assert.deepEqual(await Promise.all([queue.pushBack(db, 1), queue.len(db)]), [1, 1]);

      // The second starts when the first is sent, and has no reply yet.
      await forget();
      proxy.delay = 50;
      const written = profile.set(db, ada);
      await nextTurn();
      await Promise.all([written, profile.delete(db)]);
      assert.equal(await profile.exists(db), false);
    });
  }

  it("calls go by digest again", async (t) => {
    const server = await serverFor(t);
    const db = open(t, server);
    await queue.pushBack(db, 0);
    await run(server, "SCRIPT FLUSH");
    for (const n of range(10)) await queue.pushBack(db, n);
    assert.equal(await calls(server, "eval"), 2);
  });
});

it("keeps the order of a cache's writes on a cluster, where some wait for the lease to go", async (t) => {
  const [db, balance] = [open(t, await clusterFor(t)), k.balance({ id })];
  await balance.set(db, 1n);
  const results = await Promise.all([
    balance.increment(db, 1),
    balance.get(db),
    balance.set(db, 10n),
    balance.increment(db, 1),
    balance.delete(db),
  ]);
  assert.deepEqual(results, [2n, 2n, undefined, 11n, true]);
});

it("sends the operations of one tick in one write", async (t) => {
  const proxy = await proxyFor(t, await serverFor(t));
  const db = open(t, proxy);
  await k.balance({ id }).get(db);
  const writes = ["_write", "_writev"].map((name) =>
    t.mock.method(Socket.prototype, name as "_write"),
  );
  await Promise.all(range(100).map((n) => k.balance({ id: `${n}` }).set(db, 1n)));
  const isOwn = (socket: unknown) => (socket as Socket).remotePort === proxy.port;
  const calls = writes.flatMap(({ mock }) => mock.calls);
  assert.equal(calls.filter((call) => isOwn(call.this)).length, 1);
});

it("names `maxclients` when the server is full", async (t) => {
  const server = await serverFor(t, "--maxclients", "1");
  await k.balance({ id }).get(open(t, server));
  const db = open(t, server, { timeout: 1000 });
  assert.match((await failsWith("Connection", k.balance({ id }).get(db))).message, /maxclients/);
  assert.equal(await k.balance({ id }).getOrLoad(db, () => 1n), 1n);
});

it("says why a test server does not start", async () => {
  await assert.rejects(Server.start({ program: "./no-such-server" }), /Install Redis 7.0 or later/);
  await assert.rejects(Server.start({ args: ["--no-such-setting", "1"] }), /no-such-setting/);
});
