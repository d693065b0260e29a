// Consumers: each event is handled, whatever happens to a handler or to the server.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { describe, it, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type ConsumerOptions,
  type Db,
  type Handler,
  Invalid,
  Rejection,
  RetryAfter,
} from "keyplan-runtime";
import * as k from "../generated/roles.js";
import { consumeUntilCrash, failsWith, gate, lifetime, open, range } from "./clients.js";
import { calls, fill, run, serverFor, until } from "./servers.js";

const id = "a";
const jobs = k.jobs({ id });

type Stream = Pick<k.PatientKey, "append" | "consume">;

const append = (db: Db, stream: Stream, count: number) =>
  Promise.all(range(count).map((n) => stream.append(db, { n })));

/** Starts a consumer, and returns the function that stops it. */
function start(
  t: TestContext,
  db: Db,
  stream: Stream,
  handler: Handler<k.Job>,
  options: ConsumerOptions = {},
) {
  const controller = lifetime(t);
  const stats = stream.consume(db, "work", { ...options, signal: controller.signal }, handler);
  return () => {
    controller.abort();
    return stats;
  };
}

describe("a consumer", { concurrency: true }, () => {
  it("handles each event in order, and outlives its server", async (t) => {
    const server = await serverFor(t);
    const [db, stream, seen] = [open(t, server), k.patient({ id }), [] as number[]];
    await append(db, stream, 300);
    const stop = start(t, db, stream, ({ n }) => seen.push(n));
    await until("all are handled", () => seen.length === 300);
    assert.deepEqual(seen, range(300));
    await until(
      "all are acknowledged",
      async () => (await stream.backlog(db, "work")).pending === 0,
    );
    await server.restart();
    await run(server, "XADD", stream.key, "*", "n", "300");
    await until("the next is handled", () => seen.length === 301);
    assert.deepEqual(await stop(), { handled: 301, failed: 0, deadLettered: 0, lost: 0 });
  });

  it("retries a failure, and keeps what it gives up as a dead letter", async (t) => {
    const server = await serverFor(t);
    const db = open(t, server);
    const ids = await append(db, jobs, 3);
    await run(server, "XADD", jobs.key, "*", "n", "secret");
    const attempts = range(3).map((): number[] => []);
    let isMended = false;
    const stop = start(t, db, jobs, ({ n }, delivery) => {
      assert.equal(delivery.id, ids[n]);
      attempts[n]?.push(delivery.attempt);
      if (n === 0 && delivery.attempt === 1) throw new Error("once");
      if (n === 1 && !isMended) return Promise.reject(new Error("always"));
      return n === 2 && Promise.reject(new Rejection("never"));
    });
    const letters = () => jobs.deadLetters(db, {}, 10);
    await until("three are dead letters", async () => (await letters()).length === 3);
    const [rejected, invalid, exhausted] = await letters();
    assert.ok(rejected && invalid && exhausted);
    assert.deepEqual(
      [rejected.reason, rejected.originalId, rejected.group],
      ["rejected: never", ids[2], "work"],
    );
    assert.deepEqual([exhausted.reason, exhausted.attempts], ["out of attempts: always", 3]);
    assert.ok(invalid.event instanceof Invalid && invalid.reason.startsWith("invalid: at `n`"));
    assert.equal(String(invalid.fields), "n,secret");
    assert.doesNotMatch(db.log.join(), /secret/);

    isMended = true;
    assert.equal(await jobs.retryDeadLetter(db, exhausted.id), true);
    assert.equal(await jobs.discardDeadLetter(db, invalid.id), true);
    await until("one letter is left", async () => (await letters()).length === 1);
    assert.deepEqual(attempts, [[1, 2], [1, 2, 3, 1], [1]]);
    assert.deepEqual(await stop(), { handled: 2, failed: 3, deadLettered: 3, lost: 0 });
  });

  it("runs calls side by side, and at shutdown finishes them and hands back the rest", async (t) => {
    const db = open(t, await serverFor(t));
    const [stream, release, seen] = [k.patient({ id }), gate(), [] as number[]];
    await append(db, stream, 200);
    const stop = start(t, db, stream, ({ n }) => seen.push(n) > 50 && release, { concurrency: 4 });
    await until("four calls wait", () => seen.length === 54);
    const stopped = stop();
    release.open();
    assert.equal((await stopped).handled, 54);
    const stopNext = start(t, db, stream, ({ n }) => seen.push(n));
    await until("all are handled", () => seen.length >= 200);
    await stopNext();
    assert.deepEqual(seen, range(200));
  });

  it("gives the entries behind a hung handler to the group, and keeps its own", async (t) => {
    const db = open(t, await serverFor(t));
    const [stream, release, seen] = [k.jobs({ id }), gate(), new Set<number>()];
    await append(db, stream, 100);
    const stopHung = start(t, db, stream, ({ n }) =>
      n === 20 ? seen.add(-1) && release : seen.add(n),
    );
    await until("a handler hangs", () => seen.has(-1));
    // A batch is sized by the handler's speed, so on a busy machine nothing may wait behind it.
    const hasOthers = ((await stream.backlog(db, "work")).lag ?? 0) < 79;
    const stopHealthy = start(t, db, stream, ({ n }) => seen.add(n));
    await until("the others are handled", () => range(100).every((n) => n === 20 || seen.has(n)));
    await until(
      "only the hung one is pending",
      async () => (await stream.backlog(db, "work")).pending <= 1,
    );
    assert.equal(/a handler is slow/.test(db.log.join()), hasOthers);
    release.open();
    await Promise.all([stopHung(), stopHealthy()]);
  });

  it("fails a call that passes the group's timeout, and still shuts down", async (t) => {
    const db = open(t, await serverFor(t));
    const [stream, signals] = [k.timed({ id }), [] as AbortSignal[]];
    await append(db, stream, 1);
    const stop = start(
      t,
      db,
      stream,
      (_, { ...copy }) => new Promise(() => signals.push(copy.signal)),
    );
    await until("the second attempt runs", () => signals.length === 2);
    assert.equal((await stop()).deadLettered, 1);
    assert.ok(signals.every(({ aborted }) => aborted));
    const [letter] = await stream.deadLetters(db, {}, 1);
    assert.equal(letter?.reason, "out of attempts: the handler timed out");
  });

  it("drains and trims a backlog that has filled the server", async (t) => {
    const server = await serverFor(t);
    const [db, stream] = [open(t, server), k.capped({ id })];
    const job = { n: 1, note: "x".repeat(20_000) };
    await Promise.all(range(300).map(() => stream.append(db, job)));
    const used = Number(/used_memory:(\d+)/.exec(await run(server, "INFO memory"))?.[1]);
    await run(server, "CONFIG SET maxmemory", used - 2_000_000);
    assert.equal((await failsWith("Server", stream.append(db, job))).code, "OOM");
    const stop = start(t, db, stream, () => {});
    await until("the stream is trimmed", async () => (await stream.len(db)) <= 10);
    assert.equal((await stop()).handled, 300);
    await stream.append(db, job);
  });

  it("lets a handler choose the delay of its next attempt", async (t) => {
    const db = open(t, await serverFor(t));
    // By itself, this group would wait 30 seconds and then a minute.
    const [stream, times] = [k.patient({ id }), [] as number[]];
    await append(db, stream, 1);
    const stop = start(t, db, stream, (_, { attempt }) => {
      times.push(performance.now());
      if (attempt < 3) throw new RetryAfter(150);
    });
    await until("the third attempt runs", () => times.length === 3);
    assert.deepEqual(await stop(), { handled: 1, failed: 2, deadLettered: 0, lost: 0 });
    assert.ok(times.slice(1).every((time, at) => time - (times[at] ?? 0) >= 148));
  });

  it("keeps each entity's events in order among concurrent, failing consumers", async (t) => {
    const db = open(t, await serverFor(t));
    const stream = k.ordered({ id });
    const handled = range(5).map((): number[] => []);
    const running = new Set<number>();
    let overlaps = 0;
    const handler: Handler<k.Job> = async ({ n, note }, { attempt }) => {
      if (running.has(n)) overlaps += 1;
      running.add(n);
      await sleep(Number(note) % 3);
      running.delete(n);
      if (Number(note) % 7 === 0 && attempt < 3) throw new RetryAfter(10);
      handled[n]?.push(Number(note));
    };
    const stops = range(3).map(() => start(t, db, stream, handler, { concurrency: 4 }));
    await Promise.all(range(200).map((at) => stream.append(db, { n: at % 5, note: `${at}` })));
    await until("all are handled", () => handled.flat().length === 200);
    await Promise.all(stops.map((stop) => stop()));
    const expected = range(5).map((n) => range(40).map((step) => step * 5 + n));
    assert.deepEqual([handled, overlaps], [expected, 0]);
  });

  it("sends about one command a second while it is idle", async (t) => {
    const server = await serverFor(t);
    const stop = start(t, open(t, server), k.patient({ id }), () => {});
    await until("it waits", async () => /blocked_clients:1/.test(await run(server, "INFO")));
    const sent = async () => {
      const names = ["xreadgroup", "evalsha", "eval", "ping", "hello", "xack"];
      const counts = await Promise.all(names.map((name) => calls(server, name)));
      return counts.reduce((sum, count) => sum + count);
    };
    const [started, before] = [performance.now(), await sent()];
    await sleep(8000);
    const count = (await sent()) - before;
    assert.ok(count <= ((performance.now() - started) / 1000) * 1.25 + 3, `${count} commands`);
    await stop();
  });

  it("hands back at shutdown what an idle read has just been given", async (t) => {
    const server = await serverFor(t);
    const stream = k.patient({ id });
    const stop = start(t, open(t, server), stream, () => {});
    await until("it waits", async () => /blocked_clients:1/.test(await run(server, "INFO")));
    // This blocks the event loop, so the reply to the read is still unread at the shutdown.
    execFileSync("redis-cli", ["-p", `${server.port}`, "XADD", stream.key, "*", "n", "0"]);
    assert.equal((await stop()).handled, 0);
    const pending = await run<string[][]>(server, "XPENDING", stream.key, "work", "-", "+", 9);
    assert.ok(pending.every(([, owner]) => owner === "keyplan:retry"));
  });

  it("dead-letters on a full server, and stops only where a person must act", async (t) => {
    const server = await serverFor(t);
    const db = open(t, server);
    await append(db, jobs, 1);
    await fill(server);
    const stop = start(t, db, jobs, () => Promise.reject(new Rejection("never")));
    await until(
      "it is a dead letter",
      async () => (await jobs.deadLetters(db, {}, 1)).length === 1,
    );
    await stop();
    await run(server, "CONFIG SET maxmemory 0");
    await run(server, "SET", k.jobs({ id: "b" }).key, "x");
    await failsWith(
      "WrongStructure",
      k.jobs({ id: "b" }).consume(db, "work", {}, () => {}),
    );
    await run(server, "ACL SETUSER nobody on >hush +@all");
    const denied = open(t, server, { username: "nobody", password: "hush" });
    await failsWith(
      "Server",
      jobs.consume(denied, "work", {}, () => {}),
    );
  });
});

