// Addresses, TLS and credentials, on every kind of connection.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it, type TestContext } from "node:test";
import { inspect } from "node:util";
import { Cluster as IoCluster, Redis } from "ioredis";
import { connect, type Db } from "keyplan-runtime";
import { connect as withIoredis } from "keyplan-runtime/ioredis";
import { connect as withNodeRedis } from "keyplan-runtime/node-redis";
import { Server } from "keyplan-runtime/testing";
import { createClient, createCluster } from "redis";
import * as k from "../generated/roles.js";
import { collect, failsWith, lifetime, open, succeeds } from "./clients.js";
import {
  certificateFor,
  clusterFor,
  connectionsOf,
  folderFor,
  freePort,
  run,
  serverFor,
  until,
} from "./servers.js";

const ignore = () => {};
const quiet = { timeout: 10_000, logger: { warn: ignore, error: ignore } };
const balance = k.balance({ id: "a" });
let services = 0;

/** Starts a consumer and a subscriber. Returns a check that they, and all else, work. */
async function serve(t: TestContext, db: Db): Promise<() => Promise<void>> {
  const id = `${services++}`;
  const [stream, shard, queue] = [k.patient({ id }), k.shard({ id }), k.queue({ id })];
  const controller = lifetime(t);
  const handled: number[] = [];
  stream.consume(db, "work", controller, ({ n }) => handled.push(n)).catch(ignore);
  const events = collect(await db.subscribe(shard, controller));
  let n = 0;
  const check = async () => {
    n += 1;
    await until("an event is appended", () => succeeds(stream.append(db, { n })));
    await until("it is handled", () => handled.includes(n));
    await until("a message is heard", async () => {
      await shard.publish(db, { n });
      return events.some((event) => event.kind === "message" && event.message.n === n);
    });
    await until("a pop can wait", () => succeeds(queue.popFrontWithin(db, 20)));
  };
  await check();
  return check;
}

describe("TLS with a client's certificate, and a password", { concurrency: true }, () => {
  const password = "p@ss:/#%é";
  const login = `api:${encodeURIComponent(password)}@`;
  const user = ["--user", "api", "on", `>${password}`, "~*", "&*", "+@all"];

  it("on one server", async (t) => {
    const { args, tls } = certificateFor(t);
    const port = await freePort();
    const server = await serverFor(t, ...args, ...user, "--tls-port", `${port}`);
    const url = `rediss://${login}localhost:${port}/2`;
    await serve(t, connect(url, { ...quiet, tls }));
    await serve(t, withIoredis(new Redis(url, { tls, lazyConnect: true }), quiet));
    await serve(t, withNodeRedis(createClient({ url, socket: { tls: true, ...tls } }), quiet));
    assert.deepEqual((await run(server, "INFO keyspace")).match(/db\d/g), ["db2"]);
    assert.doesNotMatch(await run(server, "CLIENT LIST"), /name=keyplan.* user=default/);

    const untrusting = connect(url, { timeout: 1000 });
    assert.match((await failsWith("Connection", balance.get(untrusting))).message, /self.signed/);
    const misnamed = connect(url, { timeout: 1000, tls: { ...tls, servername: "other.test" } });
    assert.match((await failsWith("Connection", balance.get(misnamed))).message, /altnames/);
    const plain = connect(`redis://127.0.0.1:${port}`, { timeout: 1000 });
    assert.match((await failsWith("Connection", balance.get(plain))).message, /TLS|tls/);
  });

  it("on a cluster", async (t) => {
    const { args, tls } = certificateFor(t);
    const more = async () => [
      ...args,
      ...user,
      "--tls-cluster",
      "yes",
      "--tls-port",
      `${await freePort()}`,
    ];
    const cluster = await clusterFor(t, false, more);
    const [, port] = await run<string[]>(cluster, "CONFIG GET tls-port");
    const url = `rediss://${login}127.0.0.1:${port}`;
    const redisOptions = { tls, username: "api", password };
    const io = new IoCluster([`127.0.0.1:${port}`], { redisOptions, lazyConnect: true });
    const defaults = { socket: { tls: true, ...tls }, username: "api", password } as const;
    await serve(t, connect({ cluster: [url], tls, ...quiet }));
    await serve(t, withIoredis(io, quiet));
    await serve(t, withNodeRedis(createCluster({ rootNodes: [{ url }], defaults }), quiet));
  });

  it("behind a Sentinel that has a password of its own", async (t) => {
    const { args, tls } = certificateFor(t);
    const [primaryPort, port] = [await freePort(), await freePort()];
    await serverFor(t, ...args, ...user, "--tls-port", `${primaryPort}`);
    const config = join(folderFor(t), "sentinel.conf");
    writeFileSync(config, `requirepass watch\nsentinel monitor main 127.0.0.1 ${primaryPort} 1\n`);
    const own = ["--tls-port", `${port}`, "--tls-replication", "yes", "--sentinel"];
    const sentinel = await Server.start({ config, args: [...args, ...own] });
    t.after(() => sentinel.stop());
    const credentials = { username: "api", password };
    // Nothing listens at the first.
    const urls = [await freePort(), port].map((port) => `rediss://:watch@127.0.0.1:${port}`);
    await serve(t, connect({ sentinel: { name: "main", urls }, tls, credentials, ...quiet }));
    const io = new Redis({
      ...credentials,
      sentinels: [{ host: "127.0.0.1", port }],
      name: "main",
      sentinelPassword: "watch",
      sentinelTLS: tls,
      enableTLSForSentinelMode: true,
      tls,
      lazyConnect: true,
    });
    await serve(t, withIoredis(io, quiet));
    const lost = connect({ sentinel: { name: "other", urls: urls.slice(1) }, tls, timeout: 1000 });
    assert.match((await failsWith("Connection", balance.get(lost))).message, /no primary `other`/);
  });
});

