// `update`: reads a string or a record, and writes it only if nobody has changed it meanwhile.
//
// The comparison is with the bytes that were read, so any spelling of a value will do.

import { Buffer } from "node:buffer";
import { checkSize } from "../codec/codec.js";
import { type Context, evict, operate } from "../context.js";
import { failure, KeyplanError } from "../error.js";
import { about } from "../invalid.js";
import type { BaseKey } from "../key/key.js";
import { KINDS } from "../rows.js";
import { sleep } from "../transport/clock.js";
import { command } from "../transport/command.js";
import { bytes, isMissing, type Reply, text } from "../transport/reply.js";
import { pack, unpack } from "./compression.js";
import { checkTtl } from "./expiry.js";
import { formOf } from "./form.js";
import { type Connected, contextOf } from "./op.js";
import type { AnySpec } from "./params.js";
import { Call } from "./plan.js";
import { readContents } from "./shapes.js";
import { keepUndeclared } from "./undeclared.js";

const MAX_ATTEMPTS = 50;
/** The longest pause after a conflict, in milliseconds. */
const LONGEST_PAUSE = 128;

/** Makes the new value from the old one. It may be called more than once. */
export type Change<Old, V> = (old: Old) => V | PromiseLike<V>;

export async function update<Old, V>(db: Connected, key: BaseKey, change: Change<Old, V>) {
  const context = contextOf(db, key.spec);
  checkTtl(key, formOf(key.spec, "update").row.needsTtl);
  return operate(context, { name: "update", entry: key.entry, key: key.key }, async () => {
    for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
      if (attempt > 1) await sleep(Math.random() * Math.min(2 ** (attempt - 1), LONGEST_PAUSE));
      const { stored, old } = await read(context, key);
      const value: V = await change(old as Old);
      if (await write(context, key, value, stored)) return value;
    }
    const text = `others changed the key during each of ${MAX_ATTEMPTS} attempts`;
    throw new KeyplanError("Conflict", text, { entry: key.entry });
  });
}

async function read(
  { router, stats }: Context,
  key: BaseKey,
): Promise<{ stored: Reply; old: unknown }> {
  const spec = key.spec as AnySpec;
  try {
    const stored = await router.send({
      ...command(KINDS[spec.kind].read[0], key.key),
      isReadOnly: true,
    });
    if (!isMissing(stored)) return { stored, old: readContents(stored, spec) };
    return { stored, old: spec.hasDefault ? spec.codec.absent() : undefined };
  } catch (error) {
    // Nothing has been written, whatever became of the read.
    throw stats.countFailure(failure(error, key.entry)).with({ isOutcomeUnknown: false });
  }
}

/** Returns `false` if the key has changed. */
async function write(context: Context, key: BaseKey, value: unknown, stored: Reply) {
  const call = new Call(key, "update", [value, stored]);
  const merged = withUndeclared(call.spec, value, stored);
  try {
    if (merged) checkSize([merged], call.spec.maxSize);
  } catch (error) {
    throw about(error, key.entry);
  }
  const command = merged
    ? call.with([], [[pack(call.spec, merged)], ...call.words.slice(1)])
    : call.command;
  try {
    const reply = await context.router.send(command);
    return reply === null || text(reply) !== "changed";
  } catch (error) {
    throw context.stats.countFailure(failure(error, key.entry));
  } finally {
    evict(context, [command]);
  }
}

/** A string's new value with the undeclared fields of the old one. A hash keeps them by itself. */
function withUndeclared(spec: AnySpec, value: unknown, stored: Reply): Uint8Array | undefined {
  if (spec.kind !== "String" || stored === null) return undefined;
  const { codec } = spec;
  const own = (value: unknown) => Buffer.from(codec.encode(value));
  const next = own(value);
  try {
    const old = unpack(spec, bytes(stored));
    const merged = keepUndeclared(old, own(codec.decode(old)), next);
    if (merged.equals(next)) return undefined;
    // The old variant of a union may have ignored a field that the new one declares.
    return own(codec.decode(merged)).equals(next) ? merged : undefined;
  } catch {
    return undefined;
  }
}
