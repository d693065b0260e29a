// Real servers for the tests, and the faults that they can be given.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { Server } from "keyplan-runtime/testing";
import { BUILT } from "../support.js";

type Word = string | number | Buffer;

/** Where a client connects. */
export interface Target {
  readonly port: number;
  readonly isCluster?: boolean;
  /** Present if the port is that of a Sentinel: its name for the primary. */
  readonly sentinelName?: string;
}

export async function until(what: string, holds: () => unknown, limit = 20_000): Promise<void> {
  for (const end = performance.now() + limit; !(await holds()); await sleep(10)) {
    assert.ok(performance.now() < end, `waited too long until ${what}`);
  }
}

/** Runs one command by hand, on whichever node has its key. A first word may be several. */
export async function run<T = string>(target: Target, words: string, ...rest: Word[]): Promise<T> {
  const [name = "", ...args] = words.split(" ");
  const settings = { retryStrategy: null, enableReadyCheck: false, protocol: 2 } as const;
  const redis = new Redis(target.port, "127.0.0.1", settings).on("error", () => {});
  try {
    return (await redis.call(name, ...args, ...rest)) as T;
  } catch (error) {
    const port = /^MOVED .*:(\d+)$/.exec((error as Error).message)?.[1];
    if (port === undefined) throw error;
    return run({ port: Number(port) }, words, ...rest);
  } finally {
    redis.disconnect();
  }
}

/** A server that ends with the test. */
export async function serverFor(t: TestContext, ...args: string[]): Promise<Server> {
  const server = await Server.start({ args });
  t.after(() => server.stop());
  return server;
}

/** An empty folder that goes with the test. */
export function folderFor(t: TestContext): string {
  const folder = mkdtempSync(join(tmpdir(), "keyplan-test-"));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Makes the user of a service, with the rules that `keyplan acl` prints and the password `hush`. */
export async function grant(server: Server, registry: string, service: string, ...more: string[]) {
  const args = ["acl", service, "--registry", registry, ...more];
  const input = execFileSync(join(BUILT, "keyplan"), args, { stdio: "pipe" });
  assert.equal(String(execFileSync("redis-cli", ["-p", `${server.port}`], { input })), "OK\n");
  await run(server, `ACL SETUSER ${service} on >hush`);
}

/** How often the server has run a command. */
export async function calls(target: Target, command: string): Promise<number> {
  const stats = await run(target, "INFO commandstats");
  return Number(new RegExp(`cmdstat_${command}:calls=(\\d+)`).exec(stats)?.[1] ?? 0);
}

/** Lowers `maxmemory` until the server refuses what would add data. */
export async function fill(server: Server): Promise<void> {
  await run(server, "CONFIG SET maxmemory 1");
}

export async function freePort(): Promise<number> {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), "close");
  return port;
}

