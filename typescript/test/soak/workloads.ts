// Each role at work. To check something more, write a `Workload` and add it to the list.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import * as k from "../generated/roles.js";
import { scopes } from "./scopes.js";
import { streams } from "./streams.js";
import { now, RECOVERY, type Workload, type World } from "./world.js";

/** No read returns a value that a finished write or delete has replaced. */
function cache(world: World, id: string): void {
  const [balance, profile] = [k.balance({ id }), k.cachedProfile({ id })];
  const [wrote, hit] = [world.mustRecover(`writes of ${id}`), world.mustRecover(`hits of ${id}`)];
  const record = (visits: number) => ({ name: "Ada", visits });
  /** The row of the source, and for each older version when both copies were rid of it. */
  let version = 0;
  const replaced: number[] = [];
  world.keys.push(balance.key, profile.key);

  world.repeat(900, async () => {
    const { db } = world;
    const began = now();
    version += 1;
    const set = async () => {
      await profile.set(db, record(version));
      await balance.set(db, BigInt(version));
    };
    if (world.random(2) === 0 || !(await world.call(set()))) {
      await world.untilOk(() => balance.delete(db));
      await world.untilOk(() => profile.delete(db));
    }
    replaced.push(now());
    wrote(began);
    await world.giveWay(began);
  });

  const load = async () => {
    const read = version;
    await sleep(world.random(world.random(50) === 0 ? 2500 : 80));
    return read;
  };
  const loadBalance = async () => BigInt(await load());
  const reads: Record<string, (began: number) => Promise<number | bigint | undefined>> = {
    getOrLoad: () => balance.getOrLoad(world.db, loadBalance),
    "a record's getOrLoad": async () =>
      (await profile.getOrLoad(world.db, async () => record(await load()))).visits,
    getOrLoadMany: async () =>
      (await world.db.getOrLoadMany([balance], async () => [[balance, await loadBalance()]]))[0],
    async get(began) {
      const found = await balance.get(world.db);
      if (found !== undefined) hit(began);
      return found;
    },
  };
  for (const [how, read] of Object.entries(reads)) {
    world.repeat(how === "get" ? 300 : 800, async () => {
      const began = now();
      const result = await world.call(read(began));
      assert.ok(result || how === "get" || began < world.rotationUntil, `${how} has failed`);
      if (result?.value === undefined) return;
      const age = began - (replaced[Number(result.value)] ?? began);
      assert.ok(age <= 0 || began < world.splitUntil, `${how} of ${id} was stale by ${age} ms`);
      world.count("reads checked");
    });
  }
}

/** Each operation counts exactly once, however often it is cut off and repeated. */
function meter(world: World, id: string): void {
  const usage = k.usage({ id });
  const counted = world.mustRecover(`meter ${id}`);
  let total = 0n;
  world.keys.push(usage.key);
  world.repeat(400, async (round) => {
    const [began, amount, options] = [now(), BigInt(1 + world.random(400)), { id: `${round}` }];
    total += amount;
    if (world.random(4) === 0) {
      const settle = () => usage.settle(world.db, amount, { ...options, unit: 1000n });
      const { units, remainder } = await world.untilOk(settle);
      assert.equal(units * 1000n + remainder, total);
      total = remainder;
    } else {
      const add = () => usage.add(world.db, amount, options);
      assert.equal((await world.untilOk(add)).total, total);
      if (world.random(4) === 0) assert.equal((await world.untilOk(add)).replayed, true);
    }
    world.count("meter operations");
    counted(began);
  });
}

/** A write that failed never lands after one that succeeded later. */
function register(world: World, id: string): void {
  const setting = k.setting({ id });
  const checked = world.mustRecover(`register ${id}`);
  world.keys.push(setting.key);
  world.repeat(300, async (round) => {
    const [began, db] = [now(), world.db];
    await world.call(setting.set(db, (2 * round) % 100));
    await world.untilOk(() => setting.set(db, (2 * round + 1) % 100));
    await sleep(world.random(100));
    const found = await world.untilOk(() => setting.get(db));
    assert.ok(found === (2 * round + 1) % 100 || began < world.splitUntil, `${found} in ${round}`);
    checked(began);
  });
}

/** Each message arrives once and in order, or a gap comes after it was sent and before the next. */
async function channel(world: World, target: k.RoomChannel | k.ShardChannel): Promise<void> {
  const heard = world.mustRecover(target.key);
  /** The messages that have not arrived. One is owed once the server has acknowledged it. */
  const unheard = new Map<number, { began: number; isOwed: boolean }>();
  /** The messages that must not arrive again. */
  const arrived = new Set<number>();
  const subscriber = await world.db.subscribe(target);
  let lastGap = 0;
  const missed = (before: number) =>
    [...unheard]
      .filter(([, { began, isOwed }]) => isOwed && began < before && began > lastGap)
      .map(([n]) => `${target.key} ${n}`);
  world.keys.push(target.key);

  world.repeat(400, async (n) => {
    const sent = { began: now(), isOwed: false };
    unheard.set(n, sent);
    sent.isOwed = (await world.call(target.publish(world.db, { n }))) !== undefined;
  });
  world.repeat(0, async () => {
    const { value: event } = await subscriber.next();
    if (event?.kind === "gap") lastGap = now();
    // The node that a subscriber has moved to can deliver a message again after the gap.
    if (event?.kind === "gap" && world.name === "cluster") arrived.clear();
    if (event) world.count(`${event.kind}s`);
    if (event?.kind !== "message") return;
    assert.ok(!arrived.has(event.message.n), "a message came twice");
    arrived.add(event.message.n);
    const began = unheard.get(event.message.n)?.began;
    if (began === undefined) return world.count("messages repeated after a gap");
    unheard.delete(event.message.n);
    // In a cluster, the bus can lose what a failing node has taken, and no subscriber can know.
    if (target.entry === "shard" && began > world.splitUntil) assert.deepEqual(missed(began), []);
    heard(began);
  });
  world.checks.push(() => {
    const start = now();
    return world.expect(RECOVERY, "lost with no gap", () => missed(start));
  });
}

export const WORKLOADS: Workload[] = [
  (world) => cache(world, "a"),
  (world) => cache(world, "b"),
  (world) => meter(world, "a"),
  (world) => meter(world, "b"),
  (world) => register(world, "a"),
  (world) => channel(world, k.room({ id: "a" })),
  (world) => channel(world, k.shard({ id: "a" })),
  (world) => channel(world, k.shard({ id: "b" })),
  scopes,
  streams,
];
