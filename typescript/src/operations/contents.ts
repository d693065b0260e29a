// All that a key holds, in the form of the reply to its kind's read command.
//
// A loaded value is encoded into the same form, so that a miss and a hit are decoded alike.

import { Buffer } from "node:buffer";
import type { Spec } from "../key/spec.js";
import { KINDS } from "../rows.js";
import type { Argument } from "../transport/command.js";
import { bytes, list, number, pairs, type Reply } from "../transport/reply.js";
import { type AnySpec, parts } from "./params.js";
import { readContents } from "./shapes.js";
import { encode, encodeFlat } from "./values.js";

export const isCollection = ({ kind }: Spec) => kind !== "String" && kind !== "Record";

const unbounded = (spec: Spec) => ({ ...spec, maxSize: Infinity }) as AnySpec;

/** Validates a loaded value, whatever its size. */
export function encodeContents(entry: Spec, value: unknown): Reply {
  const spec = unbounded(entry);
  if (spec.kind === "Record") return encodeFlat(spec, value);
  if (spec.kind === "String") {
    const encoded = encode(spec, value);
    // The loader may change its bytes while others still read them.
    return typeof encoded === "string" ? encoded : Buffer.from(encoded);
  }
  const words = parts(value, spec).map((word) =>
    Buffer.from(typeof word === "object" ? word : `${word}`),
  );
  if (spec.kind !== "SortedSet") return words;
  // As in Redis, the last score of a member counts, and equal scores are ordered by bytes.
  const scored = pairs(words, (score, member) => [member, score] as const);
  const last = new Map(scored.map((pair) => [Buffer.from(pair[0]).toString("latin1"), pair]));
  return [...last.values()]
    .sort((a, b) => number(a[1]) - number(b[1]) || Buffer.compare(a[0], b[0]))
    .flat();
}

/** Reads what `encodeContents` has returned, whatever its size. */
export function decodeLoaded(spec: Spec, contents: Reply): unknown {
  return readContents(contents, unbounded(spec));
}

/** The kind's write command, and the arguments with which that stores the contents. */
export function writeOf({ kind }: Spec, contents: Reply): Argument[] {
  if (kind === "String") return [KINDS[kind].write, contents as Argument];
  const words =
    kind === "SortedSet"
      ? pairs(contents, (member, score) => [score, member]).flat()
      : list(contents).map(bytes);
  return [KINDS[kind].write, ...words];
}
