import { Buffer } from "node:buffer";
import { lossyUtf8 } from "../codec/bytes.js";
import { KeyplanError, unexpected } from "../error.js";

/** A reply in RESP2. An integer comes as text. */
export type Reply = null | string | Uint8Array | readonly Reply[];

/** The reply to one of several commands, or why there is none. */
export type Outcome = Reply | KeyplanError;

/** For `catch`, where a failure is one outcome among others. */
export function asOutcome(error: unknown): KeyplanError {
  if (error instanceof KeyplanError) return error;
  throw error;
}

/** Throws the first failure among the outcomes, or else returns the last reply. */
export function lastReply(outcomes: readonly Outcome[]): Reply {
  const outcome = outcomes.find((each) => each instanceof KeyplanError) ?? outcomes.at(-1);
  if (outcome === undefined) throw unexpected();
  if (outcome instanceof KeyplanError) throw outcome;
  return outcome;
}

export function bytes(reply: Reply | undefined): Uint8Array {
  if (reply instanceof Uint8Array) return reply;
  if (typeof reply === "string") return Buffer.from(reply);
  throw unexpected();
}

export function text(reply: Reply | undefined): string {
  if (typeof reply === "string") return reply;
  if (reply instanceof Uint8Array) return lossyUtf8(reply);
  throw unexpected();
}

/** A count or a score. */
export function number(reply: Reply | undefined): number {
  const value = Number(text(reply).replace("inf", "Infinity"));
  if (Number.isNaN(value)) throw unexpected();
  return value;
}

/** Whether the reply is neither nil nor 0. */
export function flag(reply: Reply | undefined): boolean {
  return reply !== null && text(reply) !== "0";
}

export function nothing(): void {}

/** The items of an array. Nil has none. */
export function list(reply: Reply | undefined): readonly Reply[] {
  if (Array.isArray(reply)) return reply;
  if (reply === null) return [];
  throw unexpected();
}

/** Reads each two items of an array together. */
export function pairs<T>(reply: Reply, read: (first: Uint8Array, second: Uint8Array) => T): T[] {
  const items = list(reply);
  return Array.from({ length: items.length >> 1 }, (_, index) =>
    read(bytes(items[2 * index]), bytes(items[2 * index + 1])),
  );
}

/** The value of one field of a map, if the outcome is a map that has it. */
export function fieldOf(map: Outcome, name: string): Reply | undefined {
  const fields = Array.isArray(map) ? list(map) : [];
  const at = fields.findIndex((field, at) => at % 2 === 0 && String(field) === name);
  return at < 0 ? undefined : fields[at + 1];
}

/** Whether this is what a read of a missing string or hash returns. */
export function isMissing(reply: Reply): boolean {
  return reply === null || (Array.isArray(reply) && reply.length === 0);
}
