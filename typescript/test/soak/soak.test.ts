// Every role at once, under random faults.
//
// `KEYPLAN_SOAK_SECONDS` sets the length, and `KEYPLAN_SOAK_SEED` the order of the faults.

import { describe, it, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { open } from "../redis/clients.js";
import { run } from "../redis/servers.js";
import { seeded } from "../support.js";
import {
  behindSentinel,
  type Deployment,
  type Fault,
  inCluster,
  oneServer,
  type Prepare,
  type Start,
} from "./deployments.js";
import { WORKLOADS } from "./workloads.js";
import { now, World } from "./world.js";

const SECONDS = Number(process.env.KEYPLAN_SOAK_SECONDS ?? 5);
const SEED = Number(process.env.KEYPLAN_SOAK_SEED ?? 1);

interface Login {
  readonly username: string;
  password: string;
}

/** The faults that any deployment can have. */
function commonFaults({ nodes, longestFreeze }: Deployment, login: Login, prepare: Prepare) {
  return {
    async freeze(world, primary) {
      primary.freeze();
      await sleep(world.random(longestFreeze));
      primary.thaw();
    },
    async "pause writes"(world, primary) {
      await run(primary, "CLIENT PAUSE 60000 WRITE");
      await sleep(world.random(longestFreeze));
      await run(primary, "CLIENT UNPAUSE");
    },
    async "fill the memory"(world, primary) {
      await run(primary, "CONFIG SET maxmemory 1");
      await sleep(world.random(3000));
      await run(primary, "CONFIG SET maxmemory 0");
    },
    async "close connections"(world, primary) {
      for (let round = 0; round < 3; round++) {
        await run(primary, "CLIENT KILL USER", login.username);
        await sleep(world.random(300));
      }
    },
    "forget scripts": (_, primary) => run(primary, "SCRIPT FLUSH"),
    async "rotate the password"(world) {
      // For a while the program has a password that no server takes.
      world.rotationUntil = Infinity;
      for (const node of nodes) await run(node, "ACL SETUSER", login.username, "resetpass");
      for (const node of nodes) await run(node, "CLIENT KILL USER", login.username);
      await sleep(world.random(2000));
      login.password = `secret-${world.random(1e9)}`;
      for (const node of nodes) await prepare(node);
      world.rotationUntil = now() + 2000;
    },
  } satisfies Record<string, Fault>;
}

async function soak(t: TestContext, name: string, start: Start): Promise<void> {
  const random = seeded(SEED);
  const login = { username: "app", password: "secret" };
  const prepare: Prepare = (node) => run(node, `ACL SETUSER app on >${login.password} ~* &* +@all`);
  const deployment = await start(t, prepare);
  for (const node of deployment.nodes) await prepare(node);
  const connect = () => open(t, deployment.target, { timeout: 2000, credentials: () => login });
  const dbs = [connect(), connect()];
  const world = new World(name, dbs, seeded(SEED + 1));
  const common = Object.entries<Fault>(commonFaults(deployment, login, prepare));
  const own = Object.entries(deployment.faults);
  try {
    for (const workload of WORKLOADS) await workload(world);
    await world.expectRecovery("the start");
    const end = now() + SECONDS * 1000;
    // The first is one of the deployment's own. After it, each comes once before any comes again.
    for (const deck = [own[random(own.length)]]; now() < end; ) {
      if (deck.length === 0) deck.push(...own, ...common);
      const [[title, fault]] = deck.splice(random(deck.length), 1) as [[string, Fault]];
      const key = world.keys[random(world.keys.length)] as string;
      world.note(`${title}, at ${key}`);
      await world.disturb(async () => {
        await fault(world, await deployment.primaryOf(key), key);
        await world.expectRecovery("its end");
      });
      for (const check of world.checks) await check(false);
      await sleep(random(Math.min(SECONDS, 150) * 30 + 1));
    }
    for (const check of world.checks) await check(true);
    world.report();
  } finally {
    world.isOver = true;
    await Promise.all(dbs.map((db) => db.close()));
  }
}

describe("every role keeps its promises under random faults", { concurrency: true }, () => {
  it("on one server", (t) => soak(t, "server", oneServer));
  it("behind Sentinel", (t) => soak(t, "sentinel", behindSentinel));
  it("on a cluster", (t) => soak(t, "cluster", inCluster));
});
