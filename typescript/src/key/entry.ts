import { hiding } from "../codec/sensitive.js";
import { about, Invalid } from "../invalid.js";
import type { Key, KeyClass } from "./key.js";
import type { Filled, Params } from "./pattern.js";
import type { Many, Spec } from "./spec.js";

/** How every companion key begins. No entry can have a key that does. */
export const RESERVED = "keyplan:{";

/** Recognises the keys or channels of an entry. */
export interface Parser<K> {
  /** The entry's declaration. */
  readonly spec: Spec;
  /** Reads `text` as one of the entry's own. It throws `Invalid`. */
  parse(text: string): K;
  /** Like `parse`, but it returns `undefined` for any other text. */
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

/** An entry whose pattern is ambiguous. Its keys can be built, but not split or listed. */
export interface AmbiguousEntry<K extends Key<string, object>> {
  (params: K["params"]): K;
  /** The entry's declaration. */
  readonly spec: Spec;
}

/** A key that was recognised, and whose parameters cannot be told. */
export type Unsplit<K> = Omit<K, "params">;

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
  // Looking into a new key makes V8 join its pieces, so the pattern is asked first.
  if (spec.pattern.mayBeginWith(RESERVED) && key.startsWith(RESERVED)) {
    return `a key that does not begin with \`${RESERVED}\``;
  }
  const rival = spec.yieldsTo?.().find((other) => other.spec.pattern.match(key));
  return rival && `a key that does not belong to \`${rival.spec.name}\``;
}

/** The entry's key that holds the `given` parts. It throws `Invalid`. */
export function buildKey(spec: Spec, given: Params | undefined): Filled {
  try {
    const built = spec.pattern.fill(given);
    const expected = objection(spec, built.key);
    if (expected !== undefined) throw new Invalid(expected);
    return built;
  } catch (error) {
    throw about(error, spec.name);
  }
}

/**
 * An entry's declaration, which is evaluated on first use. So a large module loads quickly, and a
 * bundler can drop the entries that a program does not use.
 */
type Declare = () => Spec;

function fit(spec: Spec, text: unknown): Params | undefined {
  return typeof text === "string" ? spec.pattern.match(text) : undefined;
}

function matchKey<K>(Class: KeyClass, spec: Spec, text: string): K | undefined {
  const params = fit(spec, text);
  if (params === undefined || objection(spec, text) !== undefined) return undefined;
  return new Class(spec as never, text, spec.isAmbiguous ? {} : params) as K;
}

function select<K>(Class: KeyClass, spec: Spec, given: Params): Selection<K> {
  try {
    if (spec.isAmbiguous) throw new Invalid("an entry whose pattern is not ambiguous");
    const fixed = spec.pattern.fix(given);
    const parts = [...fixed];
    const match = (text: string) => {
      const key = matchKey<Key>(Class, spec, text);
      const isSelected = key && parts.every(([name, part]) => String(key.params[name]) === part);
      return isSelected ? (key as K) : undefined;
    };
    const hidden = spec.pattern.hiding && hiding(["glob", "fixed"]);
    return { spec, glob: spec.pattern.glob(fixed), fixed, match, ...hidden };
  } catch (error) {
    throw about(error, spec.name);
  }
}

/** Declares an entry that keyplan only recognises. `K` is its generated type. */
export function parser<K>(Class: KeyClass, declare: Declare): Parser<K> {
  let declared: Spec | undefined;
  const own: Parser<K> = {
    get spec() {
      declared ??= declare();
      return declared;
    },
    match: (text) => matchKey(Class, own.spec, text),
    parse(text) {
      const { spec } = own;
      const key = matchKey<K>(Class, spec, text);
      if (key !== undefined) return key;
      const expected = (fit(spec, text) && objection(spec, text)) || `the form \`${spec.pattern}\``;
      throw new Invalid(expected, [], spec.name);
    },
  };
  return own;
}

/** Declares an entry. `K` is its generated type, which shows a part of `Class`. */
export function entry<K extends Key<string, object>>(
  Class: KeyClass,
  declare: Declare,
): Entry<K> & FixedEntry<K> {
  const parsing = parser<K>(Class, declare);
  const build = (given?: object) => {
    const { spec } = parsing;
    const { key, params } = buildKey(spec, given as Params | undefined);
    return new Class(spec as never, key, params) as K;
  };
  build.all = (given: Params = {}) => select<K>(Class, parsing.spec, given);
  const properties = Object.getOwnPropertyDescriptors(parsing);
  return Object.defineProperties(build, properties) as typeof build & Parser<K>;
}

/** Recognises all keys, or all channels, of a registry. */
export interface Keyspace<K> {
  /** Finds the entry that owns `text`. It throws `Invalid` if none does. */
  parse(text: string): K;
  /** Like `parse`, but it returns `undefined` if no entry owns `text`. */
  match(text: string): K | undefined;
}

/** Where external entries share a key, the first of them owns it. */
export function keyspace<K>(entries: Many<{ readonly spec: Spec }>): Keyspace<K> {
  const match = (text: string) => {
    // Every entry can match, though the type of an ambiguous one does not say so.
    for (const candidate of entries as readonly Parser<K>[]) {
      const key = candidate.match(text);
      if (key !== undefined) return key;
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
