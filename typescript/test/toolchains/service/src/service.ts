// Uses each kind of connection, and the values that differ between realms and copies of the runtime.

import { strict as assert } from "node:assert";
import { inspect } from "node:util";
import { type Db, Invalid, Json } from "keyplan-runtime";
import { avatar, news, Profile, profile, signups, UserId, usage } from "./keys.js";

export async function serve(db: Db): Promise<string> {
  const user = UserId.parse(crypto.randomUUID());
  const ada = Profile.parse({
    name: "Ada é",
    visits: 7,
    seen: new Date(0),
    attrs: { plan: "pro" },
    extra: Json.parse("[1.10]"),
    token: "secret",
  });
  const assertIsAda = (found: Profile | undefined) =>
    assert.equal(found && Profile.toJson(found), Profile.toJson(ada));

  const cached = profile({ user });
  assertIsAda(await cached.getOrLoad(db, () => ada));
  await cached.set(db, structuredClone(ada));
  const hit = await cached.get(db);
  assertIsAda(hit);
  assert.equal(JSON.stringify(hit?.attrs), '{"plan":"pro"}');
  assert.doesNotMatch(inspect({ ...hit }), /secret/);
  await assert.rejects(cached.set(db, { ...ada, name: "" }), (error) => error instanceof Invalid);

  await avatar({ user }).set(db, new TextEncoder().encode("ab"));
  assert.equal((await avatar({ user }).get(db))?.join(), "97,98");
  await usage({ user }).add(db, BigInt(5));
  assert.equal(await usage({ user }).get(db), BigInt(5));

  const subscriber = await db.subscribe(news({ user }));
  await news({ user }).publish(db, ada);
  for await (const event of subscriber) {
    assertIsAda(event.kind === "gap" ? undefined : event.message);
    break;
  }

  await signups().append(db, ada);
  const done = new AbortController();
  let welcomed: Profile | undefined;
  await signups().consume(db, "welcome", { signal: done.signal }, async (signup) => {
    welcomed = signup;
    done.abort();
  });
  assertIsAda(welcomed);
  return "served";
}
