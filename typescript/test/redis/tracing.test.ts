// Spans, log fields and `onOperation`, with OpenTelemetry's SDK and its instrumentation of ioredis.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { it } from "node:test";
import { SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { IORedisInstrumentation } from "@opentelemetry/instrumentation-ioredis";
import {
  InMemorySpanExporter,
  NodeTracerProvider,
  SimpleSpanProcessor,
} from "@opentelemetry/sdk-trace-node";
import { connect, type LogFields, type Operation } from "keyplan-runtime";
import { connect as withIoredis } from "keyplan-runtime/ioredis";
import * as k from "../generated/roles.js";
import { failsWith, gate, open } from "./clients.js";
import { run, serverFor } from "./servers.js";

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
new IORedisInstrumentation().enable();
const { Redis } = createRequire(import.meta.url)("ioredis") as typeof import("ioredis");
const tracer = trace.getTracer("test");

const id = "hidden-id";

function inSpan(name: string, work: () => PromiseLike<unknown>): Promise<void> {
  return tracer.startActiveSpan(name, async (span) => {
    await work();
    span.end();
  });
}

it("makes one span for each operation, under its caller's, with no key and no value", async (t) => {
  const server = await serverFor(t);
  await run(server, "RPUSH", k.setting({ id }).key, 1);
  const redis = new Redis(server.url);
  t.after(() => redis.disconnect());
  const db = withIoredis(redis, { tracer, timeout: 10_000 });
  const [profile, balance] = [k.storedProfile({ id }), k.balance({ id })];
  await balance.exists(db);
  exporter.reset();
  await Promise.all([
    inSpan("first", async () => {
      await profile.set(db, { name: "hidden-name", visits: 1 });
      await balance.getOrLoad(db, () => inSpan("source", () => redis.ping()).then(() => 1n));
      await db.getMany([balance, k.balance({ id: "b" })]);
      await db.transaction((tx) => [balance.get(tx), balance.exists(tx)]);
    }),
    inSpan("second", async () => {
      await k.usage({ id }).add(db, 1n, { id: "hidden-request" });
      await failsWith("WrongStructure", k.setting({ id }).get(db));
      await k.members({ id }).members(db);
    }),
  ]);

  const spans = exporter.getFinishedSpans();
  const named = (name: string) => spans.find((span) => span.name === name) ?? assert.fail(name);
  const childrenOf = (name: string) =>
    spans
      .filter((span) => span.parentSpanContext?.spanId === named(name).spanContext().spanId)
      .map((span) => span.name);
  assert.doesNotMatch(
    JSON.stringify(spans.map((span) => [span.name, span.attributes, span.events, span.status])),
    /hidden/,
  );
  assert.deepEqual(childrenOf("first"), [
    "set stored_profile",
    "get_or_load balance",
    "get_many balance",
    "transaction",
  ]);
  assert.deepEqual(childrenOf("second"), ["add usage", "get setting", "members members"]);
  assert.deepEqual(childrenOf("get_or_load balance"), ["source"]);
  // This shows that the instrumentation is on.
  assert.deepEqual(childrenOf("source"), ["ping"]);
  assert.equal(named("get_many balance").kind, SpanKind.CLIENT);
  assert.deepEqual(named("get_many balance").attributes, {
    "db.system.name": "redis",
    "db.operation.name": "get_many",
    "db.collection.name": "balance",
    "db.operation.batch.size": 2,
    "keyplan.hit": false,
  });
  const { status, attributes } = named("get setting");
  assert.deepEqual(
    [status.code, attributes["error.type"], attributes["db.response.status_code"]],
    [SpanStatusCode.ERROR, "WrongStructure", "WRONGTYPE"],
  );
});

it("lets `onOperation` see an operation, make it fail, or hold it back", async (t) => {
  const seen: Operation[] = [];
  let answer: () => unknown = () => {};
  const db = open(t, await serverFor(t), {
    onOperation(operation) {
      seen.push(operation);
      return answer();
    },
  });
  const balance = k.balance({ id });
  await balance.getOrLoad(db, () => 1n);
  assert.deepEqual(seen, [
    { name: "getOrLoad", entry: "balance", key: balance.key, size: undefined },
  ]);
  answer = () => assert.fail("injected");
  await assert.rejects(balance.delete(db), /injected/);
  const release = gate();
  answer = () => release;
  const written = balance.set(db, 2n);
  answer = () => {};
  assert.equal(await balance.get(db), 1n);
  release.open();
  await written;
  assert.equal(await balance.get(db), 2n);
});

it("gives a logger fields, in the order that pino or any other takes them", async (t) => {
  const server = await serverFor(t);
  const balance = k.balance({ id });
  await run(server, "SET", balance.key, "x");
  const lines: unknown[][] = [];
  const note = (...line: [string, LogFields?]) => lines.push(line);
  const logger = { warn: note, error: note };
  await balance.get(connect(server.url, { logger }));
  const pino = { ...logger, [Symbol.for("pino.serializers")]: {} };
  await balance.get(connect(server.url, { logger: pino }));
  const [[message, fields] = [], reversed] = lines;
  assert.match(String(message), /^keyplan: an invalid cached value/);
  assert.deepEqual(fields, { entry: "balance", kind: "InvalidValue", times: 1 });
  assert.deepEqual(reversed, [fields, message]);
});
