// Operations on real servers, against the faster client with `JSON` and the fastest validator.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { connect, type Db, type Schema } from "keyplan-runtime";
import { Server } from "keyplan-runtime/testing";
import * as k from "../generated/speed.js";
import { Cluster } from "../redis/servers.js";
import { ROOT } from "../support.js";
import {
  byClient,
  type Client,
  clusterClients,
  type ServerClient,
  serverClients,
} from "./clients.js";
import * as peers from "./peers.js";
import { largeOrder, orders, sessions } from "./samples.js";
import { compare, heading, looping, stopwatch } from "./timing.js";

/** V8 optimises a function after some thousand calls, which as many rounds before these make. */
const ROUNDS = 31;

type Work = () => Promise<unknown>;

/** keyplan takes a 64-bit id as a `bigint`, and the hand-written code as a `number`. */
const idOf = (plain: number) => ({ plain, exact: BigInt(plain) });
export type Id = ReturnType<typeof idOf>;

export const ID = idOf(7919);
export const ids = Array.from({ length: 100 }, (_, index) => idOf(7919 * (index + 1)));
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

export const caches = () => [
  cache("120 B", "session", k.Session, peers.session, sessions[0] as k.Session),
  cache("1.6 KB", "order", k.Order, peers.order, orders[0] as k.Order),
];

const fill = (db: Db, { key, value }: Cache) =>
  Promise.all(ids.map((id) => key(id).set(db, value)));

/** keyplan, and the clients to write the same with by hand. */
interface Sides<C extends Client> {
  readonly db: Db;
  readonly clients: readonly C[];
}

type OneServer = Sides<ServerClient>;

function versus<C extends Client>(
  { clients }: Sides<C>,
  name: string,
  target: number,
  ours: Work,
  byHand: (client: C) => Promise<unknown>,
  tasks = 1,
) {
  const calls = /100|MB/.test(name) ? 10 : 300;
  const peers = byClient(clients, (client) => looping(tasks, calls, () => byHand(client)));
  return compare(name, target, looping(tasks, calls, ours), peers, ROUNDS);
}

async function get(
  sides: Sides<Client>,
  { size, key, name, read }: Cache,
  target: number,
  tasks = 1,
) {
  assert.ok(await key(ID).get(sides.db));
  await versus(
    sides,
    `get, ${size}${tasks > 1 ? `, ${tasks} at once` : ""}`,
    target,
    () => key(ID).get(sides.db),
    async ({ get }) => read(await get(name(ID))),
    tasks,
  );
}

function set(sides: OneServer, { size, value, key, name, write }: Cache, target: number) {
  return versus(
    sides,
    `set, ${size}`,
    target,
    () => key(ID).set(sides.db, value),
    ({ set }) => set(name(ID), write()),
  );
}

async function batches(sides: OneServer, { size, value, key, name, read, write }: Cache) {
  const { db } = sides;
  await versus(
    sides,
    `100 get at once, against a pipeline, ${size}`,
    2,
    () => Promise.all(ids.map((id) => key(id).get(db))),
    async ({ getBatch }) => (await getBatch(ids.map(name))).map(read),
  );
  await versus(
    sides,
    `100 set at once, against a pipeline, ${size}`,
    1.5,
    () => Promise.all(ids.map((id) => key(id).set(db, value))),
    ({ setBatch }) => setBatch(ids.map((id) => [name(id), write()])),
  );
}

async function hits(sides: OneServer, { size, key, name, read }: Cache) {
  const { db } = sides;
  const mget = async (client: ServerClient) => (await client.mget(ids.map(name))).map(read);
  await versus(
    sides,
    `getOrLoad, a hit, ${size}`,
    1,
    () => key(ID).getOrLoad(db, unreachable),
    async ({ get }) => read(await get(name(ID))),
  );
  await versus(sides, `getMany of 100, ${size}`, 1, () => db.getMany(ids.map(key)), mget);
  await versus(
    sides,
    `getOrLoadMany, 100 hits, ${size}`,
    1,
    () => db.getOrLoadMany(ids.map(key), unreachable),
    mget,
  );
}

