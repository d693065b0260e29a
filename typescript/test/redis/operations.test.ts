// Each one-shot operation, through each client, on one server and on a cluster.

import assert from "node:assert/strict";
import { it } from "node:test";
import { inspect } from "node:util";
import { Invalid, KeyplanError } from "keyplan-runtime";
import { companion } from "../../dist/operations/companion.js";
import { slotOf } from "../../dist/transport/slot.js";
import * as spelled from "../generated/members.js";
import * as k from "../generated/roles.js";
import { failsWith, open, range } from "./clients.js";
import { cluster, everywhere, server } from "./everywhere.js";
import { run } from "./servers.js";

const HOUR = 3_600_000;
const MAX = 2n ** 63n - 1n;

async function assertTtl(left: Promise<number | undefined>, ttl: number, slack = 20_000) {
  const found = (await left) ?? -1;
  assert.ok(found <= ttl && found > ttl - slack, `${found} is not near ${ttl}`);
}

everywhere("a string is stored with its TTL", async (db, id) => {
  const balance = k.balance({ id });
  assert.equal(await balance.get(db), undefined);
  assert.equal(await balance.setIfPresent(db, 1n), false);
  assert.equal(await balance.increment(db, 1), undefined);
  assert.equal(await balance.timeLeft(db), undefined);
  await balance.set(db, MAX - 1n);
  assert.equal(await balance.increment(db, 1), MAX);
  await failsWith("OutOfRange", balance.increment(db, 1n));
  assert.equal(await balance.get(db), MAX);
  await assertTtl(balance.timeLeft(db), HOUR);
  assert.deepEqual([await balance.delete(db), await balance.exists(db)], [true, false]);

  const setting = k.setting({ id });
  assert.deepEqual([await setting.get(db), await setting.increment(db, -2)], [5, 3]);
  assert.deepEqual([await setting.take(db), await setting.take(db)], [3, undefined]);
});

everywhere("each TTL setting decides the TTL", async (db, id, target) => {
  const shorten = (key: { key: string }) => run(target, "PEXPIRE", key.key, 100_000);
  const [windowed, session] = [k.windowed({ id }), k.session({ id })];
  await Promise.all([windowed.set(db, 1), session.set(db, 1)]);
  await Promise.all([shorten(windowed), shorten(session)]);
  await Promise.all([windowed.set(db, 2), session.get(db)]);
  await assertTtl(windowed.timeLeft(db), 100_000);
  await assertTtl(session.timeLeft(db), HOUR);
  assert.equal(await windowed.touch(db), true);
  await assertTtl(windowed.timeLeft(db), HOUR);

  await k.flexible({ id }).withTtl(90_000).set(db, 1);
  await assertTtl(k.flexible({ id }).timeLeft(db), 90_000);
  await k.maybe({ id }).set(db, null);
  assert.equal(await k.maybe({ id }).get(db), null);
  assert.equal(await k.maybe({ id }).touch(db), true);
  await assertTtl(k.maybe({ id }).timeLeft(db), 30_000);

  const tunable = range(30).map((n) => k.tunable({ id: `${id}-${n}` }));
  await Promise.all(tunable.map((key) => key.set(db, 1)));
  const left = (await Promise.all(tunable.map((key) => key.timeLeft(db)))).map(Number);
  assert.ok(Math.min(...left) > 1_600_000 && Math.max(...left) <= 1_800_000);
  assert.ok(Math.max(...left) - Math.min(...left) > 60_000);
});

everywhere("a lock is taken, kept and released by its owner alone", async (db, id) => {
  const lock = k.lock({ id }).withTtl(30_000);
  assert.deepEqual(
    [await lock.setIfAbsent(db, "1"), await lock.setIfAbsent(db, "2")],
    [true, false],
  );
  assert.equal(await lock.deleteIfEqual(db, "2"), false);
  assert.equal(await k.lock({ id }).withoutTtl().extendIfEqual(db, "1"), true);
  assert.equal(await lock.timeLeft(db), undefined);
  assert.deepEqual(
    [await lock.deleteIfEqual(db, "1"), await lock.deleteIfEqual(db, "1")],
    [true, false],
  );
});