describe("a rotated password is used on every connection", { concurrency: true }, () => {
  type Login = { username: string; password: string };
  const ways: Record<string, (server: Server, login: Login) => Db> = {
    "from `credentials`": ({ url }, login) =>
      connect(url, { ...quiet, credentials: async () => login }),
    "from the options of ioredis": ({ url }, login) => {
      const client = new Redis(url, { lazyConnect: true });
      for (const name of ["username", "password"] as const) {
        Object.defineProperty(client.options, name, { get: () => login[name], enumerable: true });
      }
      return withIoredis(client, quiet);
    },
    "from a provider of node-redis": ({ url }, login) => {
      const credentials = async () => login;
      const credentialsProvider = { type: "async-credentials-provider", credentials } as const;
      return withNodeRedis(createClient({ url, credentialsProvider }), quiet);
    },
  };
  for (const [name, connectTo] of Object.entries(ways)) {
    it(name, async (t) => {
      const server = await serverFor(t);
      const login = { username: "api", password: "first" };
      await run(server, "ACL SETUSER api on >first ~* &* +@all");
      const db = connectTo(server, login);
      const check = await serve(t, db);
      await run(server, "ACL SETUSER api resetpass >second");
      await run(server, "CLIENT KILL USER api");
      // The consumer and the subscriber are refused until the program has the new password.
      await until("the old one is refused", async () => {
        const [entry] = await run<unknown[][]>(server, "ACL LOG 1");
        return Number(entry?.[1]) >= 6;
      });
      login.password = "second";
      await check();
    });
  }
});

