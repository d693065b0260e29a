import { Invalid, within } from "../invalid.js";

/** The value of each parameter, by its name in TypeScript. */
export type Params = Readonly<Record<string, unknown>>;

/** The codec of a type that can be a parameter. */
export interface Part {
  /** No text of it has more UTF-16 units than this. */
  readonly longest: number;
  /** The text of a value in a key. It throws `Invalid`. */
  toPart(value: unknown): string;
  /** The value of a text, if that is spelled as `toPart` would. */
  fromPart(text: string): unknown;
}

/** A parameter's name and type, and the literal text after it. */
export type Param = readonly [name: string, part: Part, then: string];

/** The pattern of a key or a channel: literal text, then each parameter. */
export class Pattern {
  readonly #head: string;
  readonly #params: readonly Param[];
  /** Whether the rest of a key can fit or not by what came before it. */
  readonly #hasRepeats: boolean;

  constructor(head: string, params: readonly Param[]) {
    this.#head = head;
    this.#params = params;
    this.#hasRepeats = new Set(params.map(([name]) => name)).size < params.length;
  }

  /** The key that holds the `given` values, with a checked copy of them. It throws `Invalid`. */
  fill(given: Params | undefined): { key: string; params: Params } {
    const params: Record<string, unknown> = {};
    let key = this.#head;
    for (const [name, part, then] of this.#params) {
      const value = given?.[name];
      const text = spell(name, part, value);
      params[name] = text === value ? value : part.fromPart(text);
      key += text + then;
    }
    return { key, params };
  }

  /** The values in `key`, if it fits. */
  match(key: string): Params | undefined {
    if (!key.startsWith(this.#head)) return undefined;
    const failed = new Set<number>();
    const params: Record<string, unknown> = {};
    const fits = (index: number, start: number): boolean => {
      const param = this.#params[index];
      if (param === undefined) return start === key.length;
      const state = start * this.#params.length + index;
      if (failed.has(state)) return false;
      const [name, part, then] = param;
      const last = Math.min(key.length - then.length, start + part.longest);
      const first = index + 1 === this.#params.length ? Math.max(start, last) : start;
      for (let end = first; end <= last; end++) {
        const value = key.startsWith(then, end) ? part.fromPart(key.slice(start, end)) : undefined;
        if (value === undefined) continue;
        // A parameter that appears twice has one value.
        const isRepeat = this.#params.findIndex(([other]) => other === name) < index;
        if (isRepeat && params[name] !== value) continue;
        params[name] = value;
        if (fits(index + 1, end + then.length)) return true;
      }
      if (!this.#hasRepeats) failed.add(state);
      return false;
    };
    return fits(0, this.#head.length) ? params : undefined;
  }

  /** The text of each parameter that `given` names. It throws `Invalid`. */
  fix(given: Params): Map<string, string> {
    // A misspelled name would select more than was meant.
    const isParam = (name: string) => this.#params.some(([own]) => own === name);
    if (!Object.keys(given).every(isParam)) throw new Invalid(`only the parts of \`${this}\``);
    const named = this.#params.filter(([name]) => Object.hasOwn(given, name));
    return new Map(named.map(([name, part]) => [name, spell(name, part, given[name])]));
  }

  /** A glob for `SCAN` or `PSUBSCRIBE`. An ACL compares it letter for letter with its own. */
  glob(fixed: ReadonlyMap<string, string>): string {
    let glob = escapeGlob(this.#head);
    let isOpen = false;
    for (const [name, , then] of this.#params) {
      const text = fixed.get(name);
      if (text === undefined && !isOpen) glob += "*";
      const literal = (text ?? "") + then;
      isOpen = literal === "" && (isOpen || text === undefined);
      glob += escapeGlob(literal);
    }
    return glob;
  }

  toString(): string {
    const literal = (text: string) => text.replace(/[{}]/g, "$&$&");
    const params = this.#params.map(([name, , then]) => `{${name}}${literal(then)}`);
    return literal(this.#head) + params.join("");
  }
}

function spell(name: string, part: Part, value: unknown): string {
  try {
    return part.toPart(value);
  } catch (error) {
    throw within(error, name);
  }
}

/** An ACL rule cannot hold white space or quotes, so `?` stands for them. */
function escapeGlob(text: string): string {
  return text.replace(/[*?[\]\\]/g, "\\$&").replace(/[ \0\t-\r'"]/g, "?");
}
