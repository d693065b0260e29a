// Makes a scenario's calls through generated code, and turns their results into plain data.

import assert from "node:assert/strict";
import { inspect } from "node:util";
import { type Db, Invalid, Json, KeyplanError, type Runner } from "keyplan-runtime";
import { formOf } from "../../../dist/operations/form.js";
import * as k from "../../generated/roles.js";
import { entryOf } from "../../support.js";
import { yaml } from "./read.js";

// biome-ignore lint/suspicious/noExplicitAny: a scenario names its methods at run time.
type Dynamic = any;

/** What a call needs from the scenario that makes it. */
export interface Caller {
  readonly db: Db;
  readonly signal: AbortSignal;
  /** The id of the meter operation that this call retries. */
  readonly retries?: string | undefined;
  /** Calls back. Without an `answer`, that waits for the scenario's steps. */
  callback(argument: unknown, answer?: unknown): Promise<unknown>;
}

/** What a loader or a handler throws. */
export const FAILURE = new Error("it failed");

const camel = (name: string) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const snake = (name: string) => name.replace(/(?<=[a-z])[A-Z]/g, (c) => `_${c.toLowerCase()}`);
const keyOf = (text: string): Dynamic => k.AnyKey.match(text) ?? k.AnyChannel.parse(text);
const list = (text: string) => yaml(`[${text}]`) as Dynamic[];

/** The entry of a call on one key, and the access that its row needs. */
export function accessOf(call: string): [entry: string, access: string] | undefined {
  const [, text, name = ""] = /^([^ (]+) (?:.*\) )?(\w+)\(/.exec(call) ?? [];
  if (text === undefined) return undefined;
  const { spec } = keyOf(text);
  return [spec.name, formOf(spec, name === "consumer" ? "consume" : camel(name)).row.access];
}

export async function perform(caller: Caller, call: string): Promise<unknown> {
  const [, name, inner = ""] = /^(\w+)\((.*)\)$/.exec(call) ?? [];
  const { db } = caller;
  const calls = inner === "" ? [] : inner.split(/(?<=\)), /);
  switch (name) {
    case undefined:
      return prepare(caller, call)(db);
    case "batch":
    case "together":
      return Promise.all(calls.map((call) => perform(caller, call).catch((error) => error)));
    case "transaction":
      return db.transaction((tx) => calls.map((call) => prepare(caller, call)(tx)));
    default:
      return performOnDb(caller, name, list(inner));
  }
}

async function performOnDb(caller: Caller, name: string, [first, second, ...more]: Dynamic[]) {
  const db: Dynamic = caller.db;
  switch (name) {
    case "get_many":
      return db.getMany(first.map(keyOf));
    case "get_or_load_many":
      return db.getOrLoadMany(first.map(keyOf), async (missing: unknown) => {
        const loaded: Dynamic = await caller.callback(missing, second);
        return loaded.map(([key, value]: Dynamic) => [keyOf(key), contentsOf(keyOf(key), value)]);
      });
    case "bill":
      return db.bill(select(first, second), { unit: more[0] }, (charge: unknown) =>
        caller.callback(charge, more[1]),
      );
    case "keys":
      return db.keys(select(first, second));
    default: {
      const target = name === "subscribe" ? keyOf(first) : select(first, second);
      const subscriber = await db.subscribe(target, { signal: caller.signal });
      await caller.callback("subscribed");
      for await (const { kind, channel, message } of subscriber) {
        await caller.callback(kind === "gap" ? kind : [channel, message]);
      }
    }
  }
}

function select(name: string, parts: unknown[]): unknown {
  const entry: Dynamic = entryOf(k, name);
  const names = [...String(entry.spec.pattern).matchAll(/\{(\w+)\}/g)];
  return entry.all(Object.fromEntries(parts.map((part, n) => [names[n]?.[1], part])));
}

