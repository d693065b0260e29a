// One `get` on a real server, against the client's own `get`, `JSON.parse` and a validator.

import assert from "node:assert/strict";
import { Redis } from "ioredis";
import { connect as withIoredis } from "keyplan-runtime/ioredis";
import { connect as withNodeRedis } from "keyplan-runtime/node-redis";
import { Server } from "keyplan-runtime/testing";
import { createClient } from "redis";
import { orderById, sessionById } from "../generated/speed.js";
import * as peers from "./peers.js";
import { orders, sessions } from "./samples.js";
import { compare, heading, type Side, sink } from "./timing.js";

const CALLS = 160;

/** A side on which `tasks` loops call `work` side by side. */
function looping(tasks: number, work: () => Promise<unknown>): Side {
  const loop = async () => {
    for (let call = 0; call < CALLS; call += tasks) sink[0] = await work();
  };
  return async () => {
    const start = performance.now();
    await Promise.all(Array.from({ length: tasks }, loop));
    return (performance.now() - start) / CALLS;
  };
}

export async function operations(): Promise<void> {
  const server = await Server.start();
  const [ioredis, nodeRedis] = [new Redis(server.url), createClient({ url: server.url })];
  await nodeRedis.connect();
  const [session, order] = [sessions[0], orders[0]];
  assert.ok(session && order);
  await sessionById({ id: 1n }).set(withIoredis(ioredis), session);
  await orderById({ id: 1n }).set(withIoredis(ioredis), order);
  const shapes = [
    ["120 B", sessionById, "session", peers.session],
    ["1.6 KB", orderById, "order", peers.order],
  ] as const;

  heading("One get");
  for (const [name, client, db] of [
    ["ioredis", ioredis, withIoredis(ioredis)],
    ["node-redis", nodeRedis, withNodeRedis(nodeRedis)],
  ] as const) {
    for (const [size, entry, prefix, checks] of shapes) {
      assert.ok(await entry({ id: 1n }).get(db));
      for (const tasks of [1, 16]) {
        const byHand = Object.entries(checks).map(([peer, check]) => [
          peer,
          looping(tasks, async () => check(JSON.parse((await client.get(`${prefix}:${1}`)) ?? ""))),
        ]);
        const ours = looping(tasks, () => entry({ id: 1n }).get(db));
        await compare(`${name}, ${size}, ${tasks} at once`, 1, ours, Object.fromEntries(byHand));
      }
    }
  }
  await Promise.all([ioredis.quit(), nodeRedis.close()]);
  await server.stop();
}
