import { about, Invalid } from "../invalid.js";
import type { Key, KeyClass } from "./key.js";
import type { Params } from "./pattern.js";
import type { Spec } from "./spec.js";

/** How every companion key begins. No entry can have a key that does. */
export const RESERVED = "keyplan:{";

/** Recognises the keys or channels of an entry. */
export interface Parser<K> {
  /** The entry's declaration. */
  readonly spec: Spec;
  /** Reads `text` as one of the entry's own. It throws `Invalid`. */
  parse(text: string): K;
  /** The same, with `undefined` for any other text. */
  match(text: string): K | undefined;
}

/** An entry with parameters. Call it to build a key, which throws `Invalid` for a bad part. */
export interface Entry<K extends Key<string, object>> extends Parser<K> {
  (params: K["params"]): K;
  /** Selects all its keys or channels, or those with the `fixed` parts. */
  all(fixed?: Partial<K["params"]>): Selection<K>;
}

/** An entry without parameters. Call it to get its key. */
export interface FixedEntry<K> extends Parser<K> {
  (): K;
}

/** Some keys or channels of one entry. */
export interface Selection<K> {
  readonly spec: Spec;
  /** For `SCAN` or `PSUBSCRIBE`. It can match more than the selection. */
  readonly glob: string;
  /** The text of each fixed part, in the order of the pattern. */
  readonly fixed: ReadonlyMap<string, string>;
  /** The key that `text` is, if it is selected. */
  match(text: string): K | undefined;
}

/** Why a key that fits the entry's pattern is still not its own. */
function objection(spec: Spec, key: string): string | undefined {
  if (key.startsWith(RESERVED)) return `a key that does not begin with \`${RESERVED}\``;
  const rival = spec.yieldsTo?.().find((other) => other.spec.pattern.match(key));
  return rival && `a key that does not belong to \`${rival.spec.name}\``;
}

/** The entry's key that holds the `given` parts. It throws `Invalid`. */
export function buildKey(spec: Spec, given: Params | undefined): { key: string; params: Params } {
  try {
    const built = spec.pattern.fill(given);
    const expected = objection(spec, built.key);
    if (expected !== undefined) throw new Invalid(expected);
    return built;
  } catch (error) {
    throw about(error, spec.name);
  }
}

/** Declares an entry that keyplan only recognises. `K` is its generated type. */
export function parser<K>(Class: KeyClass, spec: Spec): Parser<K> {
  const fit = (text: string) => (typeof text === "string" ? spec.pattern.match(text) : undefined);
  const match = (text: string) => {
    const params = fit(text);
    return params && !objection(spec, text)
      ? (new Class(spec as never, text, params) as K)
      : undefined;
  };
  const parse = (text: string) => {
    const key = match(text);
    if (key !== undefined) return key;
    const expected = (fit(text) && objection(spec, text)) || `the form \`${spec.pattern}\``;
    throw new Invalid(expected, [], spec.name);
  };
  return { spec, match, parse };
}

/** Declares an entry. `K` is its generated type, which shows a part of `Class`. */
export function entry<K extends Key<string, object>>(
  Class: KeyClass,
  spec: Spec,
): Entry<K> & FixedEntry<K> {
  const parsing = parser<K>(Class, spec);
  const build = (given?: object) => {
    const { key, params } = buildKey(spec, given as Params | undefined);
    return new Class(spec as never, key, params) as K;
  };
  const all = (given: Params = {}): Selection<K> => {
    try {
      const fixed = spec.pattern.fix(given);
      const parts = [...fixed];
      const isSelected = (key: K) =>
        parts.every(([name, text]) => String((key.params as Params)[name]) === text);
      const match = (text: string) => {
        const key = parsing.match(text);
        return key && isSelected(key) ? key : undefined;
      };
      return { spec, glob: spec.pattern.glob(fixed), fixed, match };
    } catch (error) {
      throw about(error, spec.name);
    }
  };
  return Object.assign(build, parsing, { all });
}

/** Recognises all keys, or all channels, of a registry. */
export interface Keyspace<K> {
  /** Finds the entry that owns `text`. It throws `Invalid` if none does. */
  parse(text: string): K;
  /** The same, with `undefined` if none does. */
  match(text: string): K | undefined;
}

export function keyspace<K>(entries: readonly Parser<unknown>[]): Keyspace<K> {
  const match = (text: string) => {
    for (const candidate of entries) {
      const key = candidate.match(text);
      if (key !== undefined) return key as K;
    }
    return undefined;
  };
  const parse = (text: string) => {
    const key = match(text);
    if (key === undefined) throw new Invalid("a name that the registry declares");
    return key;
  };
  return { match, parse };
}