/** Returns what starts a call on one key. */
function prepare(caller: Caller, call: string): (db: Runner) => unknown {
  const [text = ""] = call.split(" ", 1);
  const chain = [...call.slice(text.length).matchAll(/ (\w+)\((.*?)\)(?= |$)/g)];
  const given = new Map(chain.map(([, name = "", args = ""]) => [name, list(args)]));
  const name = chain.at(-1)?.[1] ?? assert.fail("no such step");
  let key = keyOf(text);
  if (given.has("with_ttl")) key = key.withTtl(given.get("with_ttl")?.[0]);
  if (given.has("without_ttl")) key = key.withoutTtl();
  if (given.has("with_rate")) {
    const [count, per, burst] = given.get("with_rate") ?? [];
    key = key.withRate({ count, per, burst });
  }
  const args: Dynamic = argumentOf(key, given.get(name));
  const { signal, callback } = caller;
  const [first, second] = args;
  const value = (loaded: unknown) => contentsOf(key, loaded);

  if (given.has("near")) return async () => (await nearCacheOf(caller.db)).get(key);
  if (name === "get_or_load") {
    return (db) => key.getOrLoad(db, () => callback(undefined, first).then(value));
  }
  if (name === "get_or_load_with_ttl") {
    const timed = ([value, ttl]: Dynamic) => ({ value: contentsOf(key, value), ttl });
    return (db) => key.getOrLoadWithTtl(db, () => callback(undefined, first).then(timed));
  }
  if (name === "bill") {
    return (db) => key.bill(db, { unit: first }, (charge: unknown) => callback(charge, second));
  }
  if (name === "hold") {
    const work = ({ fence }: Dynamic) => callback(fence, second);
    const result = ({ kind, value }: Dynamic) => (kind === "done" ? value : kind);
    return (db) => key.hold(db, { wait: first }, work).then(result);
  }
  if (name === "update") return (db) => key.update(db, (old: unknown) => callback(old, first));
  if (name === "consumer") {
    return (db) => key.consume(db, first, { signal }, (event: unknown) => callback(event));
  }
  if (given.has("paged")) {
    return async (db) => {
      const items = [];
      for await (const page of key[camel(name)](db)) {
        await callback(page);
        items.push(...page);
      }
      return items;
    };
  }
  if (key.spec.role === "meter") {
    const id = caller.retries ?? given.get("with_id")?.[0];
    const load = given.get("or_load");
    const orLoad = load && (() => callback(undefined, load[0]));
    const options = { limit: second, unit: second, orLoad, ...(id !== undefined && { id }) };
    args.splice(1, 1);
    args.push(options);
  } else if (/^(add_all|replace)/.test(name)) {
    args[0] = contentsOf(key, first);
  } else if (name.endsWith("_within")) {
    args.push({ signal });
  }
  return (db) => key[camel(name)](db, ...args);
}

const nearCaches = new WeakMap<Db, ReturnType<typeof k.pushCache.connect>>();

function nearCacheOf(db: Db) {
  const cache = nearCaches.get(db) ?? k.pushCache.connect(db);
  nearCaches.set(db, cache);
  return cache;
}

let lastRead: unknown;

function argumentOf(key: Dynamic, given: Dynamic): unknown {
  if (Array.isArray(given)) return given.map((item) => argumentOf(key, item));
  if (given === "none") return undefined;
  if (given === "last_read") return lastRead;
  return given?.json === undefined ? given : Json.parse(given.json);
}

/** All that a key holds. A time is written in seconds. */
function contentsOf(key: Dynamic, given: Dynamic): unknown {
  if (key.entry === "seen_at") return new Date(given * 1000);
  if (key.spec.kind !== "SortedSet") return given;
  return given.map(([member, score]: unknown[]) => ({ member, score }));
}

/** A result as the scenarios write it. */
export function plain(result: Dynamic, isStored = false): unknown {
  if (result === undefined) return "none";
  if (typeof result !== "object" || result === null) return result;
  if (result instanceof Error) return describe(result, isStored);
  if (Array.isArray(result)) return result.map((item) => plain(item));
  if (result instanceof Map) return plain([...result]);
  if (result instanceof Date) return result.getTime() / 1000;
  if ("value" in result) {
    lastRead = result;
    return plain(result.value);
  }
  if ("oldestAge" in result) result.oldestAge ??= "none";
  if ("spec" in result) return result.key;
  if ("score" in result) return [plain(result.member), result.score];
  if ("event" in result && !("group" in result)) return [result.id, plain(result.event, true)];
  const present = Object.entries(result).filter(([, value]) => value !== undefined);
  return Object.fromEntries(present.map(([name, value]) => [snake(name), plain(value, true)]));
}

/** An `Invalid` is about the input, unless it stands for an event that Redis holds. */
function describe(error: Error, isStored: boolean): unknown {
  assert.doesNotMatch(inspect(error, { depth: 9 }) + JSON.stringify(error), /secret/);
  const says = error.message;
  if (error === FAILURE) return { error: "Load" };
  if (error instanceof Invalid) {
    return { error: isStored ? "InvalidValue" : "InvalidInput", path: error.path, says };
  }
  if (!(error instanceof KeyplanError)) throw error;
  const { kind, code, cause, removedValue = "", isOutcomeUnknown } = error;
  const path = cause instanceof Invalid ? cause.path : "";
  const removed = String(Buffer.from(removedValue));
  return { error: kind, path, code, removed, outcome_unknown: isOutcomeUnknown, says };
}
