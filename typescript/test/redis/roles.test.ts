// What the scenarios of limits, locks and `update` cannot say: timing, signals, bounds and bad input.

import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Invalid } from "keyplan-runtime";
import * as k from "../generated/roles.js";
import { open, range } from "./clients.js";
import { relayFor } from "./scenarios/relay.js";
import { calls, run, serverFor } from "./servers.js";

const id = "a";

describe("a limit", { concurrency: true }, () => {
  it("keeps a flood of refusals from Redis", async (t) => {
    const server = await serverFor(t);
    const [db, limit, started] = [open(t, server), k.apiCalls({ id }), performance.now()];
    await limit.take(db, 3);
    for (const _ of range(10_000)) assert.equal((await limit.take(db)).allowed, false);
    assert.ok((await calls(server, "get")) <= (performance.now() - started) / 1000 + 3);
  });

  it("allows a caller who has waited for retryAfter", async (t) => {
    const db = open(t, await serverFor(t));
    for (const [rate, cost] of [
      [{ count: 3, per: 37 }, 2],
      [{ count: 100, per: 37 }, 7],
      [{ count: 3, per: 37, burst: 7 }, 5],
    ] as const) {
      const limit = k.perPlan({ id: `${cost}` }).withRate(rate);
      for (const _ of range(60)) {
        const { allowed, retryAfter } = await limit.take(db, cost);
        if (allowed) continue;
        await sleep(retryAfter);
        assert.equal((await limit.take(db, cost)).allowed, true);
      }
    }
  });

  it("refuses a cost or a rate that types would have caught", async (t) => {
    const db = open(t, await serverFor(t));
    for (const cost of [-1, 0.5, Number.NaN, "1", null]) {
      await assert.rejects(k.apiCalls({ id }).take(db, cost as number), Invalid);
    }
    for (const rate of [undefined, {}, { count: 1, per: "1m" }, { count: 1.5, per: 1 }]) {
      const limit = k.perPlan({ id }).withRate(rate as never);
      await assert.rejects(limit.take(db), Invalid);
    }
    // @ts-expect-error It needs a rate first.
    await assert.rejects(k.perPlan({ id }).take(db), /withRate/);
  });
});

describe("a lock", () => {
  it("aborts the work's signal when it cannot be renewed, or is taken away", async (t) => {
    const server = await serverFor(t);
    const relay = await relayFor(t, server);
    const db = open(t, relay);
    for (const [id, lose] of [
      ["a", () => run(server, "SET short-job:a theirs")],
      ["b", () => relay.faults.stall?.()],
    ] as const) {
      const held = await k.shortJob({ id }).hold(db, async ({ signal }) => {
        await Promise.all([once(signal, "abort"), lose()]);
        signal.throwIfAborted();
      });
      assert.match(held.kind === "lost" ? String(held.cause) : held.kind, /the lock is lost/);
    }
    relay.faults.resume?.();
  });

  it("tells work that keeps the event loop busy", async (t) => {
    const db = open(t, await serverFor(t));
    let isHeard = false;
    const held = await k.tinyJob({ id }).hold(db, ({ signal }) => {
      signal.addEventListener("abort", () => (isHeard = true));
      while (!signal.aborted);
      assert.ok(isHeard);
    });
    assert.deepEqual(held, { kind: "lost" });
  });

  it("stops waiting when the Db closes, and finishes the work that has begun", async (t) => {
    const db = open(t, await serverFor(t));
    const lock = k.nightly({ id });
    const held = await lock.hold(db, () => {
      const waiting = lock.hold(db, { wait: Infinity }, () => {});
      void db.close();
      return waiting;
    });
    assert.deepEqual(held, { kind: "done", value: { kind: "busy" } });
  });
});

describe("update", { concurrency: true }, () => {
  it("counts every concurrent change", async (t) => {
    const [db, key] = [open(t, await serverFor(t)), k.setting({ id })];
    // Each conflict means that another has succeeded, so none of these can run out of attempts.
    await Promise.all(range(50).map(() => key.update(db, (old) => old + 1)));
    assert.equal(await key.get(db), 55);
  });

  it("gives up after fifty conflicts", async (t) => {
    const [db, key] = [open(t, await serverFor(t)), k.setting({ id })];
    const overtaken = key.update(db, (old) => key.set(db, old + 1).then(() => 0));
    await assert.rejects(overtaken, { kind: "Conflict" });
    assert.equal(await key.get(db), 55);
  });

  it("refuses a function that returns nothing", async (t) => {
    const [db, key] = [open(t, await serverFor(t)), k.current({ id })];
    await assert.rejects(key.update(db, (() => {}) as never), Invalid);
  });
});
