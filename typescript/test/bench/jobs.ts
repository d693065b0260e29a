// Whole jobs of a cache, against the libraries that a team would otherwise pick.

import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { gunzipSync, gzipSync } from "node:zlib";
import { connect, type Db } from "keyplan-runtime";
import { Server } from "keyplan-runtime/testing";
import { createClient, RESP_TYPES } from "redis";
import * as jobs from "../generated/jobs.js";
import * as k from "../generated/speed.js";
import { run } from "../redis/servers.js";
import { bento } from "./bento.js";
import { TTL } from "./clients.js";
import type { Counts } from "./hot-key.js";
import { caches, ID, type Id, ids } from "./operations.js";
import { articles } from "./samples.js";
import { compare, heading, looping, stopwatch } from "./timing.js";

const PROCESSES = 8;
const SCOPE_SIZE = 100_000;
const CALLS = 300;

const plan = { name: "team", seats: 5, trial: false };
const unreachable = () => assert.fail("a hit read the source");
const calling = (work: () => Promise<unknown>, calls = CALLS) => looping(1, calls, work);

async function hits(db: Db, url: string) {
  const cache = bento(url);
  for (const { size, key, name, value, write } of caches()) {
    for (const id of ids) {
      await key(id).set(db, value);
      await cache.set({ key: name(id), value: JSON.parse(write()), ttl: TTL });
    }
    for (const tasks of [1, 16]) {
      const title = `getOrLoad, a hit, ${size}${tasks > 1 ? `, ${tasks} at once` : ""}`;
      const side = (get: (id: Id) => Promise<unknown>) => {
        let calls = 0;
        return looping(tasks, CALLS, () => get(ids[calls++ % tasks] as Id));
      };
      await compare(
        title,
        2,
        side((id) => key(id).getOrLoad(db, unreachable)),
        {
          bentocache: side((id) =>
            cache.getOrSet({ key: name(id), ttl: TTL, factory: unreachable }),
          ),
        },
      );
    }
  }
  await cache.disconnectAll();
  const parts = { tenant: "t", id: "a" };
  await Promise.all(
    [jobs.plain, jobs.stale, jobs.scoped].map((entry) => entry(parts).set(db, plan)),
  );
  const plain = { "a plain hit": calling(() => jobs.plain(parts).getOrLoad(db, unreachable)) };
  await compare(
    "A hit with `stale`",
    0.8,
    calling(() => jobs.stale(parts).getOrLoad(db, unreachable)),
    plain,
  );
  await compare(
    "A hit in a scope",
    0.8,
    calling(() => jobs.scoped(parts).getOrLoad(db, unreachable)),
    plain,
  );
}

async function nearHits(db: Db, url: string) {
  const cache = await k.shopCache.connect(db);
  const redis = await createClient({ url, RESP: 3, clientSideCache: {} }).connect();
  for (const { size, key, name, read } of caches()) {
    await compare(
      `A near-cache hit, ${size}`,
      3,
      calling(() => cache.get(key(ID)), 1000),
      {
        "node-redis": calling(async () => read(await redis.get(name(ID))), 1000),
      },
    );
  }
  await redis.close();
}

async function compression(db: Db, url: string) {
  const redis = await createClient({ url }).connect();
  const bytes = redis.withTypeMapping({ [RESP_TYPES.BLOB_STRING]: Buffer });
  const texts = articles.plain.flatMap(({ paragraphs }) => paragraphs);
  const expiration = { type: "PX", value: TTL } as const;
  await compare(
    "set with gzip, 25 KB",
    undefined,
    calling(() => jobs.packed().set(db, texts), 5),
    {
      "node-redis": calling(
        () => redis.set("own", gzipSync(JSON.stringify(texts)), { expiration }),
        5,
      ),
    },
  );
  await compare(
    "get with gzip, 25 KB",
    undefined,
    calling(() => jobs.packed().get(db), 20),
    {
      "node-redis": calling(
        async () => JSON.parse(String(gunzipSync((await bytes.get("own")) ?? ""))),
        20,
      ),
    },
  );
  await redis.close();
}

/** The keys are made by a script, since neither side looks at their values. */
async function invalidation(db: Db, server: Server) {
  const redis = await createClient({ url: server.url }).connect();
  const fill = "for n = 1, ARGV[1] do redis.call('SET', 'scoped:t:' .. n, '{}') end";
  const once = (work: () => Promise<unknown>) => async () => {
    await run(server, "EVAL", fill, 0, SCOPE_SIZE);
    await jobs.scoped({ tenant: "t", id: "a" }).set(db, plan);
    const stop = stopwatch();
    await work();
    return stop(1);
  };
  const scan = async () => {
    for await (const keys of redis.scanIterator({ MATCH: "scoped:t:*", COUNT: 1000 })) {
      if (keys.length > 0) await redis.unlink(keys);
    }
  };
  const ours = once(() => jobs.tenantData({ tenant: "t" }).invalidate(db));
  await compare(
    "Invalidate a scope of 100,000 keys",
    100,
    ours,
    { "SCAN and UNLINK": once(scan) },
    3,
  );
  await redis.close();
}

async function fleet(library: string, server: Server, source: string): Promise<Counts> {
  await run(server, "FLUSHALL");
  const program = new URL("hot-key.js", import.meta.url);
  const children = Array.from({ length: PROCESSES }, () =>
    fork(program, [library, server.url, source]),
  );
  const answers = () =>
    Promise.all(children.map(async (child) => (await once(child, "message"))[0]));
  await answers();
  for (const child of children) child.send("start");
  const all: Counts[] = await answers();
  const sum = (name: keyof Counts) => all.reduce((total, counts) => total + counts[name], 0);
  return { loads: sum("loads"), waited: sum("waited"), failed: sum("failed") };
}

async function hotKey(server: Server) {
  console.log(`\n### A hot key with a TTL of a second, in ${PROCESSES} processes\n`);
  console.log("| The source | Library | Loads | Requests that waited | Requests that failed |");
  console.log("|---|---|--:|--:|--:|");
  for (const source of ["works", "fails"]) {
    for (const library of ["keyplan", "bentocache"]) {
      const { loads, waited, failed } = await fleet(library, server, source);
      console.log(`| ${[source, library, loads, waited, failed].join(" | ")} |`);
    }
  }
}

export async function wholeJobs(): Promise<void> {
  const server = await Server.start();
  const db = connect(server.url);
  heading("Whole jobs", true);
  await hits(db, server.url);
  await nearHits(db, server.url);
  await compression(db, server.url);
  await invalidation(db, server);
  await db.close();
  await hotKey(server);
  await server.stop();
}
