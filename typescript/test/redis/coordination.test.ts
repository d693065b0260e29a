// Limits, locks, updates and ordered events across Rust and Node processes, which are paused and killed.

import assert from "node:assert/strict";
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { it, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import * as k from "../generated/roles.js";
import { BUILT } from "../support.js";
import { open, range } from "./clients.js";
import { serverFor, until } from "./servers.js";

const id = "a";
const LANGUAGES = ["Rust", "Node"] as const;
type Language = (typeof LANGUAGES)[number];

interface Worker {
  readonly language: Language;
  readonly process: ChildProcess;
  /** What it has printed. */
  readonly lines: number[][];
}

/** The processes that do one job on one server. */
async function fleetFor(t: TestContext, job: string) {
  const server = await serverFor(t);
  const workers: Worker[] = [];
  const lines = () => workers.flatMap((worker) => worker.lines);

  function start(language: Language): Worker {
    const script = fileURLToPath(new URL("worker.js", import.meta.url));
    const [file, ...args] =
      language === "Rust" ? [join(BUILT, "examples/worker")] : ["node", script];
    const process = spawn(file, [...args, server.url, job, `${workers.length}`], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    t.after(() => process.kill("SIGKILL"));
    const worker: Worker = { language, process, lines: [] };
    createInterface(process.stdout).on("line", (line) => worker.lines.push(JSON.parse(line)));
    workers.push(worker);
    return worker;
  }

  async function progress(count: number, printed = lines): Promise<void> {
    const goal = printed().length + count;
    await until("the work goes on", () => printed().length >= goal);
  }

  async function kill({ process }: Worker): Promise<void> {
    if (process.kill("SIGKILL")) await once(process, "close");
  }

  /** Starts two processes of each language. Each is paused, and then killed and replaced. */
  async function storm({ pauses } = { pauses: true }): Promise<void> {
    for (const worker of [...LANGUAGES, ...LANGUAGES].map(start)) {
      await progress(1, () => worker.lines);
      if (pauses) worker.process.kill("SIGSTOP");
      await progress(30);
      worker.process.kill("SIGCONT");
      await progress(1, () => worker.lines);
      await kill(worker);
      start(worker.language);
    }
    await progress(30);
  }

  const stop = () => Promise.all(workers.map(kill));
  return { db: open(t, server), lines, start, progress, kill, storm, stop };
}

/** Takes each fence with a time at which its holder had the lock. */
function assertOneHolderAtATime(lines: number[][]): void {
  const steps = lines.filter((line) => line.length > 0) as [fence: number, time: number][];
  const times = steps.sort((a, b) => a[0] - b[0] || a[1] - b[1]).map(([, time]) => time);
  assert.deepEqual(
    times,
    [...times].sort((a, b) => a - b),
  );
}

it("a limit is exceeded in no window", async (t) => {
  const fleet = await fleetFor(t, "take");
  await fleet.storm();
  const takes = fleet.lines() as [sent: number, answered: number, cost: number][];
  const takenFrom = (start: number) =>
    takes
      .filter(([sent, answered]) => sent >= start && answered <= start + 300)
      .reduce((sum, [, , cost]) => sum + cost, 0);
  const most = Math.max(...takes.map(([sent]) => takenFrom(sent)));
  t.diagnostic(`at most ${most} of 50 in a window, among ${takes.length} takes`);
  assert.ok(most <= 50);
});

it("a lock has one holder at a time", async (t) => {
  const fleet = await fleetFor(t, "hold");
  await fleet.storm();
  assertOneHolderAtATime(fleet.lines());
});

it("a holder that is paused takes no step after its lock has passed on", async (t) => {
  const fleet = await fleetFor(t, "keep");
  let holder = fleet.start("Rust");
  for (const language of ["Node", "Rust"] as const) {
    await fleet.progress(1, () => holder.lines);
    holder.process.kill("SIGSTOP");
    const next = fleet.start(language);
    await fleet.progress(1, () => next.lines);
    holder.process.kill("SIGCONT");
    await until("it knows", () => holder.lines.some((line) => line.length === 0));
    await fleet.kill(holder);
    holder = next;
  }
  assertOneHolderAtATime(fleet.lines());
});

it("update loses nothing, and repeats nothing", async (t) => {
  const fleet = await fleetFor(t, "update");
  await fleet.storm();
  await fleet.stop();
  const stored = (await k.savedBasket({ id }).get(fleet.db))?.items.map(({ n }) => n) ?? [];
  assert.equal(new Set(stored).size, stored.length);
  assert.deepEqual(
    fleet.lines().filter(([n = -1]) => !stored.includes(n)),
    [],
  );
});

it("each entity's events stay in order through failures and crashes", async (t) => {
  const fleet = await fleetFor(t, "consume");
  const [{ db }, stream, entities] = [fleet, k.ordered({ id }), range(20)];
  let steps = 0;
  let isCalm = false;
  // A handler that is paused cannot be kept from ending late, so these are only killed.
  const storm = fleet.storm({ pauses: false }).finally(() => (isCalm = true));
  for (; !isCalm; steps++) {
    await Promise.all(entities.map((n) => stream.append(db, { n, note: `${steps}` })));
    await sleep(50);
  }
  await storm;
  const age = async () => (await stream.backlog(db, "work")).oldestAge;
  await until("all is handled", async () => (await age()) === undefined);
  for (const n of entities) {
    const handled = await k.queue({ id: `${n}` }).items(db);
    assert.deepEqual(
      handled.filter((step, at) => step !== handled[at - 1]),
      range(steps),
    );
  }
});
