// What one would write by hand with each client, in the fastest of its usual forms.

import { Cluster, Redis } from "ioredis";
import { createClient, createCluster } from "redis";

export const TTL = 3_600_000;

type Stored = string | null;
type Fields = Record<string, string>;

export interface Client {
  readonly name: string;
  get(key: string): Promise<Stored>;
  getBatch(keys: string[]): Promise<Stored[]>;
  close(): Promise<unknown>;
}

/** A side for each client, by its name. */
export function byClient<C extends Client, T>(clients: readonly C[], side: (client: C) => T) {
  return Object.fromEntries(clients.map((client) => [client.name, side(client)]));
}

export interface ServerClient extends Client {
  set(key: string, value: string): Promise<unknown>;
  setBatch(pairs: [key: string, value: string][]): Promise<unknown>;
  mget(keys: string[]): Promise<Stored[]>;
  getHash(key: string): Promise<Fields>;
  setHash(key: string, fields: Record<string, string | number>): Promise<unknown>;
  evalSha(digest: string, keys: string[], args: string[]): Promise<unknown>;
  call(name: string, ...args: string[]): Promise<unknown>;
  /** Takes up to 100 new entries for the group `readers`. */
  readGroup(key: string): Promise<{ id: string; message: Fields }[]>;
  /** Returns the function that ends the subscription. */
  subscribe(channel: string, listener: (message: string) => void): Promise<() => unknown>;
}

function fieldsOf(flat: string[]): Fields {
  const fields: Fields = {};
  for (let at = 0; at < flat.length; at += 2) fields[flat[at] as string] = flat[at + 1] as string;
  return fields;
}

function ioredis(url: string): ServerClient {
  const redis = new Redis(url);
  return {
    name: "ioredis",
    get: (key) => redis.get(key),
    async getBatch(keys) {
      const batch = redis.pipeline();
      for (const key of keys) batch.get(key);
      return ((await batch.exec()) ?? []).map(([, reply]) => reply as Stored);
    },
    set: (key, value) => redis.set(key, value, "PX", TTL),
    setBatch(pairs) {
      const batch = redis.pipeline();
      for (const [key, value] of pairs) batch.set(key, value, "PX", TTL);
      return batch.exec();
    },
    mget: (keys) => redis.mget(keys),
    getHash: (key) => redis.hgetall(key),
    setHash: (key, fields) => redis.multi().hset(key, fields).pexpire(key, TTL).exec(),
    evalSha: (digest, keys, args) => redis.evalsha(digest, keys.length, ...keys, ...args),
    call: (name, ...args) => redis.call(name, args),
    async readGroup(key) {
      const found = await redis.xreadgroup(
        "GROUP",
        "readers",
        "a",
        "COUNT",
        100,
        "STREAMS",
        key,
        ">",
      );
      const entries = (found as [string, [string, string[]][]][] | null)?.[0]?.[1] ?? [];
      return entries.map(([id, flat]) => ({ id, message: fieldsOf(flat) }));
    },
    async subscribe(channel, listener) {
      const own = redis.duplicate().on("message", (_, message) => listener(message));
      await own.subscribe(channel);
      return () => own.disconnect();
    },
    close: () => redis.quit(),
  };
}

async function nodeRedis(url: string): Promise<ServerClient> {
  const redis = await createClient({ url }).connect();
  const expiring = { expiration: { type: "PX", value: TTL } } as const;
  return {
    name: "node-redis",
    get: (key) => redis.get(key),
    getBatch(keys) {
      const batch = redis.multi();
      for (const key of keys) batch.get(key);
      return batch.execAsPipeline() as Promise<never>;
    },
    set: (key, value) => redis.set(key, value, expiring),
    setBatch(pairs) {
      const batch = redis.multi();
      for (const [key, value] of pairs) batch.set(key, value, expiring);
      return batch.execAsPipeline();
    },
    mget: (keys) => redis.mGet(keys),
    getHash: (key) => redis.hGetAll(key),
    setHash: (key, fields) => redis.multi().hSet(key, fields).pExpire(key, TTL).exec(),
    evalSha: (digest, keys, args) => redis.evalSha(digest, { keys, arguments: args }),
    call: (...words) => redis.sendCommand(words),
    async readGroup(key) {
      const found = await redis.xReadGroup("readers", "a", { key, id: ">" }, { COUNT: 100 });
      return (found as { messages: never }[] | null)?.[0]?.messages ?? [];
    },
    async subscribe(channel, listener) {
      const own = await redis.duplicate().connect();
      await own.subscribe(channel, listener);
      return () => own.destroy();
    },
    close: () => redis.close(),
  };
}

export async function serverClients(url: string): Promise<ServerClient[]> {
  return [ioredis(url), await nodeRedis(url)];
}

export async function clusterClients(port: number): Promise<Client[]> {
  const nodes = [{ host: "127.0.0.1", port }];
  const [io, pipelining] = [new Cluster(nodes), new Cluster(nodes, { enableAutoPipelining: true })];
  const node = createCluster({ rootNodes: [{ url: `redis://127.0.0.1:${port}` }] });
  await node.connect();
  return [
    {
      name: "ioredis",
      get: (key) => io.get(key),
      getBatch: (keys) => Promise.all(keys.map((key) => pipelining.get(key))),
      close: () => Promise.all([io.quit(), pipelining.quit()]),
    },
    {
      name: "node-redis",
      get: (key) => node.get(key),
      getBatch: (keys) => Promise.all(keys.map((key) => node.get(key))),
      close: () => node.close(),
    },
  ];
}