/** Makes a certificate for `localhost` and 127.0.0.1, which servers and clients both show. */
export function certificateFor(t: TestContext) {
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(folderFor(t), name)) as [
    string,
    string,
  ];
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1`;
  execFileSync("openssl", [...request.split(" "), "-out", cert, "-keyout", key], { stdio: "pipe" });
  return {
    args: ["--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-cert-file", cert],
    tls: { ca: readFileSync(cert), cert: readFileSync(cert), key: readFileSync(key) },
  };
}

/** Sentinel closes the connections of a server that it promotes. */
export const isPrimary = (node: Target) =>
  run<string[]>(node, "ROLE").then(
    ([role]) => role === "master",
    () => false,
  );

export function untilInSync(replica: Target): Promise<void> {
  return until("the replica is in sync", async () =>
    (await run(replica, "INFO replication").catch(() => "")).includes("master_link_status:up"),
  );
}

/** The names of the connections that keyplan has open. */
export async function connectionsOf(server: Target): Promise<string[]> {
  return (await run(server, "CLIENT LIST")).match(/(?<= name=)\S*keyplan-\S+/g) ?? [];
}

/** A Sentinel that knows the primary as `main`. Each of `settings` is a name and a value. */
export async function watcherFor(
  t: TestContext,
  { port }: Target,
  settings: Record<string, number> = {},
) {
  const config = join(folderFor(t), "sentinel.conf");
  const lines = Object.entries(settings).map(([name, value]) => `sentinel ${name} main ${value}\n`);
  writeFileSync(config, `sentinel monitor main 127.0.0.1 ${port} 1\n${lines.join("")}`);
  const sentinel = await Server.start({ config, args: ["--sentinel"] });
  t.after(() => sentinel.stop());
  return sentinel;
}

/** A primary, its replica, and a Sentinel that fails over only when it is told to. */
export async function sentinelFor(t: TestContext) {
  const primary = await serverFor(t, "--repl-diskless-sync-delay", "0");
  const replica = await serverFor(t, "--replicaof", primary.host, `${primary.port}`);
  await untilInSync(replica);
  const sentinel = await watcherFor(t, primary);
  const failOver = async () => {
    await until("Sentinel fails over", () =>
      run(sentinel, "SENTINEL FAILOVER main").catch(() => false),
    );
    await until("the replica is promoted", () => isPrimary(replica));
  };
  return { port: sentinel.port, sentinelName: "main", primary, replica, sentinel, failOver };
}

const SLOTS = ["0 5460", "5461 10922", "10923 16383"];

/** Three primaries, and then perhaps a replica of each. */
export class Cluster implements Target {
  readonly isCluster = true;
  readonly nodes: Server[] = [];
  readonly #busPorts = new Map<Server, number>();
  readonly #settings: () => Promise<string[]>;

  private constructor(settings: () => Promise<string[]>) {
    this.#settings = settings;
  }

  get port(): number {
    return this.node(0).port;
  }

  node(index: number): Server {
    return this.nodes[index] ?? assert.fail("no such node");
  }

  /** `more` returns further arguments for each node. */
  static async start(
    withReplicas = false,
    more = async (): Promise<string[]> => [],
  ): Promise<Cluster> {
    const settings = `--cluster-enabled yes --cluster-node-timeout ${withReplicas ? 1500 : 60_000} --cluster-replica-validity-factor 0 --cluster-allow-replica-migration no --repl-diskless-sync-delay 0 --repl-ping-replica-period 1`;
    const cluster = new Cluster(async () => [...settings.split(" "), ...(await more())]);
    const { nodes } = cluster;
    while (nodes.length < (withReplicas ? 6 : 3)) {
      const node = await cluster.#startNode();
      await run(node, "CLUSTER SET-CONFIG-EPOCH", nodes.length + 1);
      if (nodes.length < 3) await run(node, `CLUSTER ADDSLOTSRANGE ${SLOTS[nodes.length]}`);
      await cluster.#meet(node);
      nodes.push(node);
    }
    for (const [index, replica] of nodes.slice(3).entries()) {
      const id = await run(cluster.node(index), "CLUSTER MYID");
      await until("a replica follows", () =>
        run(replica, "CLUSTER REPLICATE", id).catch(() => false),
      );
    }
    for (const [index, node] of nodes.entries()) {
      await until("the cluster is up", async () => {
        const replicas = (await run(node, "CLUSTER NODES")).split("slave").length - 1;
        const state = (await run(node, "CLUSTER INFO")) + (await run(node, "INFO replication"));
        const isInSync = index < 3 || state.includes("master_link_status:up");
        return replicas === nodes.length - 3 && state.includes("cluster_state:ok") && isInSync;
      });
    }
    return cluster;
  }

  async #startNode(): Promise<Server> {
    const busPort = await freePort();
    const args = [...(await this.#settings()), "--cluster-port", `${busPort}`];
    const node = await Server.start({ args });
    this.#busPorts.set(node, busPort);
    return node;
  }

  async #meet(node: Server): Promise<void> {
    for (const other of this.nodes) {
      await run(node, `CLUSTER MEET 127.0.0.1 ${other.port} ${this.#busPorts.get(other)}`);
    }
  }

  /**
   * Puts a new node in the place of a primary, as an operator does. Returns the old one, which is
   * still up and belongs to no cluster. `prepare` gets the new one before it joins.
   */
  async replace(old: Server, prepare?: (node: Server) => Promise<unknown>): Promise<Server> {
    const node = await this.#startNode();
    await prepare?.(node);
    const [oldId, id] = [await run(old, "CLUSTER MYID"), await run(node, "CLUSTER MYID")];
    const others = this.nodes.filter((other) => other !== old);
    const allSee = async (state: string) => {
      const views = await Promise.all([old, ...others].map((other) => run(other, "CLUSTER NODES")));
      return views.every((view) => new RegExp(`^${id} \\S+ ${state}`, "m").test(view));
    };
    await this.#meet(node);
    this.nodes.push(node);
    await until("it follows", () => run(node, "CLUSTER REPLICATE", oldId).catch(() => false));
    await untilInSync(node);
    await until("all know the replica", () => allSee("slave "));
    // An election can fail, and is repeated only after four node timeouts. Without replicas, those are long.
    const hasReplicas = others.length > 2;
    await until(
      "it is promoted",
      async () => {
        await run(node, hasReplicas ? "CLUSTER FAILOVER" : "CLUSTER FAILOVER TAKEOVER").catch(
          () => {},
        );
        await sleep(500);
        return isPrimary(node);
      },
      60_000,
    );
    // Valkey can leave the old node a primary, without slots.
    await until("all know the primary", () => allSee("master .* connected \\d"));
    for (const other of [...others, node]) {
      await until("it forgets", () => run(other, "CLUSTER FORGET", oldId).catch(() => false));
    }
    await run(old, "CLUSTER RESET HARD");
    this.nodes.splice(this.nodes.indexOf(old), 1, this.nodes.pop() as Server);
    return old;
  }

  /** The index of the primary that had the key at the start. */
  async firstOwner(key: string): Promise<number> {
    const slot = await run<number>(this, "CLUSTER KEYSLOT", key);
    return SLOTS.findIndex((range) => slot <= Number(range.split(" ")[1]));
  }

  /** The port of the primary that has the key now. */
  async ownerPort(key: string): Promise<number> {
    const slot = await run<number>(this, "CLUSTER KEYSLOT", key);
    const ranges = await run<[number, number, [string, number]][]>(this, "CLUSTER SLOTS");
    const range = ranges.find(([first, last]) => first <= slot && slot <= last);
    return range?.[2][1] ?? assert.fail("no node has the key");
  }

  /** Starts to move the key's slot to the next primary. */
  async beginMigration(key: string) {
    const primaries: Server[] = [];
    for (const node of this.nodes) if (await isPrimary(node)) primaries.push(node);
    const port = await this.ownerPort(key);
    const owner = primaries.findIndex((node) => node.port === port);
    const [from, to, third] = [...primaries, ...primaries].slice(owner) as [Server, Server, Server];
    const slot = await run<number>(this, "CLUSTER KEYSLOT", key);
    const [fromId, toId] = [await run(from, "CLUSTER MYID"), await run(to, "CLUSTER MYID")];
    await run(to, `CLUSTER SETSLOT ${slot} IMPORTING ${fromId}`);
    await run(from, `CLUSTER SETSLOT ${slot} MIGRATING ${toId}`);
    const move = (key: string) => run(from, `MIGRATE 127.0.0.1 ${to.port}`, key, 0, 5000);
    const finish = async () => {
      await until("all keys have moved", async () => {
        const keys = await run<string[]>(from, `CLUSTER GETKEYSINSLOT ${slot} 100`);
        for (const key of keys) await move(key);
        return keys.length === 0;
      });
      for (const node of [to, from, third]) {
        await run(node, `CLUSTER SETSLOT ${slot} NODE ${toId}`);
      }
    };
    return { move, finish };
  }

  async stop(): Promise<void> {
    await Promise.all(this.nodes.map((node) => node.stop()));
  }
}

/** A cluster that ends with the test. */
export async function clusterFor(t: TestContext, ...settings: Parameters<typeof Cluster.start>) {
  const cluster = await Cluster.start(...settings);
  t.after(() => cluster.stop());
  return cluster;
}