everywhere("a record is a hash", async (db, id, target) => {
  const profile = k.storedProfile({ id });
  assert.equal(await profile.setField(db, "age", 1), false);
  assert.equal(await profile.getField(db, "name"), undefined);
  await profile.set(db, { name: "Ada", age: 36, visits: 1 });
  await run(target, "HSET", profile.key, "theirs", "x");
  await profile.set(db, k.Profile.fromJson('{"name":"Ada"}'));
  assert.deepEqual((await run<string[]>(target, "HKEYS", profile.key)).sort(), [
    "name",
    "theirs",
    "visits",
  ]);
  assert.equal(await profile.setField(db, "age", 37), true);
  assert.equal(await profile.getField(db, "age"), 37);
  assert.deepEqual(await profile.get(db), { name: "Ada", age: 37, visits: 7 });
  await run(target, "HSET", profile.key, "age", "old");
  assert.match((await failsWith("InvalidValue", profile.getField(db, "age"))).message, /at `age`/);
});

everywhere("a map keeps every name and every digit", async (db, id) => {
  const totals = k.totals({ id });
  const fields = new Map([
    ["__proto__", MAX],
    ["10", 1n],
    ["9", -MAX],
  ]);
  assert.equal(await totals.setAll(db, fields), 3);
  assert.deepEqual(await db.getMany([totals, k.totals({ id: "none" })]), [fields, undefined]);
  assert.deepEqual(new Map(await totals.all(db)), fields);
  assert.equal(await totals.increment(db, "__proto__", -1), MAX - 1n);
  assert.deepEqual([await totals.set(db, "9", 2n), await totals.get(db, "9")], [false, 2n]);
  assert.deepEqual(
    [await totals.remove(db, "9"), await totals.removeAll(db, ["10", "x"])],
    [true, 1],
  );
  assert.deepEqual([await totals.setAll(db, []), await totals.len(db)], [0, 1]);
  await failsWith("OutOfRange", k.scores({ id }).increment(db, "a", 128));
});

everywhere("a large set is written at once and read in pages", async (db, id) => {
  const members = k.members({ id });
  assert.equal(await members.addAll(db, range(9000)), 9000);
  assert.equal(new Set(await members.members(db)).size, 9000);
  let pages = 0;
  for await (const page of members.members(db)) pages += Number(page.length < 2000);
  assert.ok(pages > 4);
  assert.deepEqual([await members.add(db, 1), await members.remove(db, 1)], [false, true]);
  assert.deepEqual(await members.containsEach(db, [1, 2]), [false, true]);
  assert.deepEqual([await members.contains(db, 2), await members.removeAll(db, [2, 3])], [true, 2]);
  assert.equal(typeof (await members.pop(db)), "number");
  assert.deepEqual([(await members.popMany(db, 6)).length, await members.len(db)], [6, 8990]);
});

everywhere("pages miss nothing while ranks shift", async (db, id) => {
  const numbers = range(2000).map((n) => n + 10_000);
  // After each page, so many of the items that were given go, and so many come before them all.
  for (const [gone, added] of [
    [1, 0],
    [2000, 0],
    [0, 100],
  ] as const) {
    const [queue, ranking] = [k.queue({ id: id + gone }), k.ranking({ id: id + gone })];
    await queue.pushBackAll(db, numbers);
    const scored = numbers.map((member) => ({ member, score: Math.floor(member / 700) }));
    await ranking.addAll(db, scored);
    const [items, members]: [number[], typeof scored] = [[], []];
    for await (const page of queue.items(db)) {
      await queue.popFrontMany(db, Math.min(gone, page.length));
      await Promise.all(page.slice(0, added).map(() => queue.pushFront(db, 0)));
      items.push(...page);
    }
    for await (const page of ranking.members(db)) {
      await ranking.popLowestMany(db, Math.min(gone, page.length));
      const lower = page.slice(0, added).map(({ member }) => member - 10_000);
      await Promise.all(lower.map((member) => ranking.add(db, member, -1)));
      members.push(...page);
    }
    assert.deepEqual([items, members], [numbers, scored]);
  }
});

