// Reads each shape of reply. Stored data that is invalid throws `Invalid`.
//
// After a miss the reply is nil, which any shape reads as nothing, `false`, 0 or an empty list.

import { Buffer } from "node:buffer";
import { areEqual, utf8 } from "../codec/bytes.js";
import { checkSize, type Encoded } from "../codec/codec.js";
import { failure, KeyplanError } from "../error.js";
import { Invalid, inside, MAP_VALUE } from "../invalid.js";
import { jsonMap } from "../object.js";
import { Member } from "../roles/member.js";
import { KINDS } from "../rows.js";
import { deadLetter, eventOf, rawEntries } from "../stream/entries.js";
import { bytes, flag, isMissing, list, number, type Reply, text } from "../transport/reply.js";
import { graceOf } from "./expiry.js";
import { type AnySpec, MAX_I64 } from "./params.js";
import type { Call } from "./plan.js";
import { decode, decodeFlat, readsAs } from "./values.js";

export type ReplyReader = (reply: Reply, call: Call) => unknown;

type Parts = readonly (readonly [name: string, shape: Shape])[];

export type Shape =
  | keyof typeof SIMPLE
  | readonly ["Optional" | "List" | "Each" | "PerItem", Shape]
  | readonly ["Pair", Shape, Shape]
  | readonly ["Struct" | "Metered", Parts];

const SIMPLE = {
  Nothing() {},
  Flag: flag,
  Count: (reply) => (reply === null ? 0 : number(reply)),
  Score: number,
  Millis: (reply, { spec }) =>
    number(reply) < 0 ? undefined : Math.max(number(reply) - graceOf(spec), 0),
  Id: text,
  Text: (reply) => utf8(bytes(reply)),
  Value: (reply, { spec }) => decode(spec, reply),
  Member: (reply, { spec }) => Member.read(spec, reply),
  Removed(reply, { spec }) {
    try {
      return Member.read(spec, reply);
    } catch (error) {
      throw failure(error, spec.name, bytes(reply));
    }
  },
  Record: (reply, { spec }) => decodeFlat(spec, reply),
  Field(reply, { spec, args }) {
    const [value = null] = list(reply);
    const stored = value === null ? [] : [bytes(value)];
    checkSize(stored, spec.maxSize);
    return spec.codec.field(args[0] as string).decodeField(stored[0]);
  },
  Contents: (reply, { spec }): unknown => readContents(reply, spec),
  Tally: (reply, { spec }) => (reply === null ? 0n : decode(spec, reply)),
  Sum(reply, { spec }) {
    const [status, integer = null] = list(reply);
    const sum = integer === null || text(status) === "overflow" ? undefined : decode(spec, integer);
    if (text(status) === "done" || text(status) === "missing") return sum;
    // The type may take an integer that is too large for Redis.
    if (text(status) === "invalid" && String(sum) !== text(integer)) {
      throw new Invalid("an integer in plain digits");
    }
    throw new KeyplanError("OutOfRange", "the sum would not fit the value's type");
  },
  Matched(reply, call) {
    if (!isRespelled(reply, call)) return typeof reply === "string" && flag(reply);
    throw new Invalid(
      "keyplan's own spelling of the value; to match another, run this operation by itself",
    );
  },
  Entries: (reply, { spec }) =>
    rawEntries(reply).map(([id, fields]) => ({ id, event: eventOf(spec, fields) })),
  DeadLetters: (reply, { spec }) => rawEntries(reply).map((letter) => deadLetter(spec, letter)),
} satisfies Record<string, ReplyReader>;

/** Reads all that a key holds. */
export function readContents(reply: Reply, spec: AnySpec): unknown {
  const { kind } = spec;
  if (kind === "String") return decode(spec, reply);
  const parts = kind === "Set" ? inOrder(list(reply).map(bytes)) : reply;
  const contents = readerOf(KINDS[kind].contents)(parts, { spec } as Call);
  return kind === "Map" ? jsonMap(contents as [string, unknown][]) : contents;
}