/** The hand-written form takes no leases, so it can store a stale value. */
async function misses({ db, clients }: OneServer, { size, value, key, name, write }: Cache) {
  const missing = (work: Work) => async () => {
    await clients[0]?.call("UNLINK", ...ids.map(name));
    const stop = stopwatch();
    await work();
    return stop(1);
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
  const byHand = byClient(clients, (client) =>
    missing(async () => {
      await client.mget(ids.map(name));
      await client.setBatch(ids.map((id) => [name(id), write()]));
    }),
  );
  await compare(`${title}, against code without leases`, undefined, ours, byHand);
}

async function hash(sides: OneServer) {
  const session = sessions[0] as k.Session;
  const plain = JSON.parse(k.Session.toJson(session));
  const check = peers.fastest(peers.session, plain);
  await versus(
    sides,
    "set of a hash",
    1,
    () => k.sessionHash({ id: ID.exact }).set(sides.db, session),
    ({ setHash }) => {
      check(plain);
      return setHash(`hash:${ID.plain}`, { ...plain, verified: Number(plain.verified) });
    },
  );
  await versus(
    sides,
    "get of a hash",
    1,
    () => k.sessionHash({ id: ID.exact }).get(sides.db),
    async ({ getHash }) => {
      const fields = await getHash(`hash:${ID.plain}`);
      const [deviceId, expiresAt] = [Number(fields.deviceId), Number(fields.expiresAt)];
      return check({ ...fields, deviceId, expiresAt, verified: fields.verified === "1" });
    },
  );
}

/** The hand-written call runs the script as it is declared, which sets no TTL. */
async function script(sides: OneServer) {
  const lua = readFileSync(join(ROOT, "benches/registries/take_quota.lua"), "utf8");
  const digest = String(await sides.clients[0]?.call("SCRIPT", "LOAD", lua));
  const [org, team] = ids as [Id, Id];
  const key = (id: Id) => k.quota({ org: ID.exact, team: id.exact });
  const name = (id: Id) => `quota:{${ID.plain}}:${id.plain}`;
  await versus(
    sides,
    "A declared script",
    1,
    () => k.takeQuota(sides.db, { org: key(org), team: key(team), amount: 1n, limit: 10n ** 12n }),
    ({ evalSha }) => evalSha(digest, [name(org), name(team)], ["1", String(1e12)]),
  );
}

async function onOneServer(title: string, measure: (sides: OneServer) => Promise<void>) {
  const server = await Server.start();
  const sides = { db: connect(server.url), clients: await serverClients(server.url) };
  heading(title, true);
  await measure(sides);
  for (const each of [sides.db, ...sides.clients]) await each.close();
  await server.stop();
}

export function operations(): Promise<void> {
  return onOneServer("The commonest operations", async (sides) => {
    for (const each of caches()) {
      await fill(sides.db, each);
      await get(sides, each, 1.4);
      await set(sides, each, 1.2);
      await batches(sides, each);
    }
    await script(sides);
  });
}

export function others(): Promise<void> {
  return onOneServer("Other operations", async (sides) => {
    const [small, medium] = caches() as [Cache, Cache];
    const large = cache("1 MB", "order", k.Order, peers.order, largeOrder);
    for (const each of [small, medium]) {
      await fill(sides.db, each);
      await get(sides, each, 1, 16);
      await hits(sides, each);
    }
    await misses(sides, small);
    await set(sides, large, 0.9);
    await get(sides, large, 1);
    await hash(sides);
  });
}

export async function cluster(): Promise<void> {
  const servers = await Cluster.start();
  const [small] = caches() as [Cache];
  const { key, name, read } = small;
  const db = connect({ cluster: servers.node(0).url });
  const sides = { db, clients: await clusterClients(servers.port) };
  heading("A cluster", true);
  await fill(db, small);
  await get(sides, small, 1);
  await versus(
    sides,
    "getMany of 100, 120 B",
    1,
    () => db.getMany(ids.map(key)),
    async ({ getBatch }) => (await getBatch(ids.map(name))).map(read),
  );
  for (const each of [db, ...sides.clients]) await each.close();
  await servers.stop();
}
