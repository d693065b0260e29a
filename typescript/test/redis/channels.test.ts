// Subscribers: valid messages, and a gap whenever one may have been missed.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "keyplan-runtime/node-redis";
import { createClient } from "redis";
import { news } from "../generated/prefixed.js";
import * as k from "../generated/roles.js";
import { ROOT } from "../support.js";
import { collect, failsWith, lifetime, open, range } from "./clients.js";
import { proxyFor } from "./proxy.js";
import { clusterFor, folderFor, grant, run, serverFor, until } from "./servers.js";

const id = "a";
const [room, typing, shard] = [k.room({ id }), k.roomTyping({ id }), k.shard({ id })];

type Event = { kind: "gap" } | { kind: "message"; message: k.Job | boolean };

const shown = (events: readonly Event[]) =>
  events.map((event) => {
    if (event.kind === "gap") return "gap";
    return typeof event.message === "boolean" ? event.message : event.message.n;
  });

describe("a subscriber", { concurrency: true }, () => {
  it("gives each valid message once, from several entries", async (t) => {
    const server = await serverFor(t);
    const db = open(t, server);
    const { signal } = lifetime(t);
    const subscriber = await db.subscribe<k.RoomChannel | k.RoomTypingChannel>(
      [room, typing, k.room.all()],
      { signal },
    );
    const events = collect(subscriber);
    assert.equal(await room.publish(db, { n: 1 }), 2);
    await run(server, "PUBLISH", room.key, Buffer.from('{"n":2,"note":"secret\xff"}', "latin1"));
    await typing.publish(db, true);
    await k.roomTyping({ id: "b" }).publish(db, false);
    await k.room({ id: "é" }).publish(db, { n: 3 });
    await until("all have come", () => events.length === 3);
    assert.deepEqual(shown(events), [1, true, 3]);
    assert.ok(events[2]?.kind === "message" && events[2].entry === "room");
    assert.deepEqual([events[2].channel.params.id, events[2].message.n], ["é", 3]);
    assert.equal(subscriber.stats.invalid, 1);
    assert.doesNotMatch(db.log.join(), /secret/);
  });

  it("leaves channels without a gap, however its calls overlap", async (t) => {
    const server = await serverFor(t);
    const db = open(t, server);
    const rooms = range(200).map((n) => k.room({ id: `${n}` }));
    const subscriber = await db.subscribe<k.RoomChannel | k.ShardChannel>(
      [...rooms, shard],
      lifetime(t),
    );
    const events = collect(subscriber);
    void subscriber.unsubscribe([...rooms, shard]);
    await subscriber.unsubscribe([...rooms, shard]);
    assert.deepEqual(
      [await run(server, "PUBSUB CHANNELS"), await shard.publish(db, { n: 0 })],
      [[], 0],
    );
    await Promise.all([
      subscriber.subscribe(room),
      subscriber.unsubscribe(room),
      subscriber.subscribe([room, shard]),
    ]);
    await room.publish(db, { n: 1 });
    await until("it has come", () => events.length === 1);
    await sleep(1100);
    await shard.publish(db, { n: 2 });
    await until("both have come", () => events.length === 2);
    assert.deepEqual(shown(events), [1, 2]);
  });

  it("reports a refusal, and its other subscriptions live on", async (t) => {
    const server = await serverFor(t, "--rename-command", "PSUBSCRIBE", "");
    await run(server, "ACL SETUSER api on >hush +@all resetchannels &room:a");
    const db = open(t, server, { username: "api", password: "hush" });
    const subscriber = await db.subscribe(room, lifetime(t));
    const events = collect(subscriber);
    assert.match(
      (await failsWith("Server", subscriber.subscribe(k.room.all()))).message,
      /unknown command/,
    );
    assert.equal(
      (await failsWith("Server", subscriber.subscribe(k.room({ id: "b" })))).code,
      "NOPERM",
    );
    await room.publish(db, { n: 1 });
    await until("it has come", () => events.length === 1);

    await run(server, "ACL SETUSER api resetchannels");
    await until("it is refused", () => db.log.some((line) => line.includes("is refused")));
    await run(server, "ACL SETUSER api allchannels");
    await until("it stands again", () => events.length === 2);
    await room.publish(db, { n: 2 });
    await until("the next has come", () => events.length === 3);
    assert.deepEqual(shown(events), [1, "gap", 2]);
  });

  it("starts while Redis is down, and notices a silent server", async (t) => {
    const server = await serverFor(t);
    await server.kill();
    const db = open(t, server, { timeout: 1000 });
    const events = collect(await db.subscribe(room, lifetime(t)));
    await server.restart();
    await until("it stands", () => events.length === 1);
    db.log.length = 0;
    server.freeze();
    await until("it gives up", () => db.log.some((line) => line.includes("did not answer")));
    server.thaw();
    await until("it stands again", () => events.length === 2);
    await run(server, "PUBLISH", room.key, '{"n":1}');
    await until("it has come", () => events.length === 3);
    assert.deepEqual(shown(events), ["gap", "gap", 1]);
  });
});

