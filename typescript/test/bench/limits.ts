// `take` of a limit, against rate-limiter-flexible with its default settings on either client.

import assert from "node:assert/strict";
import { Redis } from "ioredis";
import { connect } from "keyplan-runtime";
import { Server } from "keyplan-runtime/testing";
import { RateLimiterRedis, RateLimiterRes } from "rate-limiter-flexible";
import { createClient } from "redis";
import * as k from "../generated/roles.js";
import { compare, heading, looping } from "./timing.js";

const ROUNDS = 21;
const GENEROUS = { count: 1_000_000_000, per: 3_600_000 };

export async function limits(): Promise<void> {
  heading("Rate limits", true);
  const server = await Server.start();
  const { url } = server;
  const [db, ioredis, nodeRedis] = [connect(url), new Redis(url), createClient({ url })];
  await nodeRedis.connect();

  const peers = (id: string, points: number, tasks: number) => {
    const side = (keyPrefix: string, storeClient: unknown, useRedisPackage: boolean) => {
      const options = { keyPrefix, storeClient, useRedisPackage, points, duration: 3600 };
      const limiter = new RateLimiterRedis(options);
      const refused = (reason: unknown) => assert(reason instanceof RateLimiterRes);
      return looping(tasks, 500, () => limiter.consume(id).catch(refused));
    };
    return {
      "rate-limiter-flexible, ioredis": side("a", ioredis, false),
      "rate-limiter-flexible, node-redis": side("b", nodeRedis, true),
    };
  };

  for (const [tasks, callers] of [
    [1, "one caller"],
    [64, "64 callers"],
  ] as const) {
    const allowed = looping(tasks, 500, () => k.perPlan({ id: "a" }).withRate(GENEROUS).take(db));
    await compare(`Allowed, ${callers}`, 1.2, allowed, peers("a", GENEROUS.count, tasks), ROUNDS);
    const refused = looping(tasks, 500, () => k.apiCalls({ id: "b" }).take(db));
    await compare(`A flood of refusals, ${callers}`, 10, refused, peers("b", 3, tasks), ROUNDS);
  }
  await Promise.all([db.close(), ioredis.quit(), nodeRedis.close()]);
  await server.stop();
}
