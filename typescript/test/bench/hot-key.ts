// One process of a fleet that asks for a hot key. Its arguments are the library, the server's URL,
// and whether the source fails. It starts at a message, and answers with its counts.

import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "keyplan-runtime";
import { hot } from "../generated/jobs.js";
import { bento } from "./bento.js";

const DURATION = 4500;
const REQUEST_INTERVAL = 10;
const LOAD_TIME = 200;

export interface Counts {
  loads: number;
  /** Requests that took most of a load's time. */
  waited: number;
  failed: number;
}

const [library, url = "", source] = process.argv.slice(2);
const counts: Counts = { loads: 0, waited: 0, failed: 0 };
const plan = { name: "team", seats: 5, trial: false };

async function load() {
  counts.loads += 1;
  await sleep(LOAD_TIME);
  if (source === "fails") throw new Error("the source is down");
  return plan;
}

function reader(): (factory: typeof load) => Promise<unknown> {
  if (library === "keyplan") {
    const db = connect(url, { logger: { warn() {}, error() {} } });
    return (factory) => hot().getOrLoad(db, factory);
  }
  const cache = bento(url);
  return (factory) => cache.getOrSet({ key: "hot", ttl: "1s", grace: "1h", factory });
}

const read = reader();

async function request(): Promise<void> {
  const start = performance.now();
  await read(load).catch(() => (counts.failed += 1));
  if (performance.now() - start > 0.75 * LOAD_TIME) counts.waited += 1;
}

await read(async () => plan);
process.send?.("ready");
await once(process, "message");
const requests = [];
for (const end = performance.now() + DURATION; performance.now() < end; ) {
  requests.push(request());
  await sleep(REQUEST_INTERVAL);
}
await Promise.all(requests);
process.send?.(counts, () => process.exit());
