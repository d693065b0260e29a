import type { Part } from "../key/pattern.js";
import { refuse, Scalar } from "./codec.js";
import { Length, type Lengths } from "./length.js";
import { byteSet, type Reader } from "./reader.js";
import type { Regex } from "./regex.js";
import { type Returned, stringOf } from "./returned.js";
import * as shortcuts from "./shortcuts.js";

const WHOLE = "whole characters, but it has half of a surrogate pair";

/** The characters that a text may not hold, with the bytes that it may, and the rule in words. */
interface Charset {
  readonly forbidden: RegExp | undefined;
  readonly bytes: Uint8Array;
  readonly words: string;
}

function charset(forbidden: RegExp | undefined, words: string): Charset {
  return { forbidden, bytes: byteSet((character) => !forbidden?.test(character)), words };
}

const CHARSETS = {
  any: charset(undefined, ""),
  noBraces: charset(/[{}]/, ", without `{` or `}`"),
  segment: charset(/[\0- :{}\x7f]/, ", without `:`, `{`, `}`, spaces or control characters"),
};

/** Anything but the characters that stand for themselves in JSON and are whole. */
const NEEDS_CARE = /[^ !#-[\]-\ud7ff\ue000-\uffff]/;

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
  readonly longest: number;
  readonly forbidden: RegExp | undefined;
  readonly #charset: Charset;
  readonly #length: Length;
  readonly #patterns: readonly Regex[];

  constructor(rule: TextRule) {
    super();
    this.#charset = CHARSETS[rule.charset ?? "any"];
    this.#length = new Length(rule);
    this.#patterns = rule.patterns ?? [];
    this.forbidden = this.#charset.forbidden;
    this.longest = 2 * this.#length.max;
  }

  #accepts(text: string): boolean {
    if (this.forbidden?.test(text)) return false;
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
    return refuse(text + patterns.join("") + this.#charset.words);
  }

  override get shortcut(): shortcuts.Shortcut {
    return shortcuts.text(this.#charset.bytes, this.#length, this.#patterns);
  }

  read(json: Reader): string {
    return this.check(json.string() ?? refuse("a JSON string"));
  }

  override decodeText(text: string): string {
    return this.#accepts(text) ? text : this.#refuse();
  }

  /** JavaScript leaves half of a character when it cuts an emoji. Two such ids would read alike. */
  override check(value: unknown): string {
    if (typeof value !== "string") this.#refuse();
    if (value.isWellFormed()) return this.decodeText(value);
    return this.#charset === CHARSETS.segment
      ? refuse(WHOLE)
      : this.decodeText(value.toWellFormed());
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

  override decodeReturned(returned: Returned): string {
    return this.decode(stringOf(returned, "a string"));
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
  readonly longest: number;
  readonly values: readonly string[];
  readonly #quoted: ReadonlyMap<unknown, string>;
  readonly #byText: ReadonlyMap<unknown, string>;

  constructor(values: readonly string[]) {
    super();
    this.values = values;
    this.#quoted = new Map(values.map((value) => [value, quote(value)]));
    this.#byText = new Map(values.map((value) => [value, value]));
    this.longest = values.reduce((most, value) => Math.max(most, value.length), 0);
  }

  fromPart(text: unknown): string | undefined {
    return this.#byText.get(text);
  }

  override get shortcut(): shortcuts.Shortcut | undefined {
    return shortcuts.oneOf(this.values.map((value) => [quote(value), value]));
  }

  read(json: Reader): string {
    return this.check(json.string());
  }

  override decodeText(text: string): string {
    return this.check(text);
  }

  override check(value: unknown): string {
    return this.fromPart(value) ?? refuse(describeChoice(this.values));
  }

  write(value: unknown): string {
    return this.#quoted.get(value) ?? this.check(value);
  }

  toPart(value: unknown): string {
    return this.check(value);
  }
}

function describeChoice(values: readonly string[]): string {
  const shown = values.slice(0, 12).map((value) => `\`${value}\``);
  const more = values.length - shown.length;
  return `one of ${shown.join(", ")}${more > 0 ? ` and ${more} more` : ""}`;
}
