// The three deployments, with the faults that only they can have.
//
// A failover loses the writes that a replica has not yet been sent, and no client can prevent it.
// So before each one the primary stops taking writes, and its replica catches up. Calls are still
// cut off in flight, but the checks need excuse no loss.

import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Server } from "keyplan-runtime/testing";
import {
  clusterFor,
  isPrimary,
  run,
  serverFor,
  type Target,
  until,
  untilInSync,
  watcherFor,
} from "../redis/servers.js";
import { now, type World } from "./world.js";

/** How long clients may take to leave a primary that is still up. */
const FOLLOWING = 3000;
const PATIENCE = 90_000;

/** Brings a fault about at `primary`, which has `key`, and ends it. */
export type Fault = (world: World, primary: Server, key: string) => Promise<unknown>;

export interface Deployment {
  readonly target: Target;
  readonly nodes: readonly Server[];
  readonly faults: Record<string, Fault>;
  /** The longest freeze that causes no failover. */
  readonly longestFreeze: number;
  primaryOf(key: string): Promise<Server>;
}

/** Gives a new or restarted node the user that the workloads log in as. */
export type Prepare = (node: Server) => Promise<unknown>;

export type Start = (t: TestContext, prepare: Prepare) => Promise<Deployment>;

const field = async (node: Server, name: string) =>
  new RegExp(`^${name}:(.*)\r`, "m").exec(await run(node, "INFO replication"))?.[1];

async function catchUp(primary: Server, replica: Server): Promise<void> {
  await run(primary, "CLIENT PAUSE 600000 WRITE");
  const offset = Number(await field(primary, "master_repl_offset"));
  const isCaughtUp = async () => Number(await field(replica, "slave_repl_offset")) >= offset;
  await until("the replica has every write", isCaughtUp);
}

export const oneServer: Start = async (t, prepare) => {
  // A killed process loses nothing that it has written to this file.
  const durable = "--appendonly yes --appendfsync no --auto-aof-rewrite-min-size 4mb";
  const server = await serverFor(t, ...durable.split(" "));
  const restart: Fault = async (world) => {
    await server.kill();
    await sleep(world.random(3000));
    world.rotationUntil = Infinity;
    await server.restart();
    await until("it has its user again", () => prepare(server).catch(() => false));
    world.rotationUntil = now() + 2000;
  };
  return {
    target: server,
    nodes: [server],
    faults: { restart },
    longestFreeze: 6000,
    primaryOf: async () => server,
  };
};

export const behindSentinel: Start = async (t, prepare) => {
  const startNode = (...args: string[]) => serverFor(t, "--repl-diskless-sync-delay", "0", ...args);
  let primary = await startNode();
  const startReplica = async () => {
    const node = await startNode("--replicaof", primary.host, `${primary.port}`);
    await untilInSync(node);
    return node;
  };
  const nodes = [primary, await startReplica()];
  const settings = { "down-after-milliseconds": 3000, "failover-timeout": 5000 };
  const sentinel = await watcherFor(t, primary, settings);
  const named = async () =>
    (await run<string[]>(sentinel, "SENTINEL GET-MASTER-ADDR-BY-NAME main"))[1];

  /** The old primary is replaced by a new node. */
  const failOver =
    (trouble: (world: World, old: Server) => unknown): Fault =>
    async (world, old) => {
      const replica = nodes.find((node) => node !== old) as Server;
      await until(
        "Sentinel knows the replica",
        async () => {
          const replicas = await run<string[][]>(sentinel, "SENTINEL REPLICAS main");
          return replicas.some((fields) =>
            ["slave", "ok", `${replica.port}`].every((word) => fields.includes(word)),
          );
        },
        PATIENCE,
      );
      await catchUp(old, replica);
      await trouble(world, old);
      await until(
        "Sentinel names the replica",
        async () => (await named()) === `${replica.port}`,
        PATIENCE,
      );
      world.splitUntil = Math.min(world.splitUntil, now() + FOLLOWING);
      primary = replica;
      await world.expectRecovery("the promotion");
      await old.stop();
      const fresh = await startReplica();
      await prepare(fresh);
      nodes.splice(0, 2, primary, fresh);
      await until(
        "the failover is over",
        async () =>
          (await run<string[]>(sentinel, "SENTINEL MASTER main")).includes(`${primary.port}`),
        PATIENCE,
      );
      await run(sentinel, "SENTINEL RESET main");
    };
  return {
    target: { port: sentinel.port, sentinelName: "main" },
    nodes,
    faults: {
      "kill the primary": failOver((_, old) => old.kill()),
      "freeze the primary": failOver((_, old) => old.freeze()),
      "switch over": failOver((world) => {
        world.splitUntil = Infinity;
        return until("Sentinel fails over", () =>
          run(sentinel, "SENTINEL FAILOVER main").catch(() => false),
        );
      }),
    },
    longestFreeze: 600,
    primaryOf: async () => primary,
  };
};

export const inCluster: Start = async (t, prepare) => {
  // The timeout is long enough for a busy machine to cause no failover.
  const cluster = await clusterFor(t, true, async () => ["--cluster-node-timeout", "4000"]);
  const { nodes } = cluster;
  const primaryOf = async (key: string) => {
    const port = await cluster.ownerPort(key);
    return nodes.find((node) => node.port === port) ?? assert.fail("no node has the key");
  };
  const replicaOf = async (primary: Server) => {
    for (const node of nodes)
      if ((await field(node, "master_port")) === `${primary.port}`) return node;
    return assert.fail("the primary has no replica");
  };
  const untilWhole = async () => {
    const isWhole = async (node: Server) => {
      const view = await run(node, "CLUSTER NODES");
      const isInSync = (await field(node, "master_link_status")) !== "down";
      return isInSync && view.split("slave").length === 4 && !/fail|disconnected/.test(view);
    };
    for (const node of nodes) await until("the cluster is whole", () => isWhole(node), PATIENCE);
  };
  const failOver =
    (isKill: boolean): Fault =>
    async (world, old) => {
      const replica = await replicaOf(old);
      await catchUp(old, replica);
      await (isKill ? old.kill() : old.freeze());
      await until("the replica is promoted", () => isPrimary(replica), PATIENCE);
      await world.expectRecovery("the promotion");
      // A restart also ends a freeze, and keeps it from taking writes that it is about to lose.
      world.rotationUntil = Infinity;
      await old.restart();
      await until("it steps down", async () => (await field(old, "role")) === "slave", PATIENCE);
      await prepare(old);
      world.rotationUntil = now() + 2000;
      await untilWhole();
    };
  return {
    target: cluster,
    nodes,
    faults: {
      "kill a primary": failOver(true),
      "freeze a primary": failOver(false),
      async "replace a primary"(world, old) {
        world.splitUntil = Infinity;
        await cluster.replace(old, prepare);
        world.splitUntil = now();
        t.after(() => old.stop());
        await world.expectRecovery("the old node has left");
        await old.stop();
        await untilWhole();
      },
      async "move a slot"(world, _, key) {
        const migration = await cluster.beginMigration(key);
        await sleep(world.random(1000));
        await migration.move(key);
        await sleep(world.random(1000));
        world.splitUntil = Infinity;
        await migration.finish();
        world.splitUntil = now();
      },
    },
    longestFreeze: 600,
    primaryOf,
  };
};
