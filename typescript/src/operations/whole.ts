// Values that are read whole: strings, records and maps.

import type { Encoded } from "../codec/codec.js";
import { isOutage, KeyplanError } from "../error.js";
import { Invalid } from "../invalid.js";
import type { Command } from "../transport/command.js";
import { asOutcome, flag, list, type Outcome, type Reply } from "../transport/reply.js";
import type { Router } from "../transport/router.js";
import { checkItems } from "./arguments.js";
import { type Context, recover } from "./op.js";
import { type DataKey, rowOf } from "./plan.js";

export const READ: unique symbol = Symbol("read");
export const DECODE: unique symbol = Symbol("decode");
export const PARSE: unique symbol = Symbol("parse");
export const ENCODE: unique symbol = Symbol("encode");

/** A key whose whole value one command reads. */
interface WholeKey<V = unknown> extends DataKey {
  [READ](): Command;
  /** Returns `undefined` for a missing key. */
  [DECODE](reply: Reply): V | undefined;
}

/** One whose whole value can also come from a loader. */
export interface LoadKey<V = unknown> extends WholeKey<V> {
  /** Reads a reply that is not that of a missing key, whatever its size. */
  [PARSE](reply: Reply): V;
  /** The value as a read of it would reply, whatever its size. */
  [ENCODE](value: unknown): Encoded | Encoded[];
}

/** Refuses keys that lack the operation `name`. */
export function checkKeys<K extends WholeKey>(given: Iterable<unknown>, name: string): K[] {
  const keys = checkItems(given) as Partial<K>[];
  for (const key of keys) {
    if (key?.spec === undefined) throw new Invalid("keys of the registry's entries");
    rowOf(key.spec, name);
  }
  return keys as K[];
}

/** Returns the reply to a read of each key. */
export async function readAll(router: Router, keys: readonly WholeKey[]): Promise<Outcome[]> {
  const reads = keys.map((key) => key[READ]());
  const takesMget = keys.length > 1 && reads.every(({ verb }) => verb === "GET");
  const replies = takesMget && !router.isCluster ? await mget(router, keys) : undefined;
  return replies ?? router.pipeline(reads);
}

/** `MGET` costs the server less than many `GET`s, but shows another structure as a missing key. */
async function mget(router: Router, keys: readonly WholeKey[]): Promise<Outcome[] | undefined> {
  const send = (verb: string, keys: readonly WholeKey[]) =>
    router.send({ verb, key: "", args: keys.map(({ key }) => key) }).catch(asOutcome);
  const outcome = await send("MGET", keys);
  if (outcome instanceof KeyplanError)
    return isOutage(outcome) ? keys.map(() => outcome) : undefined;
  const replies = [...list(outcome)];
  const doubtful = keys.filter(
    (key, place) => replies[place] === null && key.spec.role !== "cache",
  );
  const found = doubtful.length > 0 ? await send("EXISTS", doubtful) : null;
  return found instanceof KeyplanError || flag(found) ? undefined : replies;
}

export async function getMany(context: Context, given: Iterable<unknown>): Promise<unknown[]> {
  const keys = checkKeys(given, "getMany");
  const outcomes = await readAll(context.router, keys);
  return keys.map((key, place) => {
    const outcome = outcomes[place] ?? null;
    try {
      if (outcome instanceof KeyplanError) throw outcome;
      return key[DECODE](outcome);
    } catch (error) {
      const miss = key.spec.role === "cache" ? () => undefined : undefined;
      return recover(context.logger, { subject: key.entry, miss }, error);
    }
  });
}
