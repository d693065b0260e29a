// A Node process and a Rust process share one server.

import assert from "node:assert/strict";
import { once } from "node:events";
import { join } from "node:path";
import { it } from "node:test";
import * as k from "../generated/roles.js";
import { BUILT } from "../support.js";
import { consumeUntilCrash, lifetime, open, peerFor, range } from "./clients.js";
import { run, serverFor } from "./servers.js";

it("keeps every promise across the two languages", async (t) => {
  const server = await serverFor(t);
  const db = open(t, server);
  const rust = peerFor(t, join(BUILT, "examples/peer"), server.url);
  const id = "a";
  const [note, profile, room] = [k.cachedNote({ id }), k.storedProfile({ id }), k.room({ id })];
  const [ours, theirs] = [
    { text: 'Node "😀"\n', tags: ["é"] },
    { text: "Rust\u0000", tags: [] },
  ];

  await t.test("each reads the other's values", async () => {
    await note.set(db, ours);
    await profile.set(db, { name: "Ada", age: 36, visits: 1 });
    assert.deepEqual(await rust("get-note"), ours);
    assert.deepEqual(await rust("get-profile"), { name: "Ada", age: 36, visits: 1 });
    await rust("set-note", theirs);
    await rust("set-profile", { name: "Bo" });
    assert.deepEqual(
      [await note.get(db), await profile.get(db)],
      [theirs, { name: "Bo", visits: 7 }],
    );
  });

  await t.test("each reads the other's compressed values", async () => {
    const page = k.page({ id });
    await page.set(db, "Node é".repeat(100));
    assert.equal(await rust("get-page"), "Node é".repeat(100));
    await rust("set-page", "Rust é".repeat(100));
    assert.ok((await run<number>(server, "STRLEN", page.key)) < 100);
    assert.equal(await page.get(db), "Rust é".repeat(100));
  });

  await t.test("each hears the other's messages", async () => {
    await room.publish(db, { n: 1, note: "é" });
    assert.deepEqual(await rust("hear"), { n: 1, note: "é" });
    const subscriber = await db.subscribe(room, lifetime(t));
    await rust("publish", { n: 2 });
    const { value } = await subscriber.next();
    assert.deepEqual(value?.kind === "message" && value.message, { n: 2 });
  });

  await t.test("a delete in one stops a slow load in the other", async () => {
    await note.delete(db);
    assert.equal(await rust("load-note"), "loading");
    await note.delete(db);
    assert.deepEqual([await rust(theirs), await note.get(db)], [theirs, undefined]);
    assert.deepEqual(await note.getOrLoad(db, () => rust("delete-note").then(() => ours)), ours);
    assert.equal(await rust("get-note"), null);
    await note.getOrLoad(db, () => ours);
    assert.deepEqual(await rust("load-note"), ours);
  });

  await t.test("a meter's id counts once across both", async () => {
    const usage = k.usage({ id });
    await usage.add(db, 5n, { id: "first" });
    assert.deepEqual(
      [await rust("add-5 first"), await rust("add-5 second")],
      [
        [5, true],
        [10, false],
      ],
    );
    assert.equal((await usage.add(db, 5n, { id: "second" })).replayed, true);
    assert.equal(await usage.get(db), 10n);
  });

  await t.test("consumers of one group take over each other's entries", async () => {
    const [left, taken] = [k.jobs({ id: "left" }), k.jobs({ id: "a" })];
    await Promise.all(range(3).flatMap((n) => [left.append(db, { n }), taken.append(db, { n })]));
    assert.deepEqual(await rust("abandon left"), [0, 1, 2]);
    const [stop, handled] = [lifetime(t), [] as number[]];
    await left.consume(db, "work", stop, ({ n }) => handled.push(n) === 3 && stop.abort());
    assert.deepEqual(handled.sort(), [0, 1, 2]);

    await once(consumeUntilCrash(t, server, 0), "exit");
    assert.equal((await taken.backlog(db, "work")).pending, 1);
    assert.deepEqual(((await rust("handle-3 a")) as number[]).sort(), [0, 1, 2]);
    assert.equal((await taken.backlog(db, "work")).oldestAge, undefined);
  });
});
