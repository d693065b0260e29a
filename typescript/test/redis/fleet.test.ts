// Caches across four Node processes and a Rust process.

import assert from "node:assert/strict";
import { join } from "node:path";
import { it, type TestContext } from "node:test";
import { fileURLToPath } from "node:url";
import * as k from "../generated/roles.js";
import { BUILT, seeded } from "../support.js";
import { open, peerFor, range, succeeds } from "./clients.js";
import { run, serverFor, until } from "./servers.js";

const READER = fileURLToPath(new URL("reader.js", import.meta.url));
const [FAILS, WAITS] = [0, 1];
/** `rates` is given for a minute while it loads, and for a day if that fails. */
const [JUST_STALE, LONG_STALE] = [86_400_000, 3_600_000];

const twenty = <T>(item: T): T[] => Array(20).fill(item);

async function fleetFor(t: TestContext, ...settings: string[]) {
  const [server, source] = [await serverFor(t, ...settings), await serverFor(t)];
  const peers = [
    peerFor(t, join(BUILT, "examples/peer"), server.url),
    ...range(4).map(() => peerFor(t, process.execPath, READER, server.url)),
  ];
  const workers = peers.map(
    (peer) => (keys: string[]) => peer("load", source.url, ...keys) as Promise<(number | null)[]>,
  );
  await Promise.all(workers.map((worker) => worker(["rates:warm"])));
  await run(source, "DEL usage:loads");
  return {
    server,
    db: open(t, server),
    workers,
    /** Twenty callers in each process ask for the key. Rust's answer is the first. */
    stampede: (key: string) => workers.map((worker) => worker(twenty(key))),
    setVersion: (version: number) => run(source, "SET setting:version", version),
    loads: async () => Number(await run(source, "GET usage:loads")),
  };
}

it("loads a hot key once for each expiry, and nobody else waits", async (t) => {
  const { server, db, stampede, setVersion, loads } = await fleetFor(t);
  const rates = k.rates({ id: "a" });
  await rates.set(db, 10);
  for (const expiry of range(5)) {
    const [old, fresh] = [10 + expiry, 11 + expiry];
    await setVersion(WAITS);
    await run(server, "PEXPIRE rates:a", JUST_STALE);
    const [rust, ...nodes] = stampede(rates.key);
    assert.deepEqual(await Promise.all(nodes), Array(4).fill(twenty(old)));
    await until("a load has started", async () => (await loads()) > expiry);
    await setVersion(fresh);
    assert.ok((await rust)?.every((value) => value === old || value === fresh));
    await until("it is stored", async () => (await rates.get(db)) === fresh);
    assert.equal(await loads(), expiry + 1);
  }
});

it("loads a cold key once, with `single_flight: fleet`", async (t) => {
  const { stampede, setVersion, loads } = await fleetFor(t);
  await setVersion(WAITS);
  const answers = stampede("report:a");
  await until("a load has started", loads);
  await setVersion(7);
  assert.deepEqual([await Promise.all(answers), await loads()], [Array(5).fill(twenty(7)), 1]);
});

it("fails no request within `if_error`, and retries once a second", async (t) => {
  const { server, db, stampede, setVersion, loads } = await fleetFor(t);
  const allGet = async (value: number) =>
    assert.deepEqual(await Promise.all(stampede("rates:a")), Array(5).fill(twenty(value)));
  await setVersion(FAILS);
  for (const left of [JUST_STALE, LONG_STALE]) {
    await k.rates({ id: "a" }).set(db, 10);
    await run(server, "PEXPIRE rates:a", left);
    await allGet(10);
    const [start, before] = [performance.now(), await loads()];
    while (performance.now() - start < 1500) await allGet(10);
    const retries = (await loads()) - before;
    assert.ok(retries <= 1 + (performance.now() - start) / 1000, `${retries} retries`);
  }
  await setVersion(11);
  await until("all have the new value", () => succeeds(allGet(11)));
});

it("gives no old value of an invalidated scope, while Redis evicts keys", async (t) => {
  const settings = ["--maxmemory-policy", "allkeys-lru", "--maxmemory", "3mb"];
  const { server, db, workers, setVersion, loads } = await fleetFor(t, ...settings);
  const random = seeded(29);
  const keys = range(20).map((n) => `account:t:${n}`);
  const ballast = "x".repeat(20_000);
  let [floor, requests, isOver] = [5, 0, false];
  const readers = workers.map(async (worker) => {
    while (!isOver) {
      const least = floor;
      for (const value of await worker(keys)) assert.ok(Number(value) >= least, `${value}`);
      requests += keys.length;
    }
  });
  const invalidate = async () => {
    for (const version of range(40).map((n) => 6 + n)) {
      await setVersion(version);
      await (version % 2 ? k.tenantData({ tenant: "t" }) : k.allAccounts()).invalidate(db);
      floor = version;
      const due = requests + random(400);
      await Promise.all(
        range(random(100)).map(() =>
          k
            .lock({ id: `${random(1e6)}` })
            .withoutTtl()
            .set(db, ballast),
        ),
      );
      // The busiest keys are the last that Redis would evict, so some are taken by hand.
      await run(
        server,
        "DEL",
        ["keyplan:scope:all_accounts", "keyplan:{account:t:0}:stamp", "none"][random(3)] as string,
      );
      await until("the fleet has read", () => requests >= due);
    }
  };
  await Promise.all([...readers, invalidate().finally(() => (isOver = true))]);
  assert.match(await run(server, "INFO stats"), /evicted_keys:[1-9]/);
  assert.ok((await loads()) < requests, "nothing was cached");
});
