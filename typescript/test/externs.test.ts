// `extern` types that a Standard Schema checks.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { Cast, Length, Slow, Tagged, Voice } from "./generated/externs.js";

const STORED = '{"name":"Ann","added":"2030-01-31T12:00:00.000Z","speed":1,"ratings":{}}';

test("a read returns the schema's output, with its type", () => {
  const voice = Voice.fromJson('{"name":"Ann","added":"2030-01-31T12:00:00Z","ratings":{}}');
  assert.equal(voice.added.getUTCFullYear(), 2030);
  assert.equal(Voice.toJson(voice), STORED);
  assert.deepEqual(Tagged.fromJson('{"tags":["a"]}').tags satisfies string[], ["a"]);
});

test("a write stores only what the schema keeps, and only if it would read back", () => {
  const row = { ...Voice.fromJson(STORED), passwordHash: "secret" };
  assert.equal(Voice.toJson(row), STORED);
  assert.throws(() => Voice.toJson({ ...row, name: "" }), { path: "name" });
  assert.throws(() => Length.parse("abc"), /a value that `Length` accepts/);
  assert.throws(() => Length.toJson("abc" as never), /a value that `Length` accepts/);
});

test("an error names the fields on its path, and shows no data", () => {
  const cast = {
    voices: [{ ...Voice.fromJson(STORED), ratings: { secret: { stars: "secret" } } }],
  };
  assert.throws(() => Cast.parse(cast), { path: "voices[0].ratings[*].stars" });
  assert.throws(
    () => Cast.parse(cast),
    (error) => !inspect(error).includes("secret"),
  );
  const [issue] = Cast.safeParse(cast).issues ?? [];
  assert.deepEqual(issue?.path, ["voices", 0, "ratings", "secret", "stars"]);
  assert.throws(() => Tagged.parse({ tags: ["a", 1] }), { path: "tags[1]" });
  assert.throws(() => Tagged.parse(null), { path: "" });
});

test("a schema that waits is refused", () => {
  assert.throws(() => Slow.parse("a"), /`Slow` can check without waiting/);
});