everywhere("a sorted set is read by rank and by score", async (db, id) => {
  for (const ranking of [k.ranking({ id }), k.lastingRanking({ id })]) {
    const at = (...members: number[]) => members.map((member) => ({ member, score: member / 2 }));
    assert.equal(await ranking.addAll(db, at(...range(1000))), 1000);
    assert.deepEqual(await ranking.members(db), at(...range(1000)));
    assert.deepEqual(await ranking.rangeByRank(db, { gt: 0, lt: 3 }), at(1, 2));
    assert.deepEqual(await ranking.rangeByRank(db, { lt: 0 }), []);
    assert.deepEqual(await ranking.revRangeByRank(db, { lte: 1 }), at(999, 998));
    assert.deepEqual(await ranking.rangeByScore(db, { gt: 1 }, 2), at(3, 4));
    assert.equal(await ranking.countByScore(db, { gte: 1, lt: 2 }), 2);
    assert.deepEqual([await ranking.rank(db, 3), await ranking.revRank(db, 5000)], [3, undefined]);
    assert.deepEqual(await ranking.scores(db, [3, 5000]), [1.5, undefined]);
    assert.deepEqual([await ranking.popLowest(db), await ranking.popHighest(db)], at(0, 999));
    assert.deepEqual(await ranking.popLowestMany(db, 2), at(1, 2));
    assert.deepEqual(await ranking.popHighestMany(db, 2), at(998, 997));
    assert.equal(await ranking.removeByScore(db, { gte: 5 }), 987);
    assert.deepEqual(
      [await ranking.trimToHighest(db, 4), await ranking.trimToLowest(db, 2)],
      [3, 2],
    );
    assert.deepEqual(
      [await ranking.add(db, 6, 1e21), await ranking.increment(db, 7, 0.25)],
      [false, 3.75],
    );
    assert.deepEqual([await ranking.score(db, 6), await ranking.remove(db, 6)], [1e21, true]);
    assert.equal(await ranking.len(db), 1);
  }
});

everywhere("what another program has spelled is found all the same", async (db, id, target) => {
  const [jobs, jobSet, lock] = [spelled.jobs({ id }), spelled.jobSet({ id }), spelled.lock({ id })];
  const theirs = '{"to": "ops", "id": 1, "extra": true}';
  await run(target, "ZADD", jobs.key, 5, theirs);
  const [{ member } = assert.fail()] = await jobs.rangeByScore(db, {}, 1);
  assert.deepEqual(member.value, { id: 1n, to: "ops", tries: 0 });
  assert.deepEqual(
    [await jobs.score(db, member), await jobs.score(db, member.value)],
    [5, undefined],
  );
  assert.deepEqual([await jobSet.add(db, member), await jobs.remove(db, member)], [true, true]);
  assert.deepEqual(await run(target, "SMEMBERS", jobSet.key), [theirs]);

  const uuid = "0b8f6c1e-5d2a-4c7b-9e3f-1a2b3c4d5e6f";
  await run(target, "SET", lock.key, uuid.toUpperCase());
  await failsWith(
    "InvalidValue",
    db.transaction((tx) => [lock.deleteIfEqual(tx, uuid)]),
  );
  assert.deepEqual(
    [await lock.extendIfEqual(db, uuid), await lock.deleteIfEqual(db, uuid)],
    [true, true],
  );
});

everywhere("a list keeps the order of calls that do not wait for each other", async (db, id) => {
  const queue = k.queue({ id });
  const lengths = [queue.pushBack(db, 1), queue.pushFront(db, 0), queue.len(db)];
  assert.deepEqual(await Promise.all(lengths), [1, 2, 2]);
  assert.equal(await queue.pushBackAll(db, range(1200).slice(2)), 1200);
  assert.equal(await queue.pushBackAll(db, []), 1200);
  assert.deepEqual(await queue.items(db), range(1200));
  await queue.trimToFirst(db, 10);
  await queue.trimToLast(db, 9);
  assert.deepEqual([await queue.popFront(db), await queue.popBack(db)], [1, 9]);
  assert.deepEqual(
    [await queue.popFrontMany(db, 2), await queue.popBackMany(db, 2)],
    [
      [2, 3],
      [8, 7],
    ],
  );
  assert.deepEqual(await queue.range(db, { gte: 1 }), [5, 6]);
  await queue.trimToLast(db, 0);
  assert.deepEqual([await queue.popFront(db), await queue.popFrontMany(db, 2)], [undefined, []]);
});

