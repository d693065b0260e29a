// The Node process of `python/tests/test_languages.py`. It is the twin of
// `conformance/examples/sharer.rs`, which explains the orders.

import { createInterface } from "node:readline";
import { connect } from "keyplan-runtime";
import * as k from "../generated/roles.js";

const db = connect({ url: process.argv[2] ?? "", timeout: 60_000 });
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const id = "a";

async function hold(): Promise<string | null> {
  const { kind } = await k.nightly({ id }).hold(db, async ({ fence }) => {
    console.log(`${fence}`);
    await lines.next();
  });
  return kind === "busy" ? null : kind;
}

async function consume(): Promise<unknown> {
  const stop = new AbortController();
  await k.patient({ id }).consume(db, "work", { signal: stop.signal }, ({ n }) => stop.abort(n));
  return stop.signal.reason;
}

const ORDERS: Record<string, (n: number) => Promise<unknown>> = {
  load: (n) => k.account({ tenant: "t", id }).getOrLoad(db, () => n),
  invalidate: () => k.tenantData({ tenant: "t" }).invalidate(db),
  add: async (n) => Number((await k.usage({ id }).add(db, 5n, { id: `${n}` })).total),
  take: async () => (await k.apiCalls({ id }).take(db)).allowed,
  append: (n) => k.patient({ id }).append(db, { n }),
  hold,
  consume,
};

for await (const line of lines) {
  const [order = "", number] = line.split(" ");
  console.log(JSON.stringify((await ORDERS[order]?.(Number(number))) ?? null));
}
await db.close();
