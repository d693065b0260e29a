// The scripts that a registry declares.

import assert from "node:assert/strict";
import { join } from "node:path";
import { it } from "node:test";
import { Invalid } from "keyplan-runtime";
import * as k from "../generated/scripts.js";
import { ROOT } from "../support.js";
import { failsWith, open } from "./clients.js";
import { everywhere, server } from "./everywhere.js";
import { grant } from "./servers.js";

const quotas = (org: string) => ({
  org: k.orgQuota({ org }),
  team: k.teamQuota({ org, team: "a" }),
});

everywhere("two quotas are charged together, or not at all", async (db, id) => {
  const take = { ...quotas(id), amount: 6n, limit: 10n };
  assert.deepEqual([await k.takeQuota(db, take), await k.takeQuota(db, take)], [true, false]);
  assert.ok(
    Number(await take.org.timeLeft(db)) > 60_000 && Number(await take.team.timeLeft(db)) > 0,
  );
  const results = await db.transaction((tx) => [
    k.asNumber(tx, { json: "7" }),
    k.takeQuota(tx, { ...take, amount: 4n }),
    take.team.get(tx),
  ]);
  assert.deepEqual(results, [7n, true, 10n]);

  await assert.rejects(
    k.takeQuota(db, { ...take, amount: 0n }),
    /^Invalid: take_quota: at `amount`/,
  );
  // @ts-expect-error It is the key of another entry.
  await assert.rejects(k.takeQuota(db, { ...take, team: take.org }), /a key of `team_quota`/);
  const apart = { ...take, team: quotas(`other-${id}`).team, limit: 99n };
  assert.equal((await failsWith("CrossSlot", k.takeQuota(db, apart))).entry, "take_quota");
  assert.equal(
    (await failsWith("Server", k.fail(db, { count: take.team, how: "reply" }))).code,
    "LIMIT",
  );
});

everywhere("a result is read by its type", async (db) => {
  const plain = { allowed: false, left: 3, mode: "fast" };
  for (const json of [
    "[false, 3]",
    '[0, "3", false, false]',
    JSON.stringify('{"allowed":false,"left":3}'),
  ]) {
    assert.deepEqual(await k.asVerdict(db, { json }), plain);
  }
  const full = { allowed: true, left: 1, reasons: ["a"], mode: "slow", next: plain };
  assert.deepEqual(await k.asVerdict(db, { json: '[true, 1, ["a"], "slow", [0, 3]]' }), full);
  assert.deepEqual(
    [await k.asText(db, { json: "false" }), await k.asText(db, { json: '"null"' })],
    [null, "null"],
  );
  assert.equal(await k.asNumber(db, { json: '"18446744073709551615"' }), 2n ** 64n - 1n);
  assert.deepEqual(
    [...(await k.asMap(db, { json: '["a", 1, "b", "2"]' }))],
    [
      ["a", 1],
      ["b", 2],
    ],
  );

  for (const [script, json, words] of [
    [k.asNumber, '"secret"', /^as_number: the script's result is invalid/],
    [k.asNumber, "false", /found nil/],
    [k.asNumber, "[1]", /found an array/],
    [k.asText, "12", /found a number/],
    [k.asVerdict, "[true]", /`left`.*missing/],
    [k.asVerdict, '[true, 1, [["secret"]]]', /`reasons\[0\]`/],
    [k.asVerdict, '[true, 1, [], "fast", false, "secret"]', /at most 5 items/],
    [k.asMap, '["secret", 1, "b"]', /in turn/],
    [k.asMap, '["secret", 1, "secret", 2]', /repeated/],
    [k.asEvent, '["ping"]', /JSON/],
  ] as const) {
    const { message } = await failsWith("InvalidValue", script(db, { json }));
    assert.match(message, words);
    assert.doesNotMatch(message, /secret/);
  }
});

it("spells each argument as Rust does", async (t) => {
  const id = "0b8f6c1e-5d2a-4c7b-9e3f-1a2b3c4d5e6f";
  const scalars = {
    type: true,
    mode: "slow",
    count: 0,
    blob: Uint8Array.of(255),
    id,
    script: -(2n ** 100n),
  } as const;
  const inputs = { ...scalars, point: { lon: 1, lat: 0.5 }, many: [1, 2], packed: [3, 4] };
  const words = await k.echo(open(t, server), inputs);
  assert.deepEqual(
    words.map((word) => Buffer.from(word).toString("latin1")),
    [
      "1",
      "slow",
      '{"lon":1.0,"lat":0.5}',
      "",
      "0",
      "\xff",
      id,
      "1",
      "2",
      "[3,4]",
      "null",
      `${scalars.script}`,
    ],
  );
  await assert.rejects(k.echo(open(t, server), { ...inputs, many: [1, 256] }), /at `many\[1\]`/);
});

it("keeps TTLs and leases, under the generated ACL", async (t) => {
  const registry = join(ROOT, "conformance/registries/scripts.yaml");
  const as = async (username: string) => {
    await grant(server, registry, username);
    return open(t, server, { username, password: "hush" });
  };
  const [db, warehouse, id] = [open(t, server), await as("warehouse"), "a"];
  const [ticket, short, lasting] = [k.ticket({ id }), k.tally({ id }), k.tally({ id: "b" })];
  const bump = { ticket, tallies: [short.withTtl(5000), lasting.withoutTtl()], amount: 1n };
  assert.deepEqual(await k.bump(warehouse, bump), [3, 1]);
  const left = await Promise.all([ticket, short, lasting].map((key) => key.timeLeft(db)));
  assert.ok(Number(left[0]) > 5000 && Number(left[1]) <= 5000 && left[2] === undefined);
  // @ts-expect-error The caller sets its TTL.
  const withoutChoice = k.bump(warehouse, { ...bump, tallies: [short] });
  await assert.rejects(withoutChoice, Invalid);

  const [stock, page] = [k.stock({ id }), k.stockPage({ id })];
  await page.set(db, "old");
  await stock.getOrLoad(db, async () => {
    await k.restock(warehouse, { stock, channel: k.restocked({ id }).key, amount: 2n });
    return 1n;
  });
  assert.deepEqual([await stock.get(db), await page.get(db)], [2n, undefined]);

  const [analytics, dashboard] = [await as("analytics"), await as("dashboard")];
  const days = [1, 2].map((day) => k.visitors({ site: id, day }));
  for (const day of days)
    await k.visit(analytics, { day, users: ["ann", `n${day.params.day}`].map(k.Name.parse) });
  assert.equal(await k.countVisitors(dashboard, { days }), 3n);
  const shops = k.shops({ city: id });
  await k.addShop(analytics, { shops, lon: 13.4, lat: 52.5, name: k.Name.parse("near") });
  const [place] = await k.shopsNear(dashboard, { shops, lon: 13.41, lat: 52.5 });
  assert.ok(place?.name === "near" && place.km < 1 && Math.abs(place.at.lon - 13.4) < 1e-4);
});