everywhere("a pop waits for an item, and holds up nobody", async (db, id) => {
  const [queue, ranking, controller] = [k.queue({ id }), k.ranking({ id }), new AbortController()];
  const pops = [queue.popFrontWithin(db, HOUR), ranking.popHighestWithin(db, HOUR)];
  assert.equal(await queue.popBackWithin(db, 30), undefined);
  await Promise.all([queue.pushBack(db, 1), ranking.add(db, 2, 0.5)]);
  assert.deepEqual(await Promise.all(pops), [1, { member: 2, score: 0.5 }]);
  const aborted = ranking.popLowestWithin(db, HOUR, controller);
  controller.abort();
  assert.equal(await aborted, undefined);
});

everywhere("a meter is exact, and counts an id once", async (db, id) => {
  const usage = k.usage({ id });
  const due = { units: 1n, remainder: 250n, id: "a" };
  assert.deepEqual(await usage.settle(db, 1250n, { unit: 1000n, id: "a" }), {
    ...due,
    replayed: false,
  });
  assert.deepEqual(await usage.settle(db, 1250, { unit: 1000, id: "a" }), {
    ...due,
    replayed: true,
  });
  await failsWith("IdReused", usage.settle(db, 1n, { unit: 1000n, id: "a" }));
  assert.equal((await usage.addWithin(db, 51n, { limit: 300n })).accepted, false);
  assert.equal((await usage.subtract(db, 300n)).taken, 250n);
  assert.equal((await usage.add(db, MAX)).total, MAX);
  await failsWith("OutOfRange", usage.add(db, 1n));
  assert.deepEqual(
    [await usage.get(db), (await usage.reset(db)).previous, await usage.get(db)],
    [MAX, MAX, 0n],
  );
  assert.equal((await k.rate({ id }).add(db, 2)).total, 2n);
});

everywhere("a stream is read by id, and trimmed as it grows", async (db, id, target) => {
  const jobs = k.jobs({ id });
  const [first, second] = [
    await jobs.append(db, { n: 1, note: "a" }),
    await jobs.append(db, { n: 2, note: "b" }),
  ];
  await run(target, "XADD", jobs.key, "*", "n", "1", "n", "2");
  assert.deepEqual(await jobs.range(db, { gt: first }, 1), [
    { id: second, event: { n: 2, note: "b" } },
  ]);
  assert.deepEqual(await jobs.range(db, { lt: "0-0" }, 5), []);
  assert.ok((await jobs.revRange(db, {}, 1))[0]?.event instanceof Invalid);
  assert.deepEqual(await jobs.backlog(db, "work"), { lag: 3, pending: 0 });
  await Promise.all(range(30).map((n) => k.lossy({ id }).append(db, { n, note: "" })));
  assert.equal(await k.lossy({ id }).len(db), 10);
});

everywhere("what Redis holds is not trusted, and no error shows it", async (db, id, target) => {
  const [token, balance, queue] = [k.token({ id }), k.balance({ id }), k.queue({ id })];
  const bad = Buffer.from("secret\xff", "latin1");
  await run(target, "SET", token.key, bad);
  await run(target, "SET", balance.key, bad);
  await run(target, "RPUSH", queue.key, bad, "7");
  await run(target, "SADD", k.setting({ id }).key, bad);
  assert.equal(await balance.get(db), undefined);
  const [invalid, valid] = await queue.popFrontMany(db, 2);
  assert.ok(invalid instanceof KeyplanError && valid === 7);
  const errors = [
    invalid,
    await failsWith("InvalidValue", token.get(db)),
    await failsWith("InvalidValue", token.take(db)),
    await failsWith("WrongStructure", k.setting({ id }).get(db)),
    await failsWith("WrongStructure", db.getMany([k.setting({ id }), k.setting({ id: "none" })])),
  ];
  assert.deepEqual(Buffer.from(errors[2]?.removedValue ?? []), bad);
  assert.doesNotMatch(inspect(errors, { depth: 9 }) + JSON.stringify(errors), /secret|é/);
});

everywhere("a write to a cache deletes the keys that it invalidates", async (db, id) => {
  const [old, moved] = [k.beforeMove({ team: "t", id }), k.afterMove({ team: "t", id })];
  await old.set(db, 1);
  await moved.set(db, 2);
  assert.deepEqual(await db.getMany([old, moved]), [undefined, 2]);
  await old.increment(db, 1);
  assert.equal(await moved.get(db), undefined);
});

