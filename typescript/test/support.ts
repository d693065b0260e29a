import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Invalid, type Parser } from "keyplan-runtime";
import type { Codec, FlatCodec } from "../dist/codec/codec.js";

/** The repository. */
export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
/** Where Cargo puts what it builds for the tests. */
export const BUILT = join(process.env.CARGO_TARGET_DIR ?? join(ROOT, "target"), "debug");

/** Bytes, or the names and values of a flat form, as the common cases spell them. */
export type Stored = string | { hex: string } | Stored[];

export interface Group<Case> {
  about: string;
  entry: string;
  cases: Case[];
}

export function readCases<Case>(name: string): Group<Case>[] {
  return JSON.parse(readFileSync(join(ROOT, `conformance/cases/${name}.json`), "utf8"));
}

export function strings(stored: Stored): Buffer[] {
  if (Array.isArray(stored)) return stored.flatMap(strings);
  return [typeof stored === "string" ? Buffer.from(stored) : Buffer.from(stored.hex, "hex")];
}

/** The entry of a generated module that has this name in its registry. */
export function entryOf(module: object, name: string): Parser<unknown> {
  const found = Object.values(module).find((item) => item.spec?.name === name);
  if (found === undefined) throw new Error(`no entry is called ${name}`);
  return found;
}

/** What a write of the stored value stores, or why the value is refused. */
export function rewrite(entry: Parser<unknown>, stored: Buffer[], isFlat: boolean) {
  const codec = entry.spec.codec as Codec<unknown> & FlatCodec<unknown>;
  let value: unknown;
  try {
    value = isFlat ? codec.decodeFlat(stored) : codec.decode(stored[0] as Buffer);
  } catch (error) {
    if (error instanceof Invalid) return error;
    throw error;
  }
  const written = isFlat ? codec.encodeFlat(value) : [codec.encode(value)];
  return written.map((string) => Buffer.from(string));
}

/** Returns integers below a bound, the same ones for the same seed. */
export function seeded(seed: number): (bound: number) => number {
  let state = seed;
  return (bound) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}
