// The commands of a cache fill. All are optional, since the source can answer in their place.

import type { Context } from "../context.js";
import type { BaseKey } from "../key/key.js";
import type { Spec } from "../key/spec.js";
import { FILL, FILL_STRINGS, REFILL, RENEW, TURN } from "../lua.js";
import { KINDS } from "../rows.js";
import { type Argument, type Command, call, command } from "../transport/command.js";
import type { Reply } from "../transport/reply.js";
import { companion } from "./companion.js";
import { writeOf } from "./contents.js";
import { type Expiry, graceOf } from "./expiry.js";
import { cachedAs } from "./plan.js";

/** One call stores no more than about this, so that it holds up the server only briefly. */
const MOST_KEYS = 128;
const MOST_BYTES = 64 << 10;

/** How long a lease lives, unless its load renews it. */
export const LEASE_LIFE = 60_000;

/** A lease, and the token that it must still hold. */
export interface Lease {
  readonly lease: string;
  readonly token: string;
}

/** A loaded value, which is stored if its lease still stands. */
export interface Fill extends Lease {
  readonly key: BaseKey;
  readonly ttl: Expiry;
  readonly contents: Reply;
}

export const optional = (command: Command): Command => ({ ...command, isOptional: true });

export function get(key: string, verb = "GET", args = [key]): Command {
  return { verb, key, args, isReadOnly: true, isOptional: true };
}

export function read({ key, spec }: BaseKey): Command {
  const [verb, ...words] = KINDS[spec.kind].read;
  return get(key, verb, [key, ...words]);
}

/** Takes the lease unless it stands, and returns the token that it had. */
export function take({ lease, token }: Lease): Command {
  return optional(command("SET", lease, [token, "NX", "GET", "PX", LEASE_LIFE]));
}

export function renew({ lease, token }: Lease): Command {
  return optional(call(RENEW, [lease], [token, LEASE_LIFE]));
}

/** Whether `turn.lua` gives out the entry's leases. */
export function takesTurns({ stale, singleFlight, sourceLag }: Spec): boolean {
  return (stale ?? singleFlight ?? sourceLag) !== undefined;
}

export function turn(
  { id }: Context,
  step: "ask" | "renew" | "failed" | "unstored",
  { key, spec }: BaseKey,
  token: string,
): Command {
  const keys = [key, companion("lease", key), companion("turn", key)];
  const times = [LEASE_LIFE, spec.stale?.whileLoading ?? 0, graceOf(spec)];
  return optional(call(TURN, keys, [step, token, id, ...times, spec.singleFlight ?? ""]));
}

const isPlainString = ({ key: { spec } }: Fill) => spec.kind === "String" && !spec.stale;

/** The call for one key. */
export function fillOne(fill: Fill): Command {
  const { key, lease, token, ttl, contents } = fill;
  if (isPlainString(fill)) return strings([fill]);
  const args = [ttl, "", cachedAs(key.spec), token, ...writeOf(key.spec, contents)];
  if (key.spec.stale) args.push(graceOf(key.spec));
  return optional(call(key.spec.stale ? REFILL : FILL, [key.key, lease], args));
}

/** Fewer calls, on keys of any slots. There are none unless all keys are strings that cannot be stale. */
export function fillMany(fills: readonly Fill[]): Command[] | undefined {
  if (!fills.every(isPlainString)) return undefined;
  const largest = fills.reduce((most, { contents }) => Math.max(most, contents?.length ?? 0), 1);
  const size = Math.min(Math.ceil(MOST_BYTES / largest), MOST_KEYS);
  return Array.from({ length: Math.ceil(fills.length / size) }, (_, index) =>
    strings(fills.slice(index * size, (index + 1) * size)),
  );
}

function strings(fills: readonly Fill[]): Command {
  const keys = [...fills.map(({ key }) => key.key), ...fills.map(({ lease }) => lease)];
  const args = fills.flatMap(({ token, ttl, contents }) => [token, ttl, contents as Argument]);
  return optional(call(FILL_STRINGS, keys, args));
}
