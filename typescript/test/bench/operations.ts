// Operations on real servers, against the same client with `JSON` and the fastest validator.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Db, Schema } from "keyplan-runtime";
import { Server } from "keyplan-runtime/testing";
import * as k from "../generated/speed.js";
import { Cluster } from "../redis/servers.js";
import { ROOT } from "../support.js";
import { type Client, clusterClients, type ServerClient, serverClients } from "./clients.js";
import * as peers from "./peers.js";
import { largeOrder, orders, sessions } from "./samples.js";
import { compare, heading, looping } from "./timing.js";

/** V8 optimises a function after some thousand calls, and a round makes fewer than a hundred. */
const ROUNDS = 71;

type Work = () => Promise<unknown>;

/** keyplan takes a 64-bit id as a `bigint`, and the hand-written code as a `number`. */
const idOf = (plain: number) => ({ plain, exact: BigInt(plain) });
type Id = ReturnType<typeof idOf>;

const ID = idOf(7919);
const ids = Array.from({ length: 100 }, (_, index) => idOf(7919 * (index + 1)));
const unreachable = () => assert.fail("a hit read the source");

/** A cache, with what each side needs for it. */
function cache<V>(size: string, prefix: string, schema: Schema<V>, checks: peers.Peers, value: V) {
  const entry = (prefix === "session" ? k.sessionById : k.orderById) as typeof k.sessionById;
  const plain = JSON.parse(schema.toJson(value));
  const check = peers.fastest(checks, plain);
  return {
    size,
    value: value as k.Session,
    key: (id: Id) => entry({ id: id.exact }),
    name: (id: Id) => `${prefix}:${id.plain}`,
    read: (stored: string | null) => check(JSON.parse(stored ?? "")),
    write: () => JSON.stringify(check(plain)),
  };
}

type Cache = ReturnType<typeof cache>;

const caches = () => [
  cache("120 B", "session", k.Session, peers.session, sessions[0] as k.Session),
  cache("1.6 KB", "order", k.Order, peers.order, orders[0] as k.Order),
];

const fill = (db: Db, { key, value }: Cache) =>
  Promise.all(ids.map((id) => key(id).set(db, value)));

function versus(name: string, target: number | undefined, ours: Work, byHand: Work, tasks = 1) {
  const peer = { "by hand": looping(tasks, byHand) };
  return compare(name, target, looping(tasks, ours), peer, ROUNDS);
}

async function get({ db, get }: Client, { size, key, name, read }: Cache, tasks = 1) {
  assert.ok(await key(ID).get(db));
  const title = `get, ${size}${tasks > 1 ? `, ${tasks} at once` : ""}`;
  await versus(
    title,
    1,
    () => key(ID).get(db),
    async () => read(await get(name(ID))),
    tasks,
  );
}

function set({ db, set }: ServerClient, { size, value, key, name, write }: Cache) {
  return versus(
    `set, ${size}`,
    0.9,
    () => key(ID).set(db, value),
    () => set(name(ID), write()),
  );
}

async function many(client: ServerClient, { size, value, key, name, read, write }: Cache) {
  const { db } = client;
  const mget = async () => (await client.mget(ids.map(name))).map(read);
  await versus(
    `getOrLoad, a hit, ${size}`,
    1,
    () => key(ID).getOrLoad(db, unreachable),
    async () => read(await client.get(name(ID))),
  );
  await versus(`getMany of 100, ${size}`, 1, () => db.getMany(ids.map(key)), mget);
  await versus(
    `getOrLoadMany, 100 hits, ${size}`,
    1,
    () => db.getOrLoadMany(ids.map(key), unreachable),
    mget,
  );
  await versus(
    `A batch of 100 get, ${size}`,
    1,
    () => Promise.all(ids.map((id) => key(id).get(db))),
    async () => (await client.getBatch(ids.map(name))).map(read),
  );
  await versus(
    `A batch of 100 set, ${size}`,
    0.9,
    () => Promise.all(ids.map((id) => key(id).set(db, value))),
    () => client.setBatch(ids.map((id) => [name(id), write()])),
  );
}