/** Puts a set's members into one order without repeats, whether they were read or loaded. */
function inOrder(members: Uint8Array[]): Uint8Array[] {
  const isRepeat = (member: Uint8Array, last?: Uint8Array) => last && areEqual(member, last);
  return members.sort(Buffer.compare).filter((member, at) => !isRepeat(member, members[at - 1]));
}

export function readerOf(shape: Shape): ReplyReader {
  if (typeof shape === "string") return SIMPLE[shape];
  switch (shape[0]) {
    case "Optional":
      return optional(readerOf(shape[1]));
    case "Pair":
      return pair(shape[1], shape[2]);
    case "List":
      return items(shape[1], readerOf(shape[1]));
    case "Each":
      return items(shape[1], orError(readerOf(shape[1])));
    case "PerItem":
      return perItem(readerOf(shape[1]));
    case "Struct":
      return struct(shape[1]);
    case "Metered":
      return metered(shape[1]);
  }
}

function optional(read: ReplyReader): ReplyReader {
  return (reply, call) => (isMissing(reply) ? undefined : read(reply, call));
}

/** A member with its score is an object, and a map's name with its value is an array. */
function pair(first: Shape, second: Shape): ReplyReader {
  const [readFirst, readSecond] = [readerOf(first), readerOf(second)];
  return (reply, call) => {
    const [a = null, b = null] = list(reply);
    if (second === "Score") return { member: readFirst(a, call), score: readSecond(b, call) };
    return inside(MAP_VALUE, () => [readFirst(a, call), readSecond(b, call)]);
  };
}

/** The parts of all pairs follow each other. */
function items(shape: Shape, read: ReplyReader): ReplyReader {
  if (shape[0] !== "Pair") return (reply, call) => list(reply).map((item) => read(item, call));
  return (reply, call) => {
    const values = list(reply);
    const readPair = (_: unknown, index: number) =>
      read(values.slice(2 * index, 2 * index + 2), call);
    return Array.from({ length: values.length >> 1 }, readPair);
  };
}

function orError(read: ReplyReader): ReplyReader {
  return (reply, call) => {
    try {
      return read(reply, call);
    } catch (error) {
      return failure(error, call.spec.name);
    }
  };
}

function perItem(read: ReplyReader): ReplyReader {
  return (reply, call) => {
    const values = list(reply);
    return (call.words[0] ?? []).map((_, index) => read(values[index] ?? null, call));
  };
}

function struct(parts: Parts): ReplyReader {
  const camelCase = (name: string) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  const readers = parts.map(([name, shape]) => [camelCase(name), readerOf(shape)] as const);
  return (reply, call) => {
    const values = list(reply);
    const result: Record<string, unknown> = {};
    let index = 0;
    for (const [name, read] of readers) result[name] = read(values[index++] ?? null, call);
    return result;
  };
}

/** Returns `undefined` if a missing count was asked to stay missing. */
function metered(parts: Parts): ReplyReader {
  return (reply, { id }) => {
    const [status, ...values] = list(reply).map(text);
    if (status === "missing") return undefined;
    if (status === "invalid") throw new Invalid(`an integer from 0 to ${MAX_I64}`);
    if (status === "overflow")
      throw new KeyplanError("OutOfRange", "the count would pass 2^63 - 1");
    if (status === "reused") {
      throw new KeyplanError("IdReused", "this operation id was already used with other arguments");
    }
    const result: Record<string, unknown> = {};
    for (const [index, [name, shape]] of parts.entries()) {
      const value = text(values[index]);
      if (name !== "") result[name] = shape === "Flag" ? flag(value) : BigInt(value);
    }
    return Object.assign(result, { id, replayed: status === "replayed" });
  };
}

/** Whether `if_equal.lua` has returned another spelling of the value that the call expects. */
export function isRespelled(reply: Reply, { spec, words }: Call): reply is Uint8Array {
  return typeof reply !== "string" && readsAs(spec, reply, words[0]?.[0] as Encoded);
}
