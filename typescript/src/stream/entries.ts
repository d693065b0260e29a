// Stream entries, their ids, and dead letters.
//
// A dead letter is an entry of the companion stream. Its first four fields are `keyplan:id`,
// `keyplan:group`, `keyplan:attempts` and `keyplan:reason`. The original fields follow.

import { Buffer } from "node:buffer";
import type { FlatCodec } from "../codec/codec.js";
import { about, Invalid } from "../invalid.js";
import type { Spec } from "../key/spec.js";
import { checkRange, type Range } from "../operations/range.js";
import { decodeFlat } from "../operations/values.js";
import { bytes, list, pairs, type Reply, text } from "../transport/reply.js";

const MAX_PART = 2n ** 64n - 1n;
const MAX_ID = (MAX_PART << 64n) | MAX_PART;

/** An entry of a stream. */
export interface StreamEntry<V> {
  /** Its milliseconds and its number, as in `1767225600000-0`. */
  readonly id: string;
  /** The event, or why its fields are invalid. */
  readonly event: V | Invalid;
}

/** An entry that a group has given up on. It stays until it is retried or discarded. */
export interface DeadLetter<V> extends StreamEntry<V> {
  /** The id that it had in the stream. `id` is its own among the dead letters. */
  readonly originalId: string;
  /** The group that failed. */
  readonly group: string;
  /** How often a handler was called. */
  readonly attempts: number;
  /** Why it was given up. */
  readonly reason: string;
  /** The names and values, exactly as they were. */
  readonly fields: readonly (readonly [name: Uint8Array, value: Uint8Array])[];
}

/** An id, with names and values in turn. */
export type RawEntry = readonly [id: string, fields: readonly Reply[]];

export function rawEntries(reply: Reply | undefined): RawEntry[] {
  return list(reply).map((entry) => [text(list(entry)[0]), list(list(entry)[1])]);
}

export function eventOf<V>(spec: Spec<FlatCodec<V>>, fields: readonly Reply[]): V | Invalid {
  try {
    return decodeFlat(spec, fields);
  } catch (error) {
    if (error instanceof Invalid) return about(error, spec.name) as Invalid;
    throw error;
  }
}

export function deadLetter<V>(spec: Spec<FlatCodec<V>>, letter: RawEntry): DeadLetter<V> {
  const [id, all] = letter;
  const [originalId, fields] = original(letter);
  return {
    id,
    originalId,
    group: text(all[3] ?? ""),
    attempts: Number(text(all[5] ?? "")) || 0,
    reason: text(all[7] ?? ""),
    event: eventOf(spec, fields),
    fields: pairs(fields, (name, value) => [name, value]),
  };
}

/** The entry that a dead letter holds. One that keyplan did not write is given as it is. */
export function original(letter: RawEntry): RawEntry {
  const [, all] = letter;
  if (all.length < 8 || parseId(text(all[1])) === undefined) return letter;
  const isPacked = all.length > 9 && text(all[8]) === "keyplan:packed";
  return [text(all[1]), isPacked ? unpack(Buffer.from(bytes(all[9]))) : all.slice(8)];
}

/** Reads values that are each written as their length, `:` and themselves. */
function unpack(packed: Buffer): Buffer[] {
  const values = [];
  for (let at = 0, colon = packed.indexOf(":"); colon > at; colon = packed.indexOf(":", at)) {
    at = colon + 1 + Number(packed.toString("latin1", at, colon));
    if (!(at > colon && at <= packed.length)) break;
    values.push(packed.subarray(colon + 1, at));
  }
  return values;
}

/** An id as one number. */
function parseId(id: unknown): bigint | undefined {
  if (typeof id !== "string" || !/^\d{1,20}-\d{1,20}$/.test(id)) return undefined;
  const [time = 0n, number = 0n] = id.split("-").map(BigInt);
  return time <= MAX_PART && number <= MAX_PART ? (time << 64n) | number : undefined;
}

export function checkId(id: string): string {
  if (parseId(id) === undefined) throw new Invalid("a stream id, such as `1767225600000-0`");
  return id;
}

/** Exclusive bounds are made inclusive here, since Redis refuses one at either end of the ids. */
export function idRange(range: Range<string>): string[] {
  const { gt, gte, lt, lte } = checkRange(range, "stream ids", (id) => parseId(id) !== undefined);
  const first = parseId(gte) ?? (parseId(gt) ?? -1n) + 1n;
  const last = parseId(lte) ?? (parseId(lt) ?? MAX_ID + 1n) - 1n;
  return (first <= last ? [first, last] : [MAX_ID, 0n]).map(
    (id) => `${id >> 64n}-${id & MAX_PART}`,
  );
}

/** As `retention.lua` takes it. */
export function retention({ retain }: Spec): [string, number | bigint] {
  if (retain === undefined) return ["all", 0];
  return "len" in retain ? ["len", retain.len] : ["age", retain.age];
}

export function groupNames({ groups = [] }: Spec): string[] {
  return groups.map(({ name }) => name);
}