it("costs the server little while many entries wait for a retry, and drains them in batches", async (t) => {
  const server = await serverFor(t);
  const [db, stream] = [open(t, server), k.patient({ id })];
  const commands = async () =>
    Number(/total_commands_processed:(\d+)/.exec(await run(server, "INFO"))?.[1]);
  await append(db, stream, 5000);
  let failed = 0;
  const stop = start(t, db, stream, () => Promise.reject(new Error(`${++failed}`)));
  await until("all have failed", () => failed === 5000);
  await stop();
  const stops = range(4).map(() => start(t, db, stream, () => {}));
  const before = await commands();
  await sleep(1000);
  assert.ok((await commands()) - before < 500);
  await Promise.all(stops.map((stop) => stop()));

  await append(db, jobs, 5000);
  const stopFlaky = start(t, db, jobs, (_, { attempt }) => assert.ok(attempt > 1));
  await until("all are handled", async () => {
    const { lag, pending } = await jobs.backlog(db, "work");
    return lag === 0 && pending === 0;
  });
  await stopFlaky();
  assert.ok((await calls(server, "evalsha")) < 2500);
});

it("charges a crash only to the entry that caused it", async (t) => {
  const server = await serverFor(t);
  const db = open(t, server);
  await append(db, jobs, 30);
  let crashes = 0;
  let child = consumeUntilCrash(t, server, 15);
  await until(
    "nothing is left",
    async () => {
      if (child.signalCode !== null) {
        crashes += 1;
        child = consumeUntilCrash(t, server, 15);
      }
      const { lag, pending } = await jobs.backlog(db, "work");
      return lag === 0 && pending === 0;
    },
    40_000,
  );
  const letters = await jobs.deadLetters(db, {}, 10);
  assert.deepEqual(
    letters.map(({ event, attempts }) => [(event as k.Job).n, attempts]),
    [[15, 3]],
  );
  assert.equal(crashes, 4);
});
