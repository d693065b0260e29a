import type { Part } from "../key/pattern.js";
import { refuse, Scalar } from "./codec.js";
import { Length, type Lengths } from "./length.js";
import { type Reader, UNESCAPED } from "./reader.js";
import type { Regex } from "./regex.js";

const WHOLE = "whole characters, but it has half of a surrogate pair";

/** The characters that a text may not hold, as the inside of a class, and in words. */
const CHARSETS = {
  any: ["", ""],
  noBraces: ["{}", ", without `{` or `}`"],
  segment: [String.raw`\0- :{}\x7f`, ", without `:`, `{`, `}`, spaces or control characters"],
} as const;

const NEEDS_CARE = new RegExp(String.raw`${UNESCAPED.replace("^", "").slice(0, -1)}\ud800-\udfff]`);

/** Text as a JSON string, with U+FFFD for half of a surrogate pair. */
export function quote(text: string): string {
  return NEEDS_CARE.test(text) ? JSON.stringify(text.toWellFormed()) : `"${text}"`;
}

export interface TextRule extends Lengths {
  readonly charset?: keyof typeof CHARSETS;
  readonly patterns?: readonly Regex[];
}

/** The codec of `string` and `segment`. Lengths count code points. */
export class Text extends Scalar<string> implements Part {
  readonly token: string;
  readonly longest: number;
  readonly #charset: keyof typeof CHARSETS;
  readonly #forbidden: RegExp | undefined;
  readonly #length: Length;
  readonly #patterns: readonly Regex[];

  constructor(rule: TextRule) {
    super();
    this.#charset = rule.charset ?? "any";
    const [forbidden] = CHARSETS[this.#charset];
    this.#forbidden = forbidden === "" ? undefined : new RegExp(`[${forbidden}]`);
    this.#length = new Length(rule);
    this.#patterns = rule.patterns ?? [];
    this.token = `"(${UNESCAPED.slice(0, -1)}${forbidden}]*)"`;
    this.longest = 2 * this.#length.max;
  }

  #accepts(text: string): boolean {
    return !this.#forbidden?.test(text) && this.#acceptsAllowed(text);
  }

  #acceptsAllowed(text: string): boolean {
    // A character takes one or two units, which mostly settles the length without counting.
    const plainlyFits = text.length <= this.#length.max && text.length + 1 >= 2 * this.#length.min;
    if (!plainlyFits && !this.#length.contains(countCharacters(text))) return false;
    return this.#patterns.length === 0 || this.#patterns.every((pattern) => pattern.test(text));
  }

  #refuse(): never {
    const patterns = this.#patterns.map(
      ({ source }, index) => ` ${index === 0 ? "that matches" : "and"} \`${source}\``,
    );
    const text = this.#length.describe("text", "character");
    return refuse(text + patterns.join("") + CHARSETS[this.#charset][1]);
  }

  fromToken(text: string, json: Reader): string | undefined {
    return this.#acceptsAllowed(text) ? json.detach(text) : undefined;
  }

  read(json: Reader): string {
    return json.detach(this.check(json.string() ?? refuse("a JSON string")));
  }

  override decodeText(text: string): string {
    return this.#accepts(text) ? text : this.#refuse();
  }

  /** JavaScript leaves half of a character when it cuts an emoji. Two such ids would read alike. */
  override check(value: unknown): string {
    if (typeof value !== "string") this.#refuse();
    if (value.isWellFormed()) return this.decodeText(value);
    return this.#charset === "segment" ? refuse(WHOLE) : this.decodeText(value.toWellFormed());
  }

  write(value: unknown): string {
    const isSimple = typeof value === "string" && !NEEDS_CARE.test(value);
    return isSimple ? `"${this.decodeText(value)}"` : JSON.stringify(this.check(value));
  }

  toPart(value: unknown): string {
    if (typeof value !== "string") this.#refuse();
    return value.isWellFormed() ? this.decodeText(value) : refuse(WHOLE);
  }

  fromPart(text: string): string | undefined {
    return this.#accepts(text) && text.isWellFormed() ? text : undefined;
  }
}

function countCharacters(text: string): number {
  let count = text.length;
  for (let at = 0; at < text.length; at++) {
    if ((text.charCodeAt(at) & 0xfc00) === 0xdc00) count--;
  }
  return count;
}

/** The codec of an enum. */
export class Choice extends Scalar<string> implements Part {
  readonly token = `"(${UNESCAPED}*)"`;
  readonly longest: number;
  readonly values: readonly string[];
  readonly #byText: ReadonlyMap<unknown, string>;

  constructor(values: readonly string[]) {
    super();
    this.values = values;
    this.#byText = new Map(values.map((value) => [value, value]));
    this.longest = values.reduce((most, value) => Math.max(most, value.length), 0);
  }

  fromToken(text: unknown): string | undefined {
    // Comparing with a few values is faster than hashing a new string.
    const { values } = this;
    if (values.length > 4) return this.#byText.get(text);
    for (const value of values) if (value === text) return value;
    return undefined;
  }

  read(json: Reader): string {
    return this.check(json.string());
  }

  override decodeText(text: string): string {
    return this.check(text);
  }

  override check(value: unknown): string {
    return this.fromToken(value) ?? refuse(describeChoice(this.values));
  }

  write(value: unknown): string {
    return quote(this.check(value));
  }

  toPart(value: unknown): string {
    return this.check(value);
  }

  fromPart(text: string): string | undefined {
    return this.fromToken(text);
  }
}

function describeChoice(values: readonly string[]): string {
  const shown = values.slice(0, 12).map((value) => `\`${value}\``);
  const more = values.length - shown.length;
  return `one of ${shown.join(", ")}${more > 0 ? ` and ${more} more` : ""}`;
}