it("gives the gap only when all of many subscriptions stand", async (t) => {
  const server = await serverFor(t);
  const rooms = range(5000).map((n) => k.room({ id: `${n}` }));
  const db = open(t, server);
  const subscriber = await db.subscribe(rooms, lifetime(t));
  await run(server, "CLIENT KILL TYPE pubsub");
  assert.deepEqual((await subscriber.next()).value, { kind: "gap" });
  const heard = await Promise.all(rooms.slice(-20).map((room) => room.publish(db, { n: 1 })));
  assert.deepEqual(heard, Array(20).fill(1));
  subscriber.close();
  assert.equal((await subscriber.next()).done, true);
});

it("gives the gap before any message that follows it", async (t) => {
  const server = await serverFor(t);
  const proxy = await proxyFor(t, server);
  const rooms = range(2000).map((n) => k.room({ id: `${n}` }));
  const events = collect(await open(t, proxy).subscribe([room, ...rooms], lifetime(t)));
  // The first subscription then stands long before the last.
  proxy.requestBytesPerTick = 500;
  await run(server, "CLIENT KILL TYPE pubsub");
  await until("the first stands", () => run(server, "PUBLISH", room.key, '{"n":1}'));
  proxy.requestBytesPerTick = Infinity;
  await until("both have come", () => events.length === 2);
  assert.deepEqual(shown(events), ["gap", 1]);
});

it("ends up subscribed when that was the last of several calls that overlap", async (t) => {
  const server = await serverFor(t);
  const proxy = await proxyFor(t, server);
  // The subscriptions of node-redis itself get this wrong.
  const db = connect(createClient({ url: `redis://127.0.0.1:${proxy.port}` }), { timeout: 10_000 });
  const subscriber = await db.subscribe<k.RoomChannel | k.ShardChannel>([room, shard], lifetime(t));
  proxy.delay = 100;
  const calls = [];
  for (const call of ["unsubscribe", "subscribe", "unsubscribe", "subscribe"] as const) {
    calls.push(subscriber[call]([room, shard]));
    await sleep(60);
  }
  await Promise.all(calls);
  const listeners = [
    await run(server, "PUBLISH", room.key, 1),
    await run(server, "SPUBLISH", shard.key, 1),
  ];
  assert.deepEqual(listeners, [1, 1]);
});

it("subscribes while a script keeps the server busy, and a gap tells when it stands", async (t) => {
  const server = await serverFor(t, "--busy-reply-threshold", "10");
  const script = run(server, "EVAL", "while true do end", 0).catch(() => {});
  await until("it is busy", () =>
    run(server, "PING").then(
      () => false,
      () => true,
    ),
  );
  const events = collect(await open(t, server).subscribe(room, lifetime(t)));
  await Promise.all([run(server, "SCRIPT KILL"), script]);
  await until("it stands", () => events.length === 1);
  await run(server, "PUBLISH", room.key, '{"n":1}');
  await until("it has come", () => events.length === 2);
  assert.deepEqual(shown(events), ["gap", 1]);
});

