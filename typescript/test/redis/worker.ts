// One of the processes that `coordination.test.ts` pauses and kills. It is the twin of
// `conformance/examples/worker.rs`, which says what it prints.

import { setTimeout as sleep } from "node:timers/promises";
import { connect, KeyplanError, RetryAfter } from "keyplan-runtime";
import * as k from "../generated/roles.js";

const STEP = 5;
const [url = "", job = "", number] = process.argv.slice(2);
const db = connect({ url, logger: { warn() {}, error() {} } });
const id = "a";
const print = (...numbers: number[]) => console.log(JSON.stringify(numbers));

async function take(cost: number): Promise<void> {
  const sent = Date.now();
  const { allowed } = await k.perPlan({ id }).withRate({ count: 50, per: 300 }).take(db, cost);
  if (allowed) print(sent, Date.now(), cost);
}

async function hold(steps: number): Promise<void> {
  const { kind } = await k.tinyJob({ id }).hold(db, { wait: 60_000 }, async ({ signal, fence }) => {
    for (let step = 0; step < steps; step++) {
      const time = Date.now();
      await sleep(STEP);
      signal.throwIfAborted();
      print(fence, time);
    }
  });
  if (kind === "lost") print();
}

async function update(n: number): Promise<void> {
  await k.savedBasket({ id }).update(db, (old) => ({ items: [...(old?.items ?? []), { n }] }));
  print(n);
}

function consume(): Promise<unknown> {
  return k.ordered({ id }).consume(db, "work", { concurrency: 4 }, async (event, { attempt }) => {
    const step = Number(event.note);
    await sleep(STEP);
    await k.queue({ id: `${event.n}` }).pushBack(db, step);
    if ((event.n + step) % 7 === 0 && attempt === 1) throw new RetryAfter(STEP);
    print(event.n, step);
  });
}

const JOBS: Record<string, (round: number) => Promise<unknown>> = {
  take: (round) => take((round % 3) + 1),
  hold: () => hold(2),
  keep: () => hold(Infinity),
  update,
  consume,
};

for (let round = Number(number) * 1_000_000; ; round++) {
  await JOBS[job]?.(round).catch((error) => {
    // A pause can make any call time out.
    if (!(error instanceof KeyplanError)) throw error;
  });
  await sleep(STEP);
}
