// Reads the whole values of many keys.

import { type Context, checkLayout, operate } from "../context.js";
import { isOutage, KeyplanError } from "../error.js";
import { Invalid } from "../invalid.js";
import type { BaseKey } from "../key/key.js";
import type { Command } from "../transport/command.js";
import { asOutcome, flag, list, type Outcome } from "../transport/reply.js";
import type { Router } from "../transport/router.js";
import { checkItems } from "./checks.js";
import { ALL, Checks } from "./currency.js";
import { formOf } from "./form.js";
import { fail, finish } from "./op.js";
import { Call } from "./plan.js";

/** Refuses keys that lack the operation `name`. */
export function checkKeys(given: Iterable<unknown>, name: string): BaseKey[] {
  const keys = checkItems(given) as Partial<BaseKey>[];
  for (const key of keys) {
    if (key?.spec === undefined) throw new Invalid("keys of the registry's entries");
    formOf(key.spec, name);
  }
  return keys as BaseKey[];
}

export async function getMany(context: Context, given: Iterable<unknown>): Promise<unknown[]> {
  const keys = checkKeys(given, "getMany");
  if (keys[0]) checkLayout(context, keys[0].spec);
  const calls = keys.map((key) => new Call(key, "getMany"));
  const operation = { name: "getMany", entry: keys[0]?.entry, size: keys.length };
  return operate(context, operation, async (span) => {
    const reads = calls.map(({ command }) => command);
    const outcomes = await readEach(context, keys, reads);
    const values = calls.map((call, place) => {
      const outcome = outcomes[place] ?? null;
      return outcome instanceof KeyplanError
        ? fail(context, call, outcome)
        : finish(context, call, outcome);
    });
    span?.hit(!values.includes(undefined));
    return values;
  });
}

/** Like `readEach`, for one key. */
export function readOne(context: Context, key: BaseKey, read: Command): Promise<Outcome> {
  const { router, order, invalidations } = context;
  if (invalidations.covers(key)) return Promise.resolve(null);
  if (!order.isClear) return readEach(context, [key], [read]).then(([outcome = null]) => outcome);
  const checks = Checks.of(key, ALL, read.isOptional);
  return checks?.around(router, () => router.send(read)) ?? router.send(read).catch(asOutcome);
}

/** Returns the outcome of the read of each key. A value that is not current reads as missing. */
export function readEach(
  { router, order, invalidations }: Context,
  keys: readonly BaseKey[],
  reads: readonly Command[],
): Promise<Outcome[]> {
  const isPlain = (key: BaseKey) =>
    !(key.spec.stale || key.spec.scopes || invalidations.covers(key));
  if (order.isClear && keys.every(isPlain)) return sendEach(router, keys, reads);
  const send = async () => {
    const areCovered = keys.map((key) => invalidations.covers(key));
    const checks = keys.map((key) => Checks.of(key, ALL, reads[0]?.isOptional));
    const checking = router.pipeline(checks.flatMap((own) => own?.commands ?? []));
    const outcomes = await sendEach(router, keys, reads);
    const checked = await checking;
    let end = 0;
    return outcomes.map((outcome, place) => {
      const own = checks[place];
      const first = end;
      end += own?.commands.length ?? 0;
      if (areCovered[place]) return null;
      return own ? own.filter(checked.slice(first, end), outcome) : outcome;
    });
  };
  return order.inTurn(
    keys.map(({ key }) => key),
    send,
  );
}

async function sendEach(
  router: Router,
  keys: readonly BaseKey[],
  reads: readonly Command[],
): Promise<Outcome[]> {
  const [first] = reads;
  const takesMget = reads.length > 1 && reads.every(({ verb }) => verb === "GET");
  const merged = first && takesMget && !router.isCluster && (await mget(router, keys, first));
  return merged || router.pipeline(reads);
}

/** `MGET` costs the server less than many `GET`s, but shows another structure as a missing key. */
async function mget(router: Router, keys: readonly BaseKey[], model: Command) {
  const send = (verb: string, keys: readonly BaseKey[]) =>
    router.send({ ...model, verb, key: "", args: keys.map(({ key }) => key) }).catch(asOutcome);
  const outcome = await send("MGET", keys);
  if (outcome instanceof KeyplanError) return isOutage(outcome) && keys.map(() => outcome);
  const replies = [...list(outcome)];
  const doubtful = keys.filter(
    (key, place) => replies[place] === null && key.spec.role !== "cache",
  );
  const found = doubtful.length > 0 ? await send("EXISTS", doubtful) : null;
  return !(found instanceof KeyplanError || flag(found)) && replies;
}
