// A process that shuts down, or runs under a test's fake timers.

import assert from "node:assert/strict";
import { it } from "node:test";
import * as k from "../generated/roles.js";
import { collect, failsWith, gate, open, runProgram } from "./clients.js";
import { clusterFor, connectionsOf, run, sentinelFor, serverFor, until } from "./servers.js";

const id = "a";

it("loses no operation that had started, even if the process exits right away", async (t) => {
  const server = await serverFor(t);
  await runProgram(`
    import { connect } from "keyplan-runtime";
    import { balance } from "../generated/roles.js";
    const db = connect("${server.url}", { timeout: 10_000 });
    for (let n = 0; n < 2000; n++) void balance({ id: String(n) }).set(db, 1n);
    await db.close();
    process.exit();`);
  assert.equal(await run(server, "DBSIZE"), 2000);
});

it("ends what waits, lets a handler and a loader finish, and then refuses operations", {
  timeout: 60_000,
}, async (t) => {
  const server = await serverFor(t);
  const db = open(t, server);
  const [stream, balance, setting] = [k.patient({ id }), k.balance({ id }), k.setting({ id })];
  const [handling, loading, release] = [gate(), gate(), gate()];
  await stream.append(db, { n: 1 });
  const subscriber = await db.subscribe(k.room({ id }));
  collect(subscriber);
  const popped = k.queue({ id }).popFrontWithin(db, 90_000);
  const consumed = stream.consume(db, "work", {}, async () => {
    handling.open();
    await release;
    await setting.set(db, 1);
  });
  const loaded = balance.getOrLoad(db, async () => {
    loading.open();
    await release;
    return 5n;
  });
  await Promise.all([handling, loading]);

  const closed = db[Symbol.asyncDispose]();
  assert.equal((await subscriber.next()).done, true);
  assert.equal(await popped, undefined);
  release.open();
  await closed;
  assert.deepEqual([(await consumed).handled, await loaded], [1, 5n]);
  assert.deepEqual(await run(server, "MGET", balance.key, setting.key), ["5", "1"]);
  assert.equal((await run<number[]>(server, "XPENDING", stream.key, "work"))[0], 0);
  const error = await failsWith("Connection", balance.get(db));
  assert.deepEqual([error.message, error.isOutcomeUnknown], ["balance: the `Db` is closed", false]);
  await until("all connections are closed", async () => (await connectionsOf(server)).length === 0);
});

it("keeps a process alive for an operation, and never for an idle connection", async (t) => {
  const [sentinel, cluster] = await Promise.all([sentinelFor(t), clusterFor(t)]);
  const printed = await runProgram(`
    import { connect } from "keyplan-runtime";
    import { balance } from "../generated/roles.js";
    const credentials = () => ({ expiresAt: Date.now() + 100 });
    for (const address of [
      { url: "${sentinel.primary.url}" },
      { cluster: "${cluster.node(0).url}" },
      { sentinel: { name: "main", urls: ["${sentinel.sentinel.url}"] } },
    ]) {
      const db = connect({ ...address, credentials, timeout: 10_000 });
      console.log(await balance({ id: "a" }).exists(db));
    }`);
  assert.equal(printed, "false\nfalse\nfalse\n");
});

it("closes the connections that watch Sentinel and a cluster", async (t) => {
  const [sentinel, cluster] = await Promise.all([sentinelFor(t), clusterFor(t)]);
  for (const db of [open(t, sentinel), open(t, cluster)]) {
    await db.keys(k.balance.all());
    await db.close();
  }
  for (const server of [sentinel, sentinel.primary, ...cluster.nodes]) {
    await until("all are closed", async () => (await connectionsOf(server)).length === 0);
  }
});

it("works while every timer, `nextTick` and the clock are fake", async (t) => {
  const server = await serverFor(t);
  const printed = await runProgram(`
    import timers from "node:timers";
    import { connect } from "keyplan-runtime";
    import { balance, patient, room } from "../generated/roles.js";
    const db = connect("${server.url}", { timeout: 10_000 });
    for (const name of ["setTimeout", "setInterval", "setImmediate"]) {
      globalThis[name] = timers[name] = () => {};
    }
    globalThis.performance = { now: () => 0 };
    globalThis.queueMicrotask = () => {};
    // As in Jest, Node itself keeps the real one.
    globalThis.process = Object.create(process, { nextTick: { value() {} } });
    const [key, stream, channel] = [balance, patient, room].map((entry) => entry({ id: "a" }));
    await key.set(db, 1n);
    const subscriber = await db.subscribe(channel);
    await Promise.all([channel.publish(db, { n: 2 }), stream.append(db, { n: 3 })]);
    const stop = new AbortController();
    const { handled } = await stream.consume(db, "work", stop, () => stop.abort());
    console.log(await key.get(db), (await subscriber.next()).value.message.n, handled);
    await db.close();`);
  assert.equal(printed, "1n 2 1\n");
});
