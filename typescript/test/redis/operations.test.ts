// What is particular to TypeScript in the one-shot operations. The scenarios have the rest.

import assert from "node:assert/strict";
import { it } from "node:test";
import { Invalid } from "keyplan-runtime";
import { companion } from "../../dist/operations/companion.js";
import { slotOf } from "../../dist/transport/slot.js";
import * as legacy from "../generated/legacy.js";
import * as k from "../generated/roles.js";
import { open } from "./clients.js";
import { cluster, everywhere, server } from "./everywhere.js";
import { run } from "./servers.js";

everywhere("cluster: false lets keys span slots, and refuses a cluster", async (db, id, target) => {
  const [a, b] = [legacy.plan({ org: `a${id}` }), legacy.plan({ org: `b${id}` })];
  const calls = [
    () => db.transaction((tx) => [a.set(tx, "free"), b.set(tx, "team")]),
    () => legacy.countPlans(db, { plans: [a, b] }),
    () => a.get(db),
    () => db.getMany([a, b]),
  ];
  if (target.isCluster) {
    for (const call of calls) await assert.rejects(call, /the registry says `cluster: false`/);
  } else {
    const results: unknown[] = [];
    for (const call of calls) results.push(await call());
    assert.deepEqual(results.slice(1), [2, "free", ["free", "team"]]);
  }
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
    k.flexible({ id }).withTtl(1e10).set(db, 1),
    k
      .flexible({ id })
      .withTtl(wrong("5"))
      .getOrLoad(db, () => 1),
    k.done({ id }).add(db, wrong({ value: { n: 1 } })),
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
  await assert.rejects(
    k.balance({ id }).get(wrong(undefined)),
    /expected the `Db`.*A Redis client will not do/,
  );
  assert.deepEqual(await run(server, "KEYS *unchecked*"), []);
});
