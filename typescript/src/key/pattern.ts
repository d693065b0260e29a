import { evaluate } from "../codec/compile.js";
import { hiding } from "../codec/sensitive.js";
import { Invalid, within } from "../invalid.js";
import { hasFields } from "../object.js";
import { type Place, Search } from "./search.js";

/** The value of each parameter, by its name in TypeScript. */
export type Params = Readonly<Record<string, unknown>>;

/** The codec of a type that can be a parameter. */
export interface Part {
  /** No text of it has more UTF-16 units than this. */
  readonly longest: number;
  /** Finds a character that no text of it has. */
  readonly forbidden?: RegExp | undefined;
  /** A valid value, in its one spelling. */
  check(value: unknown): unknown;
  /** The text of a value in a key. It throws `Invalid`. */
  toPart(value: unknown): string;
  /** The value of a text, if that is spelled as `toPart` would. */
  fromPart(text: string): unknown;
}

/** A parameter's name and type, and the literal text after it. */
export type Param = readonly [name: string, part: Part, after: string, mark?: "sensitive"];

/** A key, with a checked copy of its parameters. */
export interface Filled {
  readonly key: string;
  readonly params: Params;
}

type Fill = (given: Params | undefined) => Filled;

/** The pattern of a key or a channel: literal text, then each parameter. */
export class Pattern {
  /** The properties that hide its `sensitive` parameters, if it has any. */
  readonly hiding: object | undefined;
  readonly #head: string;
  readonly #params: readonly Place[];
  #fill: Fill | undefined;

  constructor(head: string, params: readonly Param[]) {
    this.#head = head;
    const sensitive = params.filter(([, , , mark]) => mark).map(([name]) => name);
    this.hiding = sensitive.length > 0 ? hiding(sensitive) : undefined;
    const firsts = params.map(([name]) => params.findIndex(([other]) => other === name));
    this.#params = params.map(([name, part, after], index) => {
      const first = firsts[index] as number;
      const again = params[firsts.indexOf(first, index + 1)];
      const awaitsRepeat = firsts.some((other, at) => at > index && other <= index);
      return { name, part, after, first, afterRepeat: again?.[2], awaitsRepeat };
    });
  }

  /** Whether a key of it can begin with `text`. */
  mayBeginWith(text: string): boolean {
    return text.startsWith(this.#head) || this.#head.startsWith(text);
  }

  /** The key that holds the `given` values. It throws `Invalid`. */
  fill(given: Params | undefined): Filled {
    this.#fill ??= this.#compileFill() ?? this.#fillSlowly;
    return this.#fill(given);
  }

  /** Like a record, a pattern gets code of its own, in which each access meets one shape. */
  #compileFill(): Fill | undefined {
    const literal = JSON.stringify;
    return evaluate((constant) => {
      const steps = this.#params.map(({ name, part, after }) => {
        return `value = given?.[name = ${literal(name)}];
          text = ${constant(part)}.toPart(value);
          params[${literal(name)}] = text === value ? value : ${constant(part)}.check(value);
          key += text + ${literal(after)};`;
      });
      return `return (given) => {
        let key = ${literal(this.#head)}, params = {}, name, value, text;
        try { ${steps.join("\n")} } catch (error) { throw ${constant(within)}(error, name); }
        return { key, params };
      };`;
    });
  }

  #fillSlowly(given: Params | undefined): Filled {
    const params: Record<string, unknown> = {};
    let key = this.#head;
    for (const { name, part, after } of this.#params) {
      const value = given?.[name];
      const text = spell(name, part, value);
      params[name] = text === value ? value : part.check(value);
      key += text + after;
    }
    return { key, params };
  }

  /** The values in `key`, if it fits. Where there is a choice, an earlier parameter takes more. */
  match(key: string): Params | undefined {
    const tail = this.#params.at(-1)?.after ?? "";
    if (!key.startsWith(this.#head) || !key.endsWith(tail)) return undefined;
    const search = new Search(this.#params, key);
    return search.fits(0, this.#head.length) ? search.params : undefined;
  }

  /** The text of each parameter that `given` names. It throws `Invalid`. */
  fix(given: Params): Map<string, string> {
    // A bare id, or a misspelled name, would select more than was meant.
    if (!hasFields(given)) throw new Invalid(`an object with parts of \`${this}\``);
    const isParam = (name: string) => this.#params.some((param) => param.name === name);
    if (!Object.keys(given).every(isParam)) throw new Invalid(`only the parts of \`${this}\``);
    const named = this.#params.filter(({ name }) => Object.hasOwn(given, name));
    return new Map(named.map(({ name, part }) => [name, spell(name, part, given[name])]));
  }

  /** A glob for `SCAN` or `PSUBSCRIBE`. An ACL compares it letter for letter with its own. */
  glob(fixed: ReadonlyMap<string, string>): string {
    let glob = escapeGlob(this.#head);
    let isOpen = false;
    for (const { name, after } of this.#params) {
      const text = fixed.get(name);
      if (text === undefined && !isOpen) glob += "*";
      const literal = (text ?? "") + after;
      isOpen = literal === "" && (isOpen || text === undefined);
      glob += escapeGlob(literal);
    }
    return glob;
  }

  toString(): string {
    const literal = (text: string) => text.replace(/[{}]/g, "$&$&");
    const params = this.#params.map(({ name, after }) => `{${name}}${literal(after)}`);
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
