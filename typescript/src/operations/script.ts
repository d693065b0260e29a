// Calls of the scripts that a registry declares.

import type { Codec } from "../codec/codec.js";
import type { List } from "../codec/collection.js";
import { KeyplanError } from "../error.js";
import { about, Invalid, inside } from "../invalid.js";
import type { BaseKey } from "../key/key.js";
import type { Spec } from "../key/spec.js";
import { type Argument, type Command, call, Script } from "../transport/command.js";
import type { Reply } from "../transport/reply.js";
import { checkTtl, expiryOf } from "./expiry.js";
import { type Op, type Runner, runOn } from "./op.js";
import { deletionsOf } from "./plan.js";
import { checkOneSlot } from "./transaction.js";

/**
 * A declared script. It takes its keys and arguments by name, and validates them and its result.
 * Nothing is sent if one is invalid, or if the keys are in different cluster slots and the
 * registry does not say `cluster: false`.
 */
export type ScriptCall<Inputs, Result> = (db: Runner, inputs: Inputs) => Promise<Result>;

/** The key `K`, once it has the TTL that the caller sets. */
export type WithTtl<K> = K extends { withTtl(ms: number): infer Ready } ? Ready : never;

/** One of `KEYS`, or the rest of them. */
interface KeyInput {
  readonly name: string;
  readonly entry: { readonly spec: Spec };
  readonly isList?: true;
  readonly isWritten?: true;
}

/** One of `ARGV`, or one for each item of a list. */
type ArgumentInput = { readonly name: string } & (
  | { readonly codec: Codec<unknown> }
  | { readonly each: List<unknown> }
);

/** A script's declaration, as the generator writes it. */
interface ScriptSpec {
  readonly name: string;
  readonly isReadOnly: boolean;
  readonly keys: readonly KeyInput[];
  readonly args: readonly ArgumentInput[];
  /** There is none if the result is ignored. */
  readonly returns?: Codec<unknown>;
  /** After its arguments it takes a TTL for each written key whose entry has one. */
  readonly lua: readonly string[];
}

type Inputs = Readonly<Record<string, unknown>> | undefined;

export function script<I, R>(spec: ScriptSpec): ScriptCall<I, R> {
  const lua = new Script(spec.lua.join(""), spec.isReadOnly);
  return (db, inputs) =>
    runOn(db, () => {
      try {
        return plan(spec, lua, inputs as Inputs) as Op<R>;
      } catch (error) {
        throw error instanceof KeyplanError
          ? error.with({ entry: spec.name })
          : about(error, spec.name);
      }
    });
}

function plan(spec: ScriptSpec, lua: Script, inputs: Inputs): Op<unknown> {
  const given = (name: string) =>
    inputs && Object.hasOwn(inputs, name) ? inputs[name] : undefined;
  const names: string[] = [];
  const args: Argument[] = [];
  const ttls: Argument[] = [];
  const deletions: Command[] = [];
  const caches: string[] = [];
  for (const input of spec.keys) {
    for (const key of inside(input.name, () => keysOf(input, given(input.name)))) {
      names.push(key.key);
      if (!input.isWritten) continue;
      const expiry = expiryOf(key);
      if (expiry !== "") ttls.push(expiry);
      if (key.spec.role !== "cache") continue;
      deletions.push(...deletionsOf(key, "getOrLoad" in key.spec.operations));
      caches.push(key.key);
    }
  }
  for (const input of spec.args) {
    for (const arg of inside(input.name, () => argsOf(input, given(input.name)))) args.push(arg);
  }
  const first = spec.keys[0]?.entry.spec;
  if (!first?.singleServer) checkOneSlot(names, "a script");
  const command = call(lua, names, args.concat(ttls));
  return {
    name: "script",
    entry: spec.name,
    spec: first,
    deletions,
    command,
    decode: (reply) => resultOf(spec, reply),
    caches: () => caches,
  };
}

function keysOf({ entry: { spec }, isList, isWritten }: KeyInput, given: unknown): BaseKey[] {
  const keys: unknown = isList ? given : [given];
  if (!Array.isArray(keys) || !keys.every((key) => key?.spec === spec)) {
    throw new Invalid(`${isList ? "an array of keys" : "a key"} of \`${spec.name}\``);
  }
  for (const key of keys) checkTtl(key, isWritten);
  return keys;
}

function argsOf(input: ArgumentInput, given: unknown): Argument[] {
  return "each" in input ? input.each.encodeEach(given) : [input.codec.encode(given)];
}

function resultOf({ returns }: ScriptSpec, reply: Reply): unknown {
  try {
    return returns?.decodeReturned(reply);
  } catch (cause) {
    if (!(cause instanceof Invalid)) throw cause;
    const text = `the script's result is invalid: ${cause.message}`;
    throw new KeyplanError("InvalidValue", text, { cause });
  }
}
