// Adding to an integer, within the bounds of its type.

import type { Codec } from "../codec/codec.js";
import { KeyplanError } from "../error.js";
import { Invalid } from "../invalid.js";
import type { Spec } from "../key/spec.js";
import { INCREMENT } from "../lua.js";
import type { Argument, Command } from "../transport/command.js";
import { list, type Reply, text } from "../transport/reply.js";
import { checkInteger } from "./arguments.js";
import { type DataKey, scripted } from "./plan.js";
import { decodeOptional } from "./values.js";

export const MAX_I64 = 2n ** 63n - 1n;

/** `rest` is what a missing integer counts as, and then the field if it is in a hash. */
export function increment(key: DataKey, amount: unknown, ...rest: Argument[]): Command {
  const by = checkInteger(amount, -MAX_I64 - 1n, MAX_I64);
  const [min, max] = key.spec.bounds ?? [-MAX_I64 - 1n, MAX_I64];
  return scripted(key, INCREMENT, [by, min, max, min - by, max - by, ...rest]);
}

/** The sum, or `undefined` if a missing integer was left missing. */
export function sum<V>(spec: Spec<Codec<V>>, reply: Reply): V | undefined {
  const [status, integer = null] = list(reply);
  // An invalid integer throws here, unless it is only too large for Redis.
  const value = text(status) === "overflow" ? undefined : decodeOptional(spec, integer);
  if (text(status) === "done" || text(status) === "missing") return value;
  if (text(status) === "invalid") throw new Invalid("an integer in plain digits");
  throw new KeyplanError("OutOfRange", "the sum would not fit the value's type");
}
