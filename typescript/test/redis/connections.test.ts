// What the clients would get wrong by themselves: resending, waiting for ever, and other settings.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { describe, it } from "node:test";
import { promisify } from "node:util";
import { Cluster as IoCluster, Redis } from "ioredis";
import { Redis as Redis5 } from "ioredis5";
import { connect } from "keyplan-runtime/ioredis";
import { connect as connectNodeRedis } from "keyplan-runtime/node-redis";
import { Server } from "keyplan-runtime/testing";
import { createClient, createCluster } from "redis";
import { createClient as createClient5 } from "redis5";
import * as k from "../generated/roles.js";
import { failsWith, open, range, succeeds } from "./clients.js";
import { Cluster, calls, proxyFor, run, serverFor, until } from "./servers.js";

const id = "a";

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
    const start = performance.now();
    for (const n of range(20)) await failsWith("Timeout", k.queue({ id }).pushBack(db, n));
    assert.ok(performance.now() - start < 1000);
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

it("refuses a client with a keyPrefix, and names the registry's prefix", () => {
  const settings = { keyPrefix: "app:", lazyConnect: true };
  const nodes = [{ host: "127.0.0.1" }];
  for (const attempt of [
    () => connect(new Redis(settings)),
    () => connect(new Redis5(settings)),
    () => connect(new IoCluster(nodes, { lazyConnect: true, redisOptions: settings })),
    () => connectNodeRedis(createClient({ keyPrefix: "app:" })),
    () => connectNodeRedis(createCluster({ rootNodes: [], keyPrefix: "app:" })),
  ]) {
    assert.throws(attempt, /Set `prefix` in the registry/);
  }
  assert.throws(() => connect(createClient() as never), /a client of ioredis/);
  assert.throws(() => connectNodeRedis(new Redis(settings) as never), /of node-redis/);
});

it("uses the database that the client has selected, and one connection for each client", async (t) => {
  const server = await serverFor(t);
  const [io, inUrl] = [new Redis(server.url), new Redis5(`${server.url}/2`)];
  const node = await createClient({ url: server.url }).connect();
  const nodeInUrl = await createClient5({ url: `${server.url}/4` }).connect();
  await Promise.all([io.select(1), node.select(3)]);
  for (const _ of range(5)) {
    const dbs = [connect(io), connect(inUrl), connectNodeRedis(node), connectNodeRedis(nodeInUrl)];
    await Promise.all(dbs.map((db) => k.balance({ id }).set(db, 1n)));
  }
  assert.deepEqual((await run(server, "INFO keyspace")).match(/db\d/g), [
    "db1",
    "db2",
    "db3",
    "db4",
  ]);
  assert.equal(await calls(server, "ping"), 4);
  await Promise.all([io.quit(), inUrl.quit(), node.close(), nodeInUrl.close()]);
  await until("all are closed", async () =>
    /connected_clients:1\r/.test(await run(server, "INFO")),
  );
});

it("learns the selected database from a client of node-redis that is reconnecting", async (t) => {
  const server = await serverFor(t);
  for (const create of [createClient, createClient5 as unknown as typeof createClient]) {
    const client = create({ url: server.url, socket: { reconnectStrategy: 1000 } });
    await client.on("error", () => {}).connect();
    t.after(() => client.destroy());
    await client.select(3);
    await server.kill();
    await until("the client has noticed", () => !client.isReady);
    await server.restart();
    await k.balance({ id }).set(connectNodeRedis(client, { timeout: 10_000 }), 1n);
    assert.deepEqual((await run(server, "INFO keyspace")).match(/db\d/g), ["db3"]);
  }
});

it("follows a `select` of ioredis that comes while a pop waits", async (t) => {
  const server = await serverFor(t);
  const io = new Redis(server.url);
  t.after(() => io.disconnect());
  const [db, queue] = [connect(io), k.queue({ id })];
  const isBlocked = async () => /blocked_clients:1/.test(await run(server, "INFO clients"));
  const first = queue.popFrontWithin(db, 400);
  await until("the pop waits", isBlocked);
  await io.select(1);
  await first;
  const second = queue.popFrontWithin(db, 3000);
  await until("the next pop waits", isBlocked);
  await run(server, "RPUSH", queue.key, 0);
  await queue.pushBack(db, 1);
  assert.equal(await second, 1);
});

it("reaches the nodes of a cluster through the client's map of addresses", async (t) => {
  const cluster = await Cluster.start();
  t.after(() => cluster.stop());
  const host = "127.0.0.1";
  const proxy = await proxyFor(t, cluster.node(await cluster.firstOwner(k.queue({ id }).key)));
  const owner = cluster.node(await cluster.firstOwner(k.queue({ id }).key));
  const map = { [`${host}:${owner.port}`]: { host, port: proxy.port } };
  const io = new IoCluster([{ host, port: proxy.port }], { natMap: map });
  const node = createCluster({ rootNodes: [{ url: owner.url }], nodeAddressMap: map });
  await node.on("error", () => {}).connect();
  for (const db of [connect(io), connectNodeRedis(node)]) {
    proxy.losesReplyTo = "RPUSH";
    await failsWith("Connection", k.queue({ id }).pushBack(db, 1));
  }
  assert.equal(await k.queue({ id }).len(connect(io)), 2);
  io.disconnect();
  node.destroy();
});

it("lets a process end once its client is closed, and stops its test server", async () => {
  const program = `
    import { Redis } from "ioredis";
    import { createClient } from "redis";
    import { connect } from "keyplan-runtime/ioredis";
    import * as nodeRedis from "keyplan-runtime/node-redis";
    import { Server } from "keyplan-runtime/testing";
    import { room } from "../generated/roles.js";
    const { url, port } = await Server.start();
    const [io, node] = [new Redis(url), await createClient({ url }).connect()];
    for (const db of [connect(io), nodeRedis.connect(node)]) {
      const subscriber = await db.subscribe(room({ id: "a" }));
      await room({ id: "a" }).publish(db, { n: 1 });
      for await (const event of subscriber) break;
    }
    await Promise.all([io.quit(), node.close()]);
    console.log(port);`;
  const options = { cwd: new URL(".", import.meta.url), timeout: 20_000 };
  const args = ["--input-type=module", "--eval", program];
  const { stdout } = await promisify(execFile)(process.execPath, args, options);
  await until(
    "the server is gone",
    async () => !(await succeeds(run({ port: Number(stdout) }, "PING"))),
  );
});

it("says why a test server does not start", async () => {
  await assert.rejects(Server.start({ program: "./no-such-server" }), /Install Redis 7.0 or later/);
  await assert.rejects(Server.start({ args: ["--no-such-setting", "1"] }), /no-such-setting/);
});