describe("a token is renewed on connections that stay open", { concurrency: true }, () => {
  /** Deleting a user closes each connection that is still logged in as that. */
  async function expire(t: TestContext, server: Server, db: Db, issue: () => void) {
    for (const name of ["first", "second"])
      await run(server, `ACL SETUSER ${name} on >token ~* &* +@all`);
    const check = await serve(t, db);
    const before = await connectionsOf(server);
    issue();
    await until(
      "all have logged in again",
      async () => !/user=first/.test(await run(server, "CLIENT LIST")),
    );
    await run(server, "ACL DELUSER first");
    await check();
    const after = await connectionsOf(server);
    assert.deepEqual(
      before.filter((name) => !after.includes(name)),
      [],
    );
  }

  it("before its `expiresAt`, also if asking for it fails once", async (t) => {
    const server = await serverFor(t);
    let [username, failures] = ["first", 0];
    const credentials = async () => {
      if (failures-- > 0) throw new Error("the secret is out");
      return { username, password: "token", expiresAt: new Date(Date.now() + 300) };
    };
    const db = open(t, server, { credentials });
    await expire(t, server, db, () => {
      username = "second";
      failures = 1;
    });
    assert.match(db.log.join(), /could not log in again/);
    assert.doesNotMatch(db.log.join(), /secret/);
  });

  it("when a streaming provider of node-redis has the next", async (t) => {
    const server = await serverFor(t);
    const listeners = new Set<{ onNext(credentials: object): void }>();
    const client = createClient({
      url: server.url,
      credentialsProvider: {
        type: "streaming-credentials-provider",
        async subscribe(listener) {
          listeners.add(listener);
          return [
            { username: "first", password: "token" },
            { dispose: () => listeners.delete(listener) },
          ];
        },
        onReAuthenticationError: ignore,
      },
    });
    const db = withNodeRedis(client, quiet);
    await expire(t, server, db, () => {
      for (const listener of listeners) listener.onNext({ username: "second", password: "token" });
    });
    await db.close();
    assert.equal(listeners.size, 0);
  });
});

it("says what is wrong with a login, and never shows the password", async (t) => {
  const server = await serverFor(t, "--requirepass", "right");
  const at = (login: string, path = "") =>
    connect(`redis://${login}127.0.0.1:${server.port}${path}`, quiet);
  assert.equal((await failsWith("Server", balance.get(at("")))).code, "NOAUTH");
  const wrong = await failsWith("Server", balance.get(at(":hunter2@")));
  assert.deepEqual([wrong.code, wrong.isOutcomeUnknown], ["WRONGPASS", false]);
  assert.doesNotMatch(
    inspect([wrong, at(":hunter2@")], { depth: 20, showHidden: true }),
    /hunter2/,
  );
  assert.match((await failsWith("Server", balance.get(at(":right@", "/99")))).message, /DB index/);
  assert.equal(await balance.get(at(":right@")), undefined);
});

it("connects to a Unix socket, and ignores a password that the server does not need", async (t) => {
  const path = join(folderFor(t), "redis 1.sock");
  const server = await serverFor(t, "--unixsocket", path);
  await balance.set(connect(` unix://${path}?db=1\n`, { credentials: { password: "x" } }), 1n);
  assert.equal(await balance.get(connect({ url: server.url, database: 1 })), 1n);
});

it("refuses settings that make no sense, and repeats no password", () => {
  const url = "redis://127.0.0.1:1";
  for (const [target, expected] of [
    [undefined, /expected a URL, or settings/],
    [{ url, cluster: url }, /one of `url`, `cluster` and `sentinel`/],
    [{ cluster: [] }, /at least one node/],
    [{ cluster: [url, "rediss://127.0.0.1:1"] }, /all with `rediss:`/],
    [{ url, password: "hunter2" }, /`password` is not a setting/],
    [{ url: "rediss://127.0.0.1:1", tls: false }, /cannot have `tls: false`/],
    [{ url, database: -1 }, /whole number/],
    [{ url, timeout: 0 }, /`timeout` must be/],
    [{ sentinel: { urls: [url] } }, /a `name`/],
    [new Redis({ lazyConnect: true }), /keyplan-runtime\/ioredis/],
    [`${url}?ssl=true`, /`ssl` is not a setting/],
    ...[
      "",
      "127.0.0.1:6379",
      "http://a",
      `${url}/x`,
      "redis://:hunter2%@a",
      "redis://a:1#hunter2@a",
      "redis://a:1?hunter2@a",
    ].map((text) => [text, /expected a URL such as/] as const),
  ] as const) {
    assert.throws(
      () => connect(target as never),
      (error: Error) => expected.test(error.message) && !inspect(error).includes("hunter2"),
      inspect(target, { depth: 1 }),
    );
  }
});
