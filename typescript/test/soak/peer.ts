// Runs the calls of the Rust soak, so that both languages share one keyspace under its faults.
//
// `conformance/tests/suite/soak/process.rs` starts it, and has the same calls for Rust.

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, KeyplanError, RetryAfter } from "keyplan-runtime";
import * as k from "../generated/roles.js";

/** Asks the loader or the ledger, which live in the Rust process, and then pauses. */
type Ask = (question?: unknown, pause?: number) => Promise<number[]>;

class CallbackFailure extends Error {}

const db = connect({ ...JSON.parse(process.argv[2] as string), logger: { warn() {}, error() {} } });

const CALLS: Record<string, (id: string, n: number, ask: Ask) => Promise<unknown>> = {
  async "balance get"(id) {
    const value = await k.balance({ id }).get(db);
    return value === undefined ? null : [value];
  },
  "balance load": async (id, _, ask) => [
    await k.balance({ id }).getOrLoad(db, async () => BigInt((await ask())[0] as number)),
  ],
  "balance replace": (id, n) => k.balance({ id }).set(db, BigInt(n)),
  "balance delete": (id) => k.balance({ id }).delete(db),
  "tags get": (id) => k.tags({ id }).members(db),
  "tags load": (id, _, ask) => k.tags({ id }).getOrLoad(db, () => ask()),
  "tags replace": (id, n) => k.tags({ id }).replace(db, [n]),
  "tags add": (id, n) => k.tags({ id }).addIfPresent(db, n),
  "tags delete": (id) => k.tags({ id }).delete(db),
  add: (id, n) => k.usage({ id }).add(db, (n * 37) % 700, { id: `${n}` }),
  bill: (id, _, ask) =>
    k.usage({ id }).bill(db, { unit: 1000n }, (charge) => ask([charge.id, charge.units])),
  push: (id, n) => k.queue({ id }).pushBack(db, n),
  pop: (id, n) => k.queue({ id }).popFrontWithin(db, n),
  note: async (id) => (await k.cachedNote({ id }).get(db))?.text.length,
  async take(id, n) {
    const { allowed } = await k.perPlan({ id }).withRate({ count: 30, per: 1000 }).take(db, n);
    return allowed;
  },
  async hold(id, _, ask) {
    const held = await k.tinyJob({ id }).hold(db, { wait: 50 }, async ({ fence }) => {
      await ask(fence);
      await ask(fence);
    });
    return held.kind;
  },
  async update(id, _, ask) {
    const count = (old: k.Job | undefined) => ask().then(() => ({ n: (old?.n ?? 0) + 1 }));
    return (await k.current({ id }).update(db, count)).n;
  },
  async consume(id, n, ask) {
    const handle = (event: k.Job) =>
      ask([event.n, Number(event.note)], 2).catch(() => Promise.reject(new RetryAfter(20)));
    const signal = AbortSignal.timeout(n);
    return (await k.ordered({ id }).consume(db, "work", { signal }, handle)).handled;
  },
  async "scoped load"(tenant, _, ask) {
    let loading: Promise<number> | undefined;
    const load = () => (loading = ask().then(([version]) => version as number));
    const version = await k.soakedQuote({ tenant, id: "a" }).getOrLoad(db, load);
    // A stale value is refreshed in the background, and nobody answers once this call has ended.
    await sleep(1);
    await loading?.catch(() => {});
    return [version];
  },
  invalidate: (tenant) => k.soakedTenant({ tenant }).invalidate(db),
  async stats(entry) {
    const snakeCase = (name: string) => name.replace(/[A-Z]/g, (c) => `_${c.toLowerCase()}`);
    const counts = Object.entries(db.stats()[entry] ?? {});
    return Object.fromEntries(counts.map(([name, count]) => [snakeCase(name), count]));
  },
};

/** For each call that has asked something, what takes the answer. */
const asking = new Map<number, (answer: number[] | null) => void>();

function send(call: number, kind: "ask" | "result" | "error", value: unknown = null): void {
  const plain = (_: string, item: unknown) => (typeof item === "bigint" ? Number(item) : item);
  console.log(JSON.stringify([call, kind, value], plain));
}

async function run(call: number, name: string, id: string, n: number): Promise<void> {
  const ask: Ask = async (question, pause = n) => {
    send(call, "ask", question);
    const answer = await new Promise<number[] | null>((resolve) => asking.set(call, resolve));
    asking.delete(call);
    await sleep(pause);
    if (answer === null) throw new CallbackFailure();
    return answer;
  };
  try {
    send(call, "result", await (CALLS[name] as (typeof CALLS)[string])(id, n, ask));
  } catch (error) {
    // Any other error ends this process, and with it the soak.
    if (!(error instanceof KeyplanError || error instanceof CallbackFailure)) throw error;
    send(call, "error", error.message);
  }
}

createInterface({ input: process.stdin })
  .on("line", (line) => {
    const [call, name, argument, n] = JSON.parse(line);
    if (name === "answer") asking.get(call)?.(argument);
    else void run(call, name, argument, n);
  })
  .on("close", () => process.exit());
