// Brings a key into the current generation of its scopes, before anything is written to it.
//
// A scope's *generation* is a random token in a key of its own, and an invalidation deletes that
// key. Each key in a scope has a *stamp*, with the generations that its value belongs to. A read
// checks that both agree, so losing either of them can only cause a miss.
//
// A key is emptied whenever its stamp changes. So the write that follows knows nothing of scopes.

import { KeyplanError } from "../error.js";
import type { BaseKey } from "../key/key.js";
import type { Spec } from "../key/spec.js";
import { GENERATION, STAMP } from "../lua.js";
import { type Command, call } from "../transport/command.js";
import { type Outcome, text } from "../transport/reply.js";
import type { Router } from "../transport/router.js";
import { companion } from "./companion.js";
import { graceOf } from "./expiry.js";
import { randomId } from "./params.js";

/** A stamp is written before its value, and must outlast that. */
const MARGIN = 60_000;

const NONE: readonly never[] = [];

const scopesOf = ({ spec }: BaseKey) => spec.scopes?.() ?? NONE;

/** The key of each generation that a key depends on. */
export function generationsOf(key: BaseKey): string[] {
  return scopesOf(key).map((scope) => scope.spec.pattern.fill(key.params).key);
}

/** Returns for each key whether a scope was invalidated within the entry's `source_lag`, or an error. */
export async function enterScopes(
  router: Router,
  keys: readonly BaseKey[],
  isOptional: boolean,
): Promise<(boolean | KeyplanError)[]> {
  const send = async (calls: Map<string, Command>) => {
    const outcomes = await router.pipeline(
      [...calls.values()].map((each) => ({ ...each, isOptional })),
    );
    return new Map([...calls.keys()].map((name, place) => [name, outcomes[place] as Outcome]));
  };
  const asks = new Map<string, Command>();
  for (const key of keys) {
    for (const { spec } of scopesOf(key)) {
      const name = spec.pattern.fill(key.params).key;
      if (!asks.has(name)) asks.set(name, call(GENERATION, [name], [randomId(), lifeOf(spec)]));
    }
  }
  const answers = await send(asks);
  const stamps = new Map<string, Command>();
  const results = keys.map((key) => {
    const outcomes = generationsOf(key).map((name) => answers.get(name));
    const error = outcomes.find((outcome) => outcome instanceof KeyplanError);
    if (error) return error;
    const generations = (outcomes as Uint8Array[]).map(text);
    stamps.set(key.key, stamp(key, generations));
    return key.spec.sourceLag !== undefined && generations.some((own) => own.startsWith("lag:"));
  });
  const stamped = await send(stamps);
  return keys.map(({ key }, place) => {
    const outcome = stamped.get(key);
    return outcome instanceof KeyplanError ? outcome : (results[place] as boolean | KeyplanError);
  });
}

function stamp({ key, spec }: BaseKey, generations: readonly string[]): Command {
  const keys = [key, companion("lease", key), companion("stamp", key)];
  return call(STAMP, keys, [generations.join(" "), lifeOf(spec)]);
}

/** Longer than any key of the entry lives. */
function lifeOf(spec: Spec): number | "none" {
  const longest = spec.callerTtl?.optional ? undefined : (spec.callerTtl?.max ?? spec.ttl);
  return longest === undefined || longest === Infinity ? "none" : longest + graceOf(spec) + MARGIN;
}
