// Calls of the scripts that a registry declares.

import type { Codec } from "../codec/codec.js";
import type { List } from "../codec/collection.js";
import { KeyplanError } from "../error.js";
import { about, Invalid, within } from "../invalid.js";
import { BaseKey, type TakesTtl } from "../key/key.js";
import type { Spec } from "../key/spec.js";
import { type Argument, call, Script } from "../transport/command.js";
import type { Reply } from "../transport/reply.js";
import { settledExpiry } from "./expiry.js";
import { type Op, RUN, type Runner } from "./op.js";
import { deletionsOf, notADb } from "./plan.js";
import { checkOneSlot, type TransactionOptions } from "./transaction.js";

/**
 * A declared script. It takes its keys and arguments by name, and validates them and its result.
 * Nothing is sent if one is invalid, or if the keys are in different cluster slots.
 */
export type ScriptCall<Inputs, Result> = (
  db: Runner,
  inputs: Inputs,
  options?: TransactionOptions,
) => Promise<Result>;

/** The key `K`, once it has the TTL that the caller sets. */
export type WithTtl<K> = K extends TakesTtl<infer Ready> ? Ready : never;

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
  return (db, inputs, options) => {
    if (typeof db?.[RUN] !== "function") return Promise.reject(notADb());
    return db[RUN](() => {
      try {
        return plan(spec, lua, inputs as Inputs, options?.onOneServer === true) as Op<R>;
      } catch (error) {
        throw error instanceof KeyplanError
          ? error.with({ entry: spec.name })
          : about(error, spec.name);
      }
    });
  };
}

function plan(spec: ScriptSpec, lua: Script, inputs: Inputs, onOneServer: boolean): Op<unknown> {
  const named = <T>(name: string, use: (given: unknown) => T): T => {
    try {
      return use(inputs && Object.hasOwn(inputs, name) ? inputs[name] : undefined);
    } catch (error) {
      throw within(error, name);
    }
  };
  const keys = spec.keys.flatMap((input) => named(input.name, (given) => keysOf(input, given)));
  const args = spec.args.flatMap((input): Argument[] =>
    named(input.name, (given) =>
      "each" in input ? input.each.encodeEach(given) : [input.codec.encode(given)],
    ),
  );
  const names = keys.map(({ key }) => key.key);
  if (!onOneServer) checkOneSlot(names, "a script");
  const ttls = keys.map(({ expiry }) => expiry).filter((expiry) => expiry !== "");
  return {
    subject: spec.name,
    deletions: keys.flatMap(({ key, isWritten }) => (isWritten ? deletionsOf(key) : [])),
    command: call(lua, names, [...args, ...ttls]),
    decode: (reply) => resultOf(spec, reply),
  };
}

function keysOf({ entry: { spec }, isList, isWritten }: KeyInput, given: unknown) {
  const keys: unknown = isList ? given : [given];
  if (!Array.isArray(keys) || !keys.every((key) => key instanceof BaseKey && key.spec === spec)) {
    throw new Invalid(`${isList ? "an array of keys" : "a key"} of \`${spec.name}\``);
  }
  return keys.map((key: BaseKey) => ({
    key,
    isWritten,
    expiry: isWritten ? settledExpiry(key) : "",
  }));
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
