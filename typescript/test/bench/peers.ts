// The benchmark's types with the same checks, in the three fastest validators. They have less to
// do than keyplan: a 64-bit integer stays a `number`, and a timestamp stays text.

import { Ajv } from "ajv";
import { type } from "arktype";
import * as z from "zod";
import { times } from "./samples.js";
import { cycling } from "./timing.js";

/** Returns the checked value, or throws. */
export type Check = (value: unknown) => unknown;
export type Peers = Record<"zod" | "ajv" | "arktype", Check>;

const SEGMENT = /^[^\s:{}]+$/;
const UUID = /^[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{12}$/;
const TIMESTAMP = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)$/;
const U32 = 4_294_967_295;

function peers(zod: z.ZodType, jsonSchema: object, arktype: { assert: Check }): Peers {
  const compiled = z.compile(zod);
  const isValid = new Ajv({ discriminator: true }).compile(jsonSchema);
  return {
    zod: (value) => compiled.parse(value),
    ajv: (value) => {
      if (!isValid(value)) throw new Error("ajv refuses a sample");
      return value;
    },
    arktype: (value) => arktype.assert(value),
  };
}

function object(required: Record<string, object>, optional: Record<string, object> = {}) {
  return {
    type: "object",
    required: Object.keys(required),
    properties: { ...required, ...optional },
  };
}

const text = (rule = {}) => ({ type: "string", ...rule });
const natural = (rule = {}) => ({ type: "integer", minimum: 0, ...rule });

export const session = peers(
  z.object({
    userId: z.string().max(64).regex(SEGMENT),
    deviceId: z.int().min(0),
    role: z.enum(["guest", "member", "admin"]),
    expiresAt: z.int(),
    verified: z.boolean(),
    locale: z.string().min(2).max(16),
    referrer: z.string().optional(),
    campaign: z.string().optional(),
  }),
  object(
    {
      userId: text({ maxLength: 64, pattern: SEGMENT.source }),
      deviceId: natural(),
      role: { enum: ["guest", "member", "admin"] },
      expiresAt: { type: "integer" },
      verified: { type: "boolean" },
      locale: text({ minLength: 2, maxLength: 16 }),
    },
    { referrer: text(), campaign: text() },
  ),
  type({
    userId: type("string <= 64").and(SEGMENT),
    deviceId: "number.integer >= 0",
    role: "'guest' | 'member' | 'admin'",
    expiresAt: "number.integer",
    verified: "boolean",
    locale: "2 <= string <= 16",
    "referrer?": "string",
    "campaign?": "string",
  }),
);

export const order = peers(
  z.object({
    id: z.int().min(0),
    customer: z.string().min(1).max(100),
    note: z.string().optional(),
    lines: z
      .array(
        z.object({
          sku: z.string().min(1).max(32),
          title: z.string(),
          quantity: z.int().min(1).max(U32),
          priceCents: z.int().min(0),
          gift: z.boolean(),
        }),
      )
      .min(1),
  }),
  object(
    {
      id: natural(),
      customer: text({ minLength: 1, maxLength: 100 }),
      lines: {
        type: "array",
        minItems: 1,
        items: object({
          sku: text({ minLength: 1, maxLength: 32 }),
          title: text(),
          quantity: natural({ minimum: 1, maximum: U32 }),
          priceCents: natural(),
          gift: { type: "boolean" },
        }),
      },
    },
    { note: text() },
  ),
  type({
    id: "number.integer >= 0",
    customer: "1 <= string <= 100",
    "note?": "string",
    lines: type({
      sku: "1 <= string <= 32",
      title: "string",
      quantity: `1 <= number.integer <= ${U32}`,
      priceCents: "number.integer >= 0",
      gift: "boolean",
    })
      .array()
      .atLeastLength(1),
  }),
);

const zodShared = { id: z.string().regex(UUID), at: z.string().regex(TIMESTAMP) };
const ajvShared = { id: text({ pattern: UUID.source }), at: text({ pattern: TIMESTAMP.source }) };
const arkShared = { id: UUID, at: TIMESTAMP };

export const event = peers(
  z.discriminatedUnion("type", [
    z.object({
      type: z.literal("signed_in"),
      ...zodShared,
      userId: z.string(),
      attempts: z.int().min(0).max(255),
    }),
    z.object({
      type: z.literal("paid"),
      ...zodShared,
      orderId: z.int().min(0),
      cents: z.int().min(0),
    }),
  ]),
  {
    type: "object",
    discriminator: { propertyName: "type" },
    oneOf: [
      object({
        type: { const: "signed_in" },
        ...ajvShared,
        userId: text(),
        attempts: natural({ maximum: 255 }),
      }),
      object({ type: { const: "paid" }, ...ajvShared, orderId: natural(), cents: natural() }),
    ],
  },
  type({
    type: "'signed_in'",
    ...arkShared,
    userId: "string",
    attempts: "0 <= number.integer <= 255",
  }).or({
    type: "'paid'",
    ...arkShared,
    orderId: "number.integer >= 0",
    cents: "number.integer >= 0",
  }),
);

export const article = peers(
  z.object({ title: z.string().min(1), paragraphs: z.array(z.string()) }),
  object({ title: text({ minLength: 1 }), paragraphs: { type: "array", items: text() } }),
  type({ title: "string > 0", paragraphs: "string[]" }),
);

export const readings = peers(
  z.object({ sensor: z.string(), values: z.array(z.number()) }),
  object({ sensor: text(), values: { type: "array", items: { type: "number" } } }),
  type({ sensor: "string", values: "number[]" }),
);

export const counters = peers(
  z.object({ counts: z.record(z.string(), z.int().min(0)) }),
  object({ counts: { type: "object", additionalProperties: natural() } }),
  type({ counts: { "[string]": "number.integer >= 0" } }),
);

export const idPart = peers(
  z.object({ id: z.int().min(0) }),
  object({ id: natural() }),
  type({ id: "number.integer >= 0" }),
);

const zodSegment = z.string().max(512).regex(SEGMENT);
const ajvSegment = text({ maxLength: 512, pattern: SEGMENT.source });
const arkSegment = type("string <= 512").and(SEGMENT);

export const textParts = peers(
  z.object({ site: zodSegment, slug: zodSegment }),
  object({ site: ajvSegment, slug: ajvSegment }),
  type({ site: arkSegment, slug: arkSegment }),
);

/** The validator that is fastest on `value`, for the cases that are too slow to run with each. */
export function fastest(checks: Peers, value: unknown): Check {
  const time = (check: Check) => Math.min(...times(9, cycling([value], check)));
  const timed = Object.values(checks).map((check) => ({ check, time: time(check) }));
  return timed.reduce((best, next) => (next.time < best.time ? next : best)).check;
}
