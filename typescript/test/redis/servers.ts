// Real servers for the tests, and the faults that they can be given.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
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

async function listen(accept: (socket: Socket) => void) {
  const listener = createServer(accept).listen(0, "127.0.0.1");
  await once(listener, "listening");
  return { listener, port: (listener.address() as AddressInfo).port };
}

/** Passes connections on to a server. It can cut one in place of a reply. */
export async function proxyFor(t: TestContext, server: Target) {
  const proxy = { port: 0, losesReplyTo: undefined as string | undefined };
  const { listener, port } = await listen((client) => {
    const upstream = connect(server.port, "127.0.0.1");
    let losesReply = false;
    client.on("data", (data) => {
      if (proxy.losesReplyTo !== undefined && data.includes(proxy.losesReplyTo)) {
        [losesReply, proxy.losesReplyTo] = [true, undefined];
      }
      upstream.write(data);
    });
    upstream.on("data", (data) => (losesReply ? client.destroy() : client.write(data)));
    client.on("error", () => {}).on("close", () => upstream.destroy());
    upstream.on("error", () => {}).on("close", () => client.destroy());
  });
  t.after(() => listener.close());
  proxy.port = port;
  return proxy;
}

const SLOTS = ["0 5460", "5461 10922", "10923 16383"];

/** Three primaries, and then perhaps a replica of each. */
export class Cluster implements Target {
  readonly isCluster = true;
  readonly nodes: Server[];

  private constructor(nodes: Server[]) {
    this.nodes = nodes;
  }

  get port(): number {
    return this.node(0).port;
  }

  node(index: number): Server {
    return this.nodes[index] ?? assert.fail("no such node");
  }

  static async start(withReplicas = false): Promise<Cluster> {
    const nodes: Server[] = [];
    const busPorts: number[] = [];
    while (nodes.length < (withReplicas ? 6 : 3)) {
      const { listener, port } = await listen(() => {});
      await once(listener.close(), "close");
      const settings = `--cluster-enabled yes --cluster-port ${port} --cluster-node-timeout ${withReplicas ? 1500 : 60_000} --cluster-replica-validity-factor 0 --repl-diskless-sync-delay 0 --repl-ping-replica-period 1`;
      const node = await Server.start({ args: settings.split(" ") });
      await run(node, "CLUSTER SET-CONFIG-EPOCH", nodes.length + 1);
      if (nodes.length < 3) await run(node, `CLUSTER ADDSLOTSRANGE ${SLOTS[nodes.length]}`);
      for (const [index, other] of nodes.entries()) {
        await run(node, `CLUSTER MEET 127.0.0.1 ${other.port} ${busPorts[index]}`);
      }
      nodes.push(node);
      busPorts.push(port);
    }
    const cluster = new Cluster(nodes);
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

  /** The index of the primary that had the key at the start. */
  async firstOwner(key: string): Promise<number> {
    const slot = await run<number>(this, "CLUSTER KEYSLOT", key);
    return SLOTS.findIndex((range) => slot <= Number(range.split(" ")[1]));
  }

  /** Starts to move the key's slot to the next primary. */
  async beginMigration(key: string) {
    const owner = await this.firstOwner(key);
    const [from, to] = [this.node(owner), this.node((owner + 1) % 3)];
    const slot = await run<number>(this, "CLUSTER KEYSLOT", key);
    const [fromId, toId] = [await run(from, "CLUSTER MYID"), await run(to, "CLUSTER MYID")];
    await run(to, `CLUSTER SETSLOT ${slot} IMPORTING ${fromId}`);
    await run(from, `CLUSTER SETSLOT ${slot} MIGRATING ${toId}`);
    const move = (key: string) => run(from, `MIGRATE 127.0.0.1 ${to.port}`, key, 0, 5000);
    const finish = async () => {
      for (const key of await run<string[]>(from, `CLUSTER GETKEYSINSLOT ${slot} 100`)) {
        await move(key);
      }
      for (const node of [to, from, this.node((owner + 2) % 3)]) {
        await run(node, `CLUSTER SETSLOT ${slot} NODE ${toId}`);
      }
    };
    return { move, finish };
  }

  async stop(): Promise<void> {
    await Promise.all(this.nodes.map((node) => node.stop()));
  }
}
