// What is particular to JavaScript. The common cases cover the rest.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { Invalid, Json, PreciseDate } from "keyplan-runtime";
import * as $ from "keyplan-runtime/generated";
import { Options, Patterned, Payment, Strict } from "./generated/cases.js";
import {
  BillingEvent,
  Checkout,
  Product,
  ProductState,
  UserId,
  Voice,
} from "./generated/example.js";
import { Attributes, Shape, Tree, User } from "./generated/shapes.js";
import { Order, Session } from "./generated/speed.js";
import { seeded } from "./support.js";

const TEA = '{"id":18446744073709551615,"title":"Tea","priceCents":450,"state":"on_sale"}';

test("a payload is a plain object, with every digit of its integers", () => {
  const product = Product.fromJson(TEA);
  assert.deepEqual(product, {
    id: 2n ** 64n - 1n,
    title: "Tea",
    priceCents: 450,
    state: "on_sale",
  });
  assert.equal(Product.toJson(product), TEA);
  assert.deepEqual(ProductState.values, ["draft", "on_sale", "retired"]);
});

test("a write trusts no type, and its error has the path but not the value", () => {
  const product = Product.fromJson(TEA);
  for (const [change, path] of [
    [{ id: 2 ** 53 }, "id"],
    [{ id: "7" }, "id"],
    [{ id: -1n }, "id"],
    [{ priceCents: 1.5 }, "priceCents"],
    [{ priceCents: Number.NaN }, "priceCents"],
    [{ title: undefined }, "title"],
    [{ title: ["secret"] }, "title"],
    [{ title: "secret".repeat(40) }, "title"],
    [{ state: "secret" }, "state"],
  ] as const) {
    assert.throws(
      () => Product.toJson({ ...product, ...change } as never),
      (error) =>
        error instanceof Invalid && error.path === path && !/secret/.test(`${error.stack}`),
    );
  }
  for (const value of [undefined, null, "text", [], new Map(), new Date(), Promise.resolve()]) {
    assert.throws(() => Options.parse(value), { message: "Options: expected an object" });
  }
  assert.throws(() => Attributes.parse({ secret: "1" }), { path: "[*]" });
  assert.throws(() => Strict.parse({ a: 1, b: 2 }), /only the declared fields/);
  assert.throws(() => Product.fromJson(null as never), Invalid);
});

test("parse returns a clean copy, with defaults and without what is not declared", () => {
  const given = { id: "v", name: "Ann", previewUrl: null, other: 1 };
  assert.deepEqual(Voice.parse(given), { id: "v", name: "Ann", languages: [] });
  assert.notEqual(Voice.parse(given).languages, Voice.parse(given).languages);
  assert.equal(Product.parse(JSON.parse(TEA.replace(/\d+/, "7"))).id, 7n);
  assert.equal(Options.parse({}).limit, 7);
  assert.equal(Options.parse({ limit: null }).limit, null);
  assert.deepEqual(Payment.parse({ Paid: { cents: 1 } }), { Paid: { cents: 1n } });
  assert.deepEqual(Attributes.parse(runInNewContext("new Map([['a', 1]])")), new Map([["a", 1]]));
});

test("each type is a Standard Schema", () => {
  const { validate } = Voice["~standard"];
  assert.deepEqual(validate({ id: "v", name: "", languages: ["en", 1] }).issues, [
    { message: "expected text", path: ["languages", 1] },
  ]);
  assert.deepEqual(UserId["~standard"].validate("u_42"), { value: "u_42" });
});

test("a map has any name, and is written in the order of its bytes", () => {
  const json = '{"10":1,"9":2,"__proto__":3,"\ue000":4,"😀":5}';
  assert.equal(Attributes.toJson(new Map([...Attributes.fromJson(json)].reverse())), json);
  assert.throws(() => Attributes.parse({ "\ud800": 1, "\ud801": 2 }), /repeated/);
});

test("a field can have the name of something that every object inherits", () => {
  const fields = ["__proto__", "constructor"].map((name) => [name, $.optional($.bool)] as const);
  const Odd = $.schema<object>("Odd", () => $.record(fields));
  assert.equal(Odd.toJson({}), "{}");
  const value = Odd.fromJson('{"__proto__":true}');
  assert.equal(Object.getPrototypeOf(value), Object.prototype);
  assert.equal(Odd.toJson(value), '{"__proto__":true}');
});

test("half of a character is U+FFFD in text, and is refused in an id", () => {
  assert.equal(Voice.parse({ id: "v", name: "hi \ud83d" }).name, "hi \ufffd");
  assert.throws(() => UserId.parse("u\ud83d"), /half of a surrogate pair/);
});

test("a timestamp is a Date that keeps its nanoseconds, and json keeps its spelling", () => {
  const json = (at: string) =>
    '{"event_type":"flux.debited","event_id":"0b8f6c1e-5d2a-4c7b-9e3f-1a2b3c4d5e6f","user_id":"u",' +
    `"occurred_at":"${at}","payload":{"amount":3,"metadata":{"price": 1.10}}}`;
  const event = BillingEvent.fromJson(json("2030-01-31T12:00:00.123456789Z"));
  assert.deepEqual(event.occurred_at, new PreciseDate(1_896_091_200_123, 456_789));
  assert.equal(BillingEvent.toJson(event), json("2030-01-31T12:00:00.123456789Z"));
  const at = (occurred_at: Date) => BillingEvent.toJson({ ...event, occurred_at });
  assert.equal(at(new Date(0)), json("1970-01-01T00:00:00Z"));
  assert.throws(() => at(new Date(Number.NaN)), { path: "occurred_at" });
});

