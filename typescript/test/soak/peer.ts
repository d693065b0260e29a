// Runs the calls of the Rust soak, so that both languages share one keyspace under its faults.
//
// `conformance/tests/suite/soak/process.rs` starts it, and has the same calls for Rust.

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, KeyplanError } from "keyplan-runtime";
import * as k from "../generated/roles.js";

/** Asks the loader or the ledger, which live in the Rust process. */
type Ask = (question?: unknown) => Promise<number[]>;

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
};

/** For each call that has asked something, what takes the answer. */
const asking = new Map<number, (answer: number[] | null) => void>();

function send(call: number, kind: "ask" | "result" | "error", value: unknown = null): void {
  const plain = (_: string, item: unknown) => (typeof item === "bigint" ? Number(item) : item);
  console.log(JSON.stringify([call, kind, value], plain));
}

async function run(call: number, name: string, id: string, n: number): Promise<void> {
  const ask: Ask = async (question) => {
    send(call, "ask", question);
    const answer = await new Promise<number[] | null>((resolve) => asking.set(call, resolve));
    asking.delete(call);
    await sleep(n);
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
