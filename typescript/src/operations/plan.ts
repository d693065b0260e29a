// The commands of an operation, as its row in the catalogue decides them.

import { about, Invalid } from "../invalid.js";
import { buildKey } from "../key/entry.js";
import type { BaseKey } from "../key/key.js";
import type { Spec } from "../key/spec.js";
import { COMMAND } from "../lua.js";
import {
  type Argument,
  type Command,
  call,
  command,
  repeatable,
  type Script,
} from "../transport/command.js";
import type { Reply } from "../transport/reply.js";
import { companion } from "./companion.js";
import { checkTtl, type Expiry, expiryOf } from "./expiry.js";
import { CONTEXT, type Connected, type Context, type Op, RUN, type Runner } from "./op.js";

export const STRUCTURE: unique symbol = Symbol("structure");

/** A key that holds data. */
export interface DataKey<C = unknown> extends BaseKey<C> {
  /** As Redis's `TYPE` names it. */
  readonly [STRUCTURE]: string;
}

/** One operation of one entry. */
export interface Row {
  /** The command that does the work. */
  readonly command: string;
  readonly runsScript: boolean;
  readonly setsTtl: boolean;
  readonly invalidates: boolean;
  readonly isRepeatable: boolean;
}

const rows = new Map<string, Row>();

/** Types are erased, so this is also what keeps an entry to its own operations. */
export function rowOf(spec: Spec, name: string): Row {
  const text = spec.operations[name];
  if (text === undefined) throw new Invalid(`an entry that has \`${name}\``, [], spec.name);
  let row = rows.get(text);
  if (row === undefined) {
    const [command = "", ...words] = text.split(" ");
    row = {
      command,
      runsScript: words.includes("script"),
      setsTtl: words.includes("ttl"),
      invalidates: words.includes("invalidates"),
      isRepeatable: words.includes("repeatable"),
    };
    rows.set(text, row);
  }
  return row;
}

/** How an operation differs from the others. */
interface Recipe<T> extends Pick<Op<T>, "decode" | "miss" | "again"> {
  /** What follows the key in the row's command, or the whole command. It may throw `Invalid`. */
  build?(row: Row): readonly Argument[] | Command;
  /** Whether it may create the key, and so needs the caller's TTL. */
  readonly creates?: boolean;
  /** What it returns if it has no arguments, which Redis would refuse. */
  readonly ifEmpty?: T;
}

/** Runs the operation that the catalogue has under `name`. */
export function perform<T>(db: Runner, key: DataKey, name: string, recipe: Recipe<T>): Promise<T> {
  const plan = () => planOf(key, name, recipe);
  return typeof db?.[RUN] === "function" ? db[RUN](plan) : Promise.reject(notADb());
}

/** For an operation of several steps, which a transaction cannot take. */
export function contextOf(db: Connected): Context {
  if (db?.[CONTEXT] === undefined) throw notADb();
  return db[CONTEXT];
}

export function notADb(): TypeError {
  return new TypeError("expected the `Db` that `connect` gives, as the first argument");
}

function isCommand(built: readonly Argument[] | Command): built is Command {
  return !Array.isArray(built);
}

export function planOf<T>(key: DataKey, name: string, recipe: Recipe<T>): Op<T> {
  const { spec } = key;
  const { decode, ifEmpty } = recipe;
  const subject = spec.name;
  try {
    const row = rowOf(spec, name);
    if (recipe.creates) checkTtl(key);
    const built = recipe.build?.(row) ?? [];
    if (ifEmpty !== undefined && !isCommand(built) && built.length === 0) {
      return { subject, deletions: [], command: command("EXISTS", key.key), decode: () => ifEmpty };
    }
    const main = isCommand(built) ? built : start(key, row, built);
    const deletions = row.invalidates ? deletionsOf(key) : [];
    return {
      subject,
      deletions,
      command: deletions.length > 0 && row.isRepeatable ? repeatable(main) : main,
      decode,
      miss: spec.role === "cache" ? recipe.miss : undefined,
      again: recipe.again,
    };
  } catch (error) {
    throw about(error, subject);
  }
}

/** The row's command. It runs in a script if there is more to do. */
export function start(key: DataKey, row: Row, args: readonly Argument[]): Command {
  if (row.runsScript) return scripted(key, COMMAND, [row.command, ...args]);
  return command(row.command, key.key, args);
}

/** A call of a script that begins with `expiry.lua`. */
export function scripted(
  key: DataKey,
  script: Script,
  args: readonly Argument[],
  expiry: Expiry = expiryOf(key),
  companions: readonly string[] = [],
): Command {
  const window = key.spec.ttlFrom === "create" ? "create" : "";
  const cached = key.spec.role === "cache" ? key[STRUCTURE] : "";
  return call(script, [key.key, ...companions], [expiry, window, cached, ...args]);
}

/** What must go when this cache changes. */
export function deletionsOf({ spec, key, params }: BaseKey): Command[] {
  const keys = "getOrLoad" in spec.operations ? [companion("lease", key)] : [];
  for (const other of spec.invalidates?.() ?? []) {
    try {
      const counterpart = buildKey(other.spec, params).key;
      keys.push(companion("lease", counterpart), counterpart);
    } catch (error) {
      // The other entry cannot have a key with these parts.
      if (!(error instanceof Invalid)) throw error;
    }
  }
  return keys.map((key) => repeatable(command("UNLINK", key)));
}

/** A recipe for a lookup that returns `undefined` for a missing key, and for an invalid cache. */
export function lookup<T>(
  decode: (reply: Reply) => T | undefined,
  build: (row: Row) => readonly Argument[] | Command = () => [],
): Recipe<T | undefined> {
  return { build, decode, miss: () => undefined };
}