test("a timestamp survives the libraries that copy a Date through its constructor", () => {
  const Time = $.schema<Date>("Time", () => $.timestamp);
  const Copy = Time.fromJson('"1970-01-01T00:00:00.000000001Z"').constructor as DateConstructor;
  assert.equal(Time.toJson(new Copy(1000)), '"1970-01-01T00:00:01Z"');
  assert.equal(Time.toJson(new PreciseDate(0, 999_999)), '"1970-01-01T00:00:00.000999999Z"');
  for (const nanos of [1_000_000, -1, 0.5, Number.NaN]) {
    assert.throws(() => Time.toJson(new PreciseDate(0, nanos)), Invalid);
  }
});

test("Json and extern values lose no digits, and refuse what JSON cannot hold", () => {
  assert.equal(
    Json.from({ a: [1n, new Date(0)], b: undefined }).text,
    '{"a":[1,"1970-01-01T00:00:00.000Z"]}',
  );
  const json = '{"id":9007199254740993,"share":0.30000000000000004}';
  assert.deepEqual(User.fromJson(json), { id: 9_007_199_254_740_993n, share: 0.1 + 0.2 });
  assert.equal(User.toJson(User.fromJson(json)), json);
  assert.deepEqual(User.fromJson(`[${2n ** 256n - 1n}]`), [2n ** 256n - 1n]);
  assert.equal(JSON.stringify([Json.parse('{"a": 1.10}')]), '[{"a":1.1}]');
  assert.throws(() => JSON.stringify(Json.parse(json)), /BigInt/);
  for (const value of [undefined, Number.NaN, new Set([1]), () => 1, [undefined]]) {
    assert.throws(() => Json.from(value), Invalid);
  }
  assert.throws(() => Json.parse("{"), Invalid);
});

test("a sensitive field that was read stays out of the console", () => {
  const plain = { sessionId: "secret", amount: 1n, currency: "eur" };
  const checkout = Checkout.parse(plain);
  assert.deepEqual(Object.entries(checkout), Object.entries(plain));
  assert.equal(inspect([checkout]), "[ { sessionId: '<hidden>', amount: 1n, currency: 'eur' } ]");
  const returned = $.of(Checkout).decodeReturned([Buffer.from("secret"), "1", Buffer.from("eur")]);
  assert.equal(inspect(returned), inspect(checkout));
});

test("a tag inside another field misleads nothing, at any depth", { timeout: 10_000 }, () => {
  const nested = (inner: string, depth: number): string =>
    depth === 0 ? inner : nested(`{"inside":${inner},"radius":1,"kind":"circle"}`, depth - 1);
  assert.equal(Shape.fromJson(nested('{"kind":"nothing"}', 100)).kind, "circle");
  assert.throws(() => Shape.fromJson(nested('{"kind":"circle"}', 100)), /radius`: expected this/);
});

test("a value that holds itself is refused", () => {
  const tree: Tree = { children: [] };
  tree.left = tree;
  assert.throws(() => Tree.toJson(tree), /at most 128 deep/);
  assert.throws(() => Json.from(tree), /at most 128 deep/);
});

test("a pattern that JavaScript would backtrack on takes linear time", { timeout: 10_000 }, () => {
  assert.throws(() => Patterned.parse({ slug: `${"a".repeat(1_000_000)}!` }), { path: "slug" });
});

test("a record reads alike in every order and spacing", () => {
  const random = seeded(3);
  const fields = [
    '"userId":"u"',
    '"deviceId":1',
    '"role":"guest"',
    '"expiresAt":-2',
    '"verified":true',
  ];
  fields.push('"locale":"en"', '"referrer":null', '"campaign":"c"');
  const expected = Session.fromJson(`{${fields}}`);
  for (let layout = 0; layout < 50; layout++) {
    fields.push(...fields.splice(random(fields.length), 1));
    for (const comma of [",", ", ", "\n ,\t"]) {
      assert.deepEqual(Session.fromJson(`{${fields.join(comma)}}`), expected);
    }
    for (const field of fields) {
      assert.throws(() => Session.fromJson(`{${fields},${field}}`), /repeated/);
      const without = Session.safeParse(
        JSON.parse(`{${fields.filter((other) => other !== field)}}`),
      );
      assert.equal(without.issues === undefined, /referrer|campaign/.test(field));
    }
    assert.throws(() => Session.fromJson(`{${fields},}`), Invalid);
  }
});

test("a field that is kept does not keep its document alive", () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const heap = () => collect() ?? process.memoryUsage().heapUsed;
  const line = `{"sku":"s","title":"${"x".repeat(20_000)}","quantity":1,"priceCents":1,"gift":true}`;
  const reply = (id: number) =>
    Buffer.from(`{"id":1,"customer":"a long name ${id}","lines":[${line}]}`);
  const before = heap();
  const names = Array.from({ length: 1000 }, (_, id) => Order.fromJson(reply(id)).customer);
  assert(heap() - before < names.length * 2000);
});

function runCases(...flags: string[]): void {
  const cases = fileURLToPath(new URL("cases.test.js", import.meta.url));
  const args = [...flags, "--test-reporter=tap", cases];
  assert.match(execFileSync(process.execPath, args, { env: {}, encoding: "utf8" }), /^# fail 0$/m);
}

test("the common cases pass where code cannot be generated", () => {
  runCases("--disallow-code-generation-from-strings");
});

test("the common cases pass where the codecs find no Buffer, as in a browser", () => {
  const codecs = new URL("../dist/declarations.js", import.meta.url);
  const load = `const { Buffer } = globalThis;
    delete globalThis.Buffer;
    await import(${JSON.stringify(codecs)});
    globalThis.Buffer = Buffer;`;
  runCases("--import", `data:text/javascript,${encodeURIComponent(load)}`);
});