it("listens on a server without `HELLO`, and logs a flood of invalid messages once", async (t) => {
  const server = await serverFor(t, "--rename-command", "HELLO", "");
  const db = open(t, server);
  const subscriber = await db.subscribe<k.RoomChannel | k.ShardChannel>(
    [k.room.all(), shard],
    lifetime(t),
  );
  const events = collect(subscriber);
  await run(server, "EVAL", "for n = 1, 100 do redis.call('PUBLISH', 'room:a', n) end", 0);
  await Promise.all([room.publish(db, { n: 1 }), shard.publish(db, { n: 2 })]);
  await until("both have come", () => events.length === 2);
  assert.deepEqual([shown(events), subscriber.stats.invalid, db.log.length], [[1, 2], 100, 1]);
});

it("hears a selection under the generated ACL of a registry with a prefix", async (t) => {
  const server = await serverFor(t);
  const prefixed = readFileSync(join(ROOT, "conformance/registries/prefixed.yaml"), "utf8");
  const registry = join(folderFor(t), "registry.yaml");
  writeFileSync(registry, `${prefixed}  reader: { reads: [news] }\n`);
  await grant(server, registry, "reader", "--param", "env=dev", "--param", "tenant=t");
  const db = open(t, server, { username: "reader", password: "hush" });
  const wanted = { env: "dev", tenant: "t", topic: "rain" } as const;
  const subscriber = await db.subscribe(news.all(wanted), lifetime(t));
  const owner = open(t, server);
  await news({ ...wanted, topic: "snow" }).publish(owner, "no");
  await news(wanted).publish(owner, "yes");
  const { value } = await subscriber.next();
  assert.equal(value?.kind === "message" && value.message, "yes");
});

it("keeps two selections apart that have one glob", async (t) => {
  const db = open(t, await serverFor(t));
  const [one, other] = [k.room.all({ id: "a'b" }), k.room.all({ id: 'a"b' })];
  assert.equal(one.glob, other.glob);
  const subscriber = await db.subscribe([one, other], lifetime(t));
  const events = collect(subscriber);
  const publish = async (n: number) => {
    await k.room({ id: "a'b" }).publish(db, { n });
    await k.room({ id: 'a"b' }).publish(db, { n: n + 1 });
    await until("the last has come", () => shown(events).includes(n + 1), 3000);
  };
  await publish(1);
  await subscriber.unsubscribe(k.room.all({ id: "a'b" }));
  await publish(3);
  assert.deepEqual(shown(events), [1, 2, 4]);
});

it("gives one gap for one overflow", async (t) => {
  const db = open(t, await serverFor(t));
  const subscriber = await db.subscribe(room, {
    signal: lifetime(t).signal,
    maxQueuedBytes: 20_000,
  });
  await Promise.all(range(200).map((n) => room.publish(db, { n })));
  await until("the queue has overflowed", () => subscriber.stats.overflowed > 100);
  const events: Event[] = [];
  for await (const event of subscriber) {
    events.push(event);
    if (events.length === 150) break;
    await room.publish(db, { n: 1000 });
  }
  assert.equal(shown(events).filter((event) => event === "gap").length, 1);
  assert.ok(
    shown(events)
      .slice(shown(events).indexOf("gap") + 1)
      .every((n) => n === 1000),
  );
});

it("hears every node of a cluster, and follows a sharded channel to another", async (t) => {
  const cluster = await clusterFor(t);
  const [rooms, shards] = [k.room, k.shard].map((entry) =>
    range(10).map((n) => entry({ id: `${n}` })),
  );
  const channels = [...(rooms ?? []), ...(shards ?? []), shard];
  const dbs = range(4).map(() => open(t, cluster));
  const heard = await Promise.all(
    dbs.map(async (db) => collect(await db.subscribe(channels, lifetime(t)))),
  );
  const db = open(t, cluster);
  await Promise.all(channels.map((channel) => channel.publish(db, { n: 1 })));
  await until("all have come", () => heard.every((events) => events.length === 21));
  await (await cluster.beginMigration(shard.key)).finish();
  await until("all stand again", () => heard.every((events) => events.at(-1)?.kind === "gap"));
  await until("all hear the new node", async () => (await shard.publish(db, { n: 2 })) === 4);
  await until("it has come", () => heard.every((events) => shown(events).includes(2)));
});