/** The hand-written form takes no leases, so it can store a stale value. */
async function misses(client: ServerClient, { size, value, key, name, write }: Cache) {
  const { db } = client;
  const missing = (work: Work) => async () => {
    await client.call("UNLINK", ...ids.map(name));
    const start = performance.now();
    await work();
    return performance.now() - start;
  };
  const ours = missing(() =>
    db.getOrLoadMany(ids.map(key), (keys) => keys.map((key) => [key, value])),
  );
  const title = `getOrLoadMany, 100 misses, ${size}`;
  await compare(title, 2, ours, {
    "100 getOrLoad": missing(() =>
      Promise.all(ids.map((id) => key(id).getOrLoad(db, () => value))),
    ),
  });
  await compare(title, undefined, ours, {
    "by hand, without leases": missing(async () => {
      await client.mget(ids.map(name));
      await client.setBatch(ids.map((id) => [name(id), write()]));
    }),
  });
}

async function hash({ db, getHash, setHash }: ServerClient) {
  const session = sessions[0] as k.Session;
  const plain = JSON.parse(k.Session.toJson(session));
  const check = peers.fastest(peers.session, plain);
  await versus(
    "set of a hash",
    1,
    () => k.sessionHash({ id: ID.exact }).set(db, session),
    () => {
      check(plain);
      return setHash(`hash:${ID.plain}`, { ...plain, verified: Number(plain.verified) });
    },
  );
  await versus(
    "get of a hash",
    1,
    () => k.sessionHash({ id: ID.exact }).get(db),
    async () => {
      const fields = await getHash(`hash:${ID.plain}`);
      const [deviceId, expiresAt] = [Number(fields.deviceId), Number(fields.expiresAt)];
      return check({ ...fields, deviceId, expiresAt, verified: fields.verified === "1" });
    },
  );
}

/** The hand-written call runs the script as it is declared, which sets no TTL. */
async function script({ db, call, evalSha }: ServerClient) {
  const lua = readFileSync(join(ROOT, "benches/registries/take_quota.lua"), "utf8");
  const digest = String(await call("SCRIPT", "LOAD", lua));
  const [org, team] = ids as [Id, Id];
  const key = (id: Id) => k.quota({ org: ID.exact, team: id.exact });
  const name = (id: Id) => `quota:{${ID.plain}}:${id.plain}`;
  await versus(
    "A declared script",
    1,
    () => k.takeQuota(db, { org: key(org), team: key(team), amount: 1n, limit: 10n ** 12n }),
    () => evalSha(digest, [name(org), name(team)], ["1", String(1e12)]),
  );
}

export async function operations(): Promise<void> {
  const server = await Server.start();
  const [small, medium] = caches() as [Cache, Cache];
  const large = cache("1 MB", "order", k.Order, peers.order, largeOrder);
  for (const client of await serverClients(server.url)) {
    heading(`One server, through ${client.name}`);
    for (const each of [small, medium]) {
      await fill(client.db, each);
      for (const tasks of [1, 16]) await get(client, each, tasks);
      await set(client, each);
      await many(client, each);
    }
    await misses(client, small);
    await set(client, large);
    await get(client, large);
    await hash(client);
    await script(client);
    await client.close();
  }
  await server.stop();
}

export async function cluster(): Promise<void> {
  const servers = await Cluster.start();
  const [small] = caches() as [Cache];
  const { key, name, read } = small;
  for (const client of await clusterClients(servers.port)) {
    heading(`A cluster, through ${client.name}`);
    await fill(client.db, small);
    await get(client, small);
    await versus(
      "getMany of 100, 120 B",
      1,
      () => client.db.getMany(ids.map(key)),
      async () => (await client.getBatch(ids.map(name))).map(read),
    );
    await client.close();
  }
  await servers.stop();
}
