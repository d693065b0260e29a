// Holds every operation to its row in the catalogue, on a real server and under its generated ACL.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { Redis } from "ioredis";
import type { Db, Entry, Key } from "keyplan-runtime";
import * as k from "../generated/roles.js";
import { ROOT } from "../support.js";
import { open } from "./clients.js";
import { folderFor, grant, run, serverFor, until } from "./servers.js";

type Methods = Record<string, (db: Db, ...args: unknown[]) => Promise<unknown>>;
type AnyEntry = Entry<Key<string, object>>;

const profile = { name: "Ada", visits: 1 };
const job = { n: 1 };

/** Each entry with a value of its type. Together they have every row of the catalogue. */
const SUBJECTS = [
  [k.balance, 1n],
  [k.windowed, 1],
  [k.flexible, 1],
  [k.beforeMove, 1],
  [k.cachedProfile, profile],
  [k.feed, 1],
  [k.setting, 1],
  [k.lock, "mine"],
  [k.session, 1],
  [k.storedProfile, profile],
  [k.slidingProfile, profile],
  [k.scores, 1],
  [k.totals, 1n],
  [k.members, 1],
  [k.ranking, 1],
  [k.lastingRanking, 1],
  [k.queue, 1],
  [k.usage, 1n],
  [k.rate, 1n],
  [k.room, job],
  [k.shard, job],
  [k.jobs, job],
  [k.capped, job],
  [k.lossy, job],
] as unknown as [AnyEntry, unknown][];

const READS =
  /^(get(Field|Many)?|exists|timeLeft|len|all|members|items|contains.*|scores?|(rev)?[rR]an(k|ge).*|countByScore|backlog|.*[dD]eadLetters?|consume|subscribe.*)$/;

/** What follows `db`, for the class of the key. */
function argumentsOf(kind: string, name: string, value: unknown): unknown[] {
  const table: [RegExp, unknown[]][] = [
    [/^MapKey (get|remove)$/, ["f"]],
    [/^MapKey (set|increment)$/, ["f", value]],
    [/^MapKey setAll/, [[["f", value]]]],
    [/^MapKey removeAll/, [["f"]]],
    [/^SortedSetKey addAll/, [[{ member: value, score: 1 }]]],
    [/^SortedSetKey (add|increment)/, [value, 1]],
    [/^MeterKey reset/, []],
    [/^MeterKey/, [value, { limit: 5n, unit: 5n }]],
    [/ getOrLoad$/, [() => value]],
    [/ getOrLoadWithTtl/, [() => ({ value, ttl: 60_000 })]],
    [/Field$/, ["name", "Bo"]],
    [/(All|Each|scores)$/, [[value]]],
    [/([rR]ange.*|ByScore|deadLetters)$/, [{}, 5]],
    [/(Many|Within| trim.*)$/, [1]],
    [/DeadLetter$/, ["1-1"]],
    [/backlog/, ["work"]],
  ];
  return table.find(([pattern]) => pattern.test(`${kind} ${name}`))?.[1] ?? [value];
}

function keyOf(entry: AnyEntry): Key<string, object> & Methods {
  const key = entry({ id: "a", team: "t" }) as never as k.LockKey;
  return (entry.spec.callerTtl ? key.withTtl(60_000) : key) as never;
}

async function perform(db: Db, entry: AnyEntry, name: string, value: unknown): Promise<unknown> {
  const key = keyOf(entry);
  const stop = new AbortController();
  switch (name) {
    case "keys":
      return db.keys(entry.all() as never);
    case "getMany":
      return db.getMany([key as never]);
    case "getOrLoadMany":
      return db.getOrLoadMany([key as never], () => [[key, value] as never]);
    case "subscribe":
    case "subscribeAll": {
      const target = (name === "subscribe" ? key : entry.all()) as never;
      const subscriber = await db.subscribe(target);
      return subscriber.unsubscribe(target).then(subscriber.close);
    }
    case "consume":
      return key.consume?.(db, "work", stop, () => stop.abort());
    default:
      assert.equal(typeof key[name], "function", `${key.constructor.name} lacks ${name}`);
      return key[name]?.(db, ...argumentsOf(key.constructor.name, name, value));
  }
}

it("runs each operation as its row says, with no more access than it needs", async (t) => {
  const server = await serverFor(t);
  const verbs = ["reads", "writes", "lists"];
  const users = SUBJECTS.flatMap(([{ spec }]) =>
    verbs
      .filter((verb) => verb !== "lists" || "keys" in spec.operations)
      .map((verb) => `  ${verb}_${spec.name}: { ${verb}: [${spec.name}] }`),
  );
  const roles = readFileSync(join(ROOT, "conformance/registries/roles.yaml"), "utf8");
  const registry = join(folderFor(t), "registry.yaml");
  writeFileSync(registry, [roles.split("\nservices:")[0], "services:", ...users].join("\n"));

  const admin = new Redis(server.url);
  const monitor = await admin.monitor();
  t.after(() => [admin, monitor].map((client) => client.disconnect()));
  const owner = open(t, server);
  let seen: string[][] = [];
  monitor.on("monitor", (_: string, words: string[]) => seen.push(words));
  const commandsSoFar = async () => {
    await admin.echo("end");
    await until("the monitor has caught up", () => seen.some((words) => words[1] === "end"));
    const commands = seen;
    seen = [];
    return commands;
  };

  for (const [entry, value] of SUBJECTS) {
    const { spec } = entry;
    const { key } = keyOf(entry);
    const dbs = new Map<string, ReturnType<typeof open>>();
    for (const [name, row] of Object.entries(spec.operations)) {
      const [command = "", ...words] = row.split(" ");
      const about = `${spec.name}.${name}`;
      const username = `${name === "keys" ? "lists" : READS.test(name) ? "reads" : "writes"}_${spec.name}`;
      if (!dbs.has(username)) await grant(server, registry, username);
      const login = { username, password: "hush" };
      const db = dbs.get(username) ?? open(t, server, login);
      dbs.set(username, db);

      // A key without a TTL shows whether the operation sets one.
      await admin.flushall();
      const creates = ["set", "add", "pushBack", "append"].find((name) => name in spec.operations);
      const needsMiss = /^(getOrLoad|setIfAbsent)/.test(name);
      if (creates && !needsMiss) await perform(owner, entry, creates, value);
      await admin.persist(key);
      await commandsSoFar();

      await perform(db, entry, name, value);
      const commands = await commandsSoFar();
      const has = (pattern: RegExp) => commands.some((words) => pattern.test(words.join(" ")));
      assert.deepEqual(db.log, [], about);
      assert.ok(command === "-" || has(new RegExp(`^${command.replace("|", " ")} `, "i")), about);
      assert.equal(has(/^eval/i), words.includes("script"), about);
      const deletes = has(/^unlink (keyplan:\S+lease|after:)/i) && !needsMiss;
      assert.equal(deletes, words.includes("invalidates") && "getOrLoad" in spec.operations, about);
      const left = await admin.pttl(key);
      if (left !== -2 && name !== "consume") assert.equal(left > 0, words.includes("ttl"), about);
    }
  }
  const denials = await run<string[][]>(server, "ACL LOG 1000");
  assert.deepEqual(
    denials.filter((denial) => !denial.some((word) => /^client\|/.test(word))),
    [],
  );
});
