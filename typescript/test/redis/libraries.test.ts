// `connect` of the entry points for ioredis and node-redis, which copy a client's settings.

import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { it } from "node:test";
import { Cluster as IoCluster, Redis } from "ioredis";
import { Cluster as IoCluster5, Redis as Redis5 } from "ioredis5";
import { KeyplanError } from "keyplan-runtime";
import { connect } from "keyplan-runtime/ioredis";
import { connect as connectNodeRedis } from "keyplan-runtime/node-redis";
import { createClient, createCluster } from "redis";
import { createClient as createClient5, createCluster as createCluster5 } from "redis5";
import * as k from "../generated/roles.js";
import { ROOT } from "../support.js";
import { failsWith, lifetime, range, runProgram, succeeds } from "./clients.js";
import { proxyFor } from "./proxy.js";
import {
  clusterFor,
  connectionsOf,
  folderFor,
  run,
  sentinelFor,
  serverFor,
  type Target,
  until,
} from "./servers.js";

const id = "a";
const ignore = () => {};
const patient = { timeout: 10_000, logger: { warn: ignore, error: ignore } };
const databasesOf = async (server: Target) => (await run(server, "INFO keyspace")).match(/db\d/g);

it("refuses by name a setting that it cannot honour", () => {
  const lazy = { lazyConnect: true };
  class Connector {
    check = () => true;
    disconnect = ignore;
    connect = () => new Promise<never>(ignore);
  }
  const sentinels = [{ host: "127.0.0.1" }];
  for (const [name, client] of [
    ["Connector", new Redis({ ...lazy, Connector: Connector as never })],
    ["role", new Redis({ ...lazy, sentinels, name: "main", role: "slave" })],
    ["useSRVRecords", new IoCluster(sentinels, { ...lazy, useSRVRecords: true })],
  ] as const) {
    assert.throws(() => connect(client), new RegExp(`cannot honour the client's \`${name}\``));
  }
});

it("takes the address of a cluster in each form, before the client is ready", async (t) => {
  const cluster = await clusterFor(t);
  const { host, port, url } = cluster.node(0);
  const ios = [
    new IoCluster([{ host, port }]),
    new IoCluster5([url]),
    new IoCluster([`${host}:${port}`]),
  ];
  t.after(() => ios.map((client) => client.on("error", ignore).disconnect()));
  const dbs = [
    ...ios.map((client) => connect(client, patient)),
    connectNodeRedis(createCluster({ rootNodes: [{ url }] }), patient),
    connectNodeRedis(createCluster5({ rootNodes: [{ socket: { host, port } }] }), patient),
  ];
  await Promise.all(
    dbs.map(async (db, n) => {
      const [stream, controller] = [k.patient({ id: `${n}` }), lifetime(t)];
      const written = k.balance({ id }).set(db, 1n);
      const consuming = stream.consume(db, "work", controller, () => controller.abort());
      await written;
      await stream.append(db, { n });
      assert.equal((await consuming).handled, 1);
    }),
  );
});

it("finds the nodes of a cluster through the `dnsLookup` of ioredis", async (t) => {
  const { port } = await clusterFor(t);
  const client = new IoCluster([{ host: "cluster.invalid", port }], {
    lazyConnect: true,
    dnsLookup: (_, done) => done(null, "127.0.0.1"),
  });
  assert.equal(await k.balance({ id }).exists(connect(client, patient)), false);
});

it("keeps the database that ioredis has selected, across a restart", async (t) => {
  const server = await serverFor(t);
  for (const Client of [Redis5 as unknown as typeof Redis, Redis]) {
    // It tries once while the server is down, and then not again within the test.
    const retryStrategy = (times: number) => (times === 1 ? 1 : 60_000);
    const client = new Client(server.url, { retryStrategy }).on("error", ignore);
    t.after(() => client.disconnect());
    await client.select(3);
    const early = connect(client, patient);
    await early.keys(k.balance.all());
    const refused = once(client, "error");
    await server.kill();
    await refused;
    await server.restart();
    const late = connect(client, { timeout: 9000 });
    for (const db of [early, late])
      await until("it writes", () => succeeds(k.balance({ id }).set(db, 1n)));
    assert.deepEqual(await databasesOf(server), ["db3"]);
  }
});

it("is not held up by a client of node-redis that is blocked", async (t) => {
  const server = await serverFor(t);
  for (const create of [createClient, createClient5 as unknown as typeof createClient]) {
    const client = await create({ url: server.url }).on("error", ignore).connect();
    t.after(() => client.destroy());
    await client.select(3);
    client.blPop("never", 0).catch(ignore);
    await k.balance({ id }).set(connectNodeRedis(client, patient), 1n);
    assert.deepEqual(await databasesOf(server), ["db3"]);
  }
});

it("connects through a Unix socket, under the client's name", async (t) => {
  const path = join(folderFor(t), "redis.sock");
  const server = await serverFor(t, "--unixsocket", path);
  const io = new Redis({ path, connectionName: "api", lazyConnect: true });
  const node = createClient({ socket: { path, tls: false }, name: "api" });
  for (const db of [connect(io), connectNodeRedis(node)]) await k.balance({ id }).set(db, 1n);
  assert.deepEqual(
    (await connectionsOf(server)).map((name) => name.split(":")[0]),
    ["api", "api"],
  );
});

it("works with a second copy of the package, as after a hot reload, and opens nothing new", async (t) => {
  const server = await serverFor(t);
  const client = new Redis(server.url);
  t.after(() => client.disconnect());
  const [balance, setting] = [k.balance({ id }), k.setting({ id })];
  await run(server, "RPUSH", setting.key, 1);
  for (const _ of range(3)) {
    const folder = folderFor(t);
    cpSync(join(ROOT, "typescript/dist"), folder, { recursive: true });
    const copy = createRequire(import.meta.url)(join(folder, "ioredis.js"));
    const db = (copy.connect as typeof connect)(client, patient);
    await balance.delete(db);
    assert.equal(await balance.getOrLoad(db, () => 1n), 1n);
    assert.deepEqual(await db.getMany([balance]), [1n]);
    assert.deepEqual(await db.transaction((tx) => [balance.get(tx)]), [1n]);
    await assert.rejects(setting.get(db), KeyplanError);
  }
  assert.equal((await connectionsOf(server)).length, 1);
});

it("lets a process end that has used Sentinel after its client was closed", async (t) => {
  const { port } = await sentinelFor(t);
  const program = `
    import { Redis } from "ioredis";
    import { connect } from "keyplan-runtime/ioredis";
    import { balance } from "../generated/roles.js";
    const redis = new Redis({ sentinels: [{ host: "127.0.0.1", port: ${port} }], name: "main" });
    const db = connect(redis, { timeout: 10_000 });
    await redis.ping();
    await balance({ id: "a" }).set(db, 1n);
    redis.disconnect();
    await new Promise((resolve) => redis.on("end", resolve));
    console.log(await balance({ id: "a" }).get(db));`;
  assert.equal(await runProgram(program), "1n\n");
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
  assert.equal((await connectionsOf(server)).length, 4);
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
  const cluster = await clusterFor(t);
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
  const stdout = await runProgram(program);
  await until(
    "the server is gone",
    async () => !(await succeeds(run({ port: Number(stdout) }, "PING"))),
  );
});