everywhere("keys are listed and read across slots", async (db, id) => {
  const documents = range(40).map((n) => k.document({ tenant: id, name: `${n + 10}*` }));
  await Promise.all([k.folder({ tenant: id }), ...documents].map((key, n) => key.set(db, n)));
  assert.deepEqual(
    (await db.keys(k.document.all({ tenant: id }))).map(String),
    documents.map(String),
  );
  assert.deepEqual(await db.getMany(documents), range(41).slice(1));
  assert.deepEqual(await db.getMany([k.setting({ id }), k.setting({ id })]), [5, 5]);
});

everywhere("a transaction is sent whole or not at all", async (db, id, target) => {
  const [a, b] = [k.cart({ id, part: "a" }), k.cart({ id, part: "b" })];
  const results = await db.transaction((tx) => [a.set(tx, 1), b.increment(tx, 2), a.get(tx)]);
  assert.deepEqual(results satisfies [unknown, number, number | undefined], [undefined, 2, 1]);
  await assert.rejects(
    db.transaction((tx) => [a.set(tx, 5), b.set(tx, 256)]),
    Invalid,
  );
  const across = (onOneServer: boolean) =>
    db.transaction((tx) => [k.balance({ id }).set(tx, 1n), a.get(tx)], { onOneServer });
  await failsWith("CrossSlot", across(false));
  if (target.isCluster) await failsWith("CrossSlot", across(true));
  else assert.deepEqual(await across(true), [undefined, 1]);
  await run(target, "DEL", b.key);
  await run(target, "SADD", b.key, "x");
  await failsWith(
    "WrongStructure",
    db.transaction((tx) => [b.get(tx), a.increment(tx, 1)]),
  );
  assert.equal(await a.get(db), 2);
});

it("names a companion as Rust does, in the slot of its key", async () => {
  assert.equal(companion("dead", "billing-events"), "keyplan:{billing-events}:dead");
  assert.equal(companion("lease", "s:{a}:b"), "keyplan:{a}:lease:s:{a}:b");
  for (const key of ["A}B{C", "foo{}{bar}", "{{a}}", "a{b", "é}", ""]) {
    const slots = [key, companion("lease", key)].map((key) => run(cluster, "CLUSTER KEYSLOT", key));
    assert.deepEqual(await Promise.all(slots), [slotOf(key), slotOf(key)]);
  }
});

it("checks every argument at run time, and then sends nothing", async (t) => {
  const db = open(t, { port: server.port });
  const id = "unchecked";
  const wrong = (value: unknown) => value as never;
  const { set } = k.balance({ id });
  const mistakes = [
    k.balance({ id }).set(db, wrong(undefined)),
    k.token({ id }).set(db, "x".repeat(101)),
    set.call(k.flexible({ id }), db, wrong(1)),
    k.balance({ id }).getOrLoad.call(k.setting({ id }), db, () => 1n),
    k.balance({ id }).increment(db, 0.5),
    k.totals({ id }).set(db, "\ud800", 1n),
    k.totals({ id }).setAll(db, wrong({ a: 1n })),
    k.totals({ id }).removeAll(db, "field"),
    k.storedProfile({ id }).setField(db, wrong("nick"), wrong("x")),
    k.ranking({ id }).add(db, 1, Number.NaN),
    k.ranking({ id }).removeByScore(db, wrong({ max: 1 })),
    k.ranking({ id }).removeByScore(db, wrong({ lt: undefined })),
    k.ranking({ id }).removeByScore(db, wrong(new Date())),
    k.ranking({ id }).removeByScore(db, wrong([])),
    k.queue({ id }).trimToLast(db, -1),
    k.usage({ id }).add(db, -1n),
    k.usage({ id }).add(db, 1n, wrong("request")),
    k.usage({ id }).add(db, 1n, wrong({ id: undefined })),
    k.usage({ id }).settle(db, 1n, { unit: 0n }),
    k.rate({ id }).add(db, 1n, { id: wrong("request") }),
    k.jobs({ id }).discardDeadLetter(db, "+"),
    k.jobs({ id }).consume(db, wrong("nobody"), {}, () => {}),
    db.getMany([wrong("balance:1")]),
    db.subscribe(wrong(k.balance({ id }))),
  ];
  await Promise.all(mistakes.map((mistake, n) => assert.rejects(mistake, Invalid, `mistake ${n}`)));
  await assert.rejects(k.balance({ id }).get(wrong(undefined)), /expected the `Db`/);
  assert.deepEqual(await run(server, "KEYS *unchecked*"), []);
});
