import assert from "node:assert/strict";
import type { Schema } from "keyplan-runtime";
import { Article, Counters, Event, Order, Readings, Session } from "../generated/speed.js";
import * as peers from "./peers.js";
import * as samples from "./samples.js";
import { compare, cycling, heading } from "./timing.js";

interface Shape {
  name: string;
  schema: Schema<unknown>;
  values: unknown[];
  checks: peers.Peers;
}

const SHAPES: Shape[] = [
  { name: "Record, 120 B", schema: Session, values: samples.sessions, checks: peers.session },
  { name: "List of records, 1.6 KB", schema: Order, values: samples.orders, checks: peers.order },
  { name: "Union, 130 B", schema: Event, values: samples.events, checks: peers.event },
];

/** These have few field names, which are what keyplan knows in advance. */
const OTHER_SHAPES: Shape[] = [
  { name: "Text, 1.6 KB", schema: Article, values: samples.articles.plain, checks: peers.article },
  {
    name: "Text with escapes, 1.6 KB",
    schema: Article,
    values: samples.articles.escaped,
    checks: peers.article,
  },
  {
    name: "Chinese text, 1.5 KB",
    schema: Article,
    values: samples.articles.chinese,
    checks: peers.article,
  },
  { name: "Floats, 1.3 KB", schema: Readings, values: samples.readings, checks: peers.readings },
  { name: "Map, 1 KB", schema: Counters, values: samples.counters, checks: peers.counters },
];

/** As Python writes with `sort_keys`. */
function sorted(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(sorted).join(", ")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const fields = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${fields.map(([name, field]) => `"${name}": ${sorted(field)}`).join(", ")}}`;
}

/** Both sides begin with the bytes of a reply. */
async function decode(
  section: string,
  shapes: Shape[],
  target: number,
  spell = (json: string) => json,
) {
  heading(section);
  for (const { name, schema, values, checks } of shapes) {
    const replies = values.map((value) => Buffer.from(spell(schema.toJson(value))));
    assert.deepEqual(replies.map(schema.fromJson), values);
    const others = Object.entries(checks).map(([peer, check]) => [
      peer,
      cycling(replies, (reply) => check(JSON.parse(reply.toString()))),
    ]);
    await compare(name, target, cycling(replies, schema.fromJson), Object.fromEntries(others));
  }
}

/** Both sides end by measuring the text, as a client does, which joins its pieces. */
async function encode() {
  heading("Encode");
  for (const { name, schema, values, checks } of [...SHAPES, ...OTHER_SHAPES]) {
    const plain = values.map((value) => JSON.parse(schema.toJson(value)));
    await compare(
      name,
      1,
      cycling(values, (value) => Buffer.byteLength(schema.toJson(value))),
      { zod: cycling(plain, (value) => Buffer.byteLength(JSON.stringify(checks.zod(value)))) },
    );
  }
}

export async function payloads(): Promise<void> {
  await decode("Decode in declared order", SHAPES, 2);
  await encode();
  await decode("Decode in another order and spacing", SHAPES, 1, (json) =>
    sorted(JSON.parse(json)),
  );
  await decode("Decode other shapes", OTHER_SHAPES, 1);
}
