// A value survives what programs do with it: spread, clone, stringify and log.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { deserialize, serialize } from "node:v8";
import { runInNewContext } from "node:vm";
import { Invalid, Json } from "keyplan-runtime";
import * as $ from "keyplan-runtime/generated";
import { Open, OpenPayment, Strict } from "./generated/cases.js";
import { Checkout } from "./generated/example.js";
import { Attributes, Row, User } from "./generated/shapes.js";

const COPIES: Record<string, <T extends object>(value: T) => T> = {
  spread: (value) => ({ ...value }),
  structuredClone: (value) => structuredClone(value),
  "v8.serialize": (value) => deserialize(serialize(value)),
  "a copy with the prototype": (value) =>
    Object.assign(Object.create(Object.getPrototypeOf(value)), value),
};

function recordOf(...fields: Parameters<typeof $.record>[0]) {
  return $.schema<Record<string, unknown>>("Test", () => $.record(fields));
}

for (const [how, copy] of Object.entries(COPIES)) {
  test(`json keeps its text through ${how}`, () => {
    const Holder = recordOf(["one", $.json], ["many", $.map($.list($.json))]);
    const text = '{"one":{"x": 1.10},"many":{"a":[null,9007199254740993]}}';
    const read = Holder.fromJson(text);
    assert.equal(Holder.toJson(copy(read)), text);
    assert.equal(Holder.toJson({ ...read, one: copy(read.one as Json) }), text);
    assert.equal(User.toJson([copy(Json.parse("1.10"))]), "[1.10]");
  });

  test(`undeclared fields are kept through ${how}`, () => {
    const text = '{"id":1,"new":1.50,"2":NaN}';
    assert.equal(Open.toJson(copy(Open.fromJson(text))), text);
    const variant = '{"Paid":{"cents":1,"new":[]}}';
    assert.equal(
      OpenPayment.toJson(copy(OpenPayment.fromJson(variant) as object) as never),
      variant,
    );
    const flat = $.of<ReturnType<typeof $.record>>(Open);
    const pairs = ["id", "1", "new", "\xff"].map((item) => Buffer.from(item, "latin1"));
    const written = flat.encodeFlat(copy(flat.decodeFlat(pairs)));
    assert.deepEqual(Array.from(written, Buffer.from), pairs);
  });

  test(`an absent field with an inherited name is undefined after ${how}`, () => {
    const names = ["constructor", "toString", "valueOf", "hasOwnProperty"];
    const Odd = recordOf(...names.map((name) => [name, $.optional($.bool)] as const));
    const value = copy(Odd.fromJson("{}"));
    for (const name of names) assert.equal(value[name], undefined);
    assert.equal(Odd.toJson(value), "{}");
  });
}

test("a copy of a Json is checked again, and data cannot pass for one", () => {
  assert.throws(() => Json.from({ ...Json.parse("1"), text: '1,"admin":true' }), Invalid);
  const lookalike = '{"text":"1","keyplan.json":1}';
  assert.equal(Json.from(JSON.parse(lookalike)).text, lookalike);
  assert.throws(() => JSON.stringify(structuredClone(Json.parse("1"))), TypeError);
});

test("undeclared fields cannot be forged, and only their own type writes them", () => {
  const forged = { id: 1, "keyplan.unknownFields": [["admin", "true"]] };
  assert.throws(() => Open.parse(forged), Invalid);
  const read = Open.fromJson('{"id":1,"new":1}');
  assert.equal(JSON.stringify(read), '{"id":1}');
  assert.equal(Json.from(read).text, '{"id":1}');
  const { id, ...rest } = read;
  assert.equal(Strict.toJson({ ...rest, a: id } as never), '{"a":1}');
});

test("JSON.stringify writes all of a map, however that was read", () => {
  const text = '{"__proto__":1,"size":2,"toJSON":3}';
  const pairs = ["__proto__", "1", "size", "2", "toJSON", "3"].map((item) => Buffer.from(item));
  const codec = $.map($.int(0, 9));
  for (const map of [
    Attributes.fromJson(text),
    Attributes.parse(JSON.parse(text)),
    codec.decodeFlat(pairs),
    codec.decodeReturned(pairs),
    $.orDefault(codec, text).absent(),
  ]) {
    assert.equal(JSON.stringify(map), text);
    assert.deepEqual(map, new Map(Object.entries(JSON.parse(text))));
  }
  const Nested = recordOf(["attrs", $.list($.map($.map($.timestamp)))]);
  const nested = '{"attrs":[{"a":{"b":"2030-01-31T12:00:00.000000001Z"}}]}';
  assert.equal(JSON.stringify({ ...Nested.fromJson(nested) }), nested);
});

test("sensitive fields stay out of the console in a spread, also of two records", () => {
  const checkout = Checkout.parse({ sessionId: "secret", amount: 1n, currency: "eur" });
  const login = recordOf(["password", $.string(), "sensitive"]).parse({ password: "secret" });
  const { amount, ...rest } = checkout;
  for (const shown of [{ ...checkout }, rest, { ...checkout, ...login, amount }]) {
    assert.match(inspect([shown]), /sessionId: '<hidden>'/);
    assert.doesNotMatch(inspect([shown]), /secret|Symbol/);
  }
  assert.deepEqual({ ...checkout }, Checkout.parse(checkout));
  assert.match(Checkout.toJson({ ...checkout }), /secret/);
});

test("bytes, dates and maps from another realm are accepted", () => {
  const [bytes, date, map, floats] = runInNewContext(
    "[new Uint8Array([123, 125]), new Date(0), new Map([['a', 1]]), new Float32Array(1)]",
  );
  const row = { name: "a", count: 1, active: true };
  assert.deepEqual(Row.parse({ ...row, raw: bytes }).raw, new Uint8Array([123, 125]));
  assert.throws(() => Row.parse({ ...row, raw: floats }), { path: "raw" });
  assert.equal(Attributes.fromJson(bytes).size, 0);
  assert.deepEqual($.optional($.bytes()).decodeReturned(bytes), new Uint8Array([123, 125]));
  assert.equal($.unixMillis.encode(date), "0");
  assert.equal(Attributes.toJson(map), '{"a":1}');
});

test("an issue inside a map has the key in its path, and an Invalid never shows it", () => {
  const Nested = recordOf(["attrs", $.map($.list($.bool))]);
  const value = { attrs: { secret: [true, 1] } };
  assert.deepEqual(Nested.safeParse(value).issues?.[0]?.path, ["attrs", "secret", 1]);
  assert.throws(
    () => Nested.parse(value),
    (error) => !/secret/.test(inspect(error, { showHidden: true }) + JSON.stringify(error)),
  );
});
