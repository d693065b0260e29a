import { Invalid } from "../invalid.js";

/** How deep arrays and objects may nest. */
const MAX_DEPTH = 128;
/** The largest document that a part of it may keep alive. */
const MAX_RETAINED = 256;

/** The characters that stand for themselves in a JSON string, as a class of a regular expression. */
export const UNESCAPED = String.raw`[^"\\\0-\x1f]`;
/** A JSON number, as a regular expression. */
export const NUMBER = String.raw`-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?`;

const UNESCAPED_RUN = new RegExp(`${UNESCAPED}*`, "y");
const NEXT_NUMBER = new RegExp(NUMBER, "y");
const NAME_EXPECTED = "a quoted name and `:` in a JSON object";

const QUOTE = 0x22;
export const OPEN_BRACE = 0x7b;
export const CLOSE_BRACE = 0x7d;
export const OPEN_BRACKET = 0x5b;
const CLOSE_BRACKET = 0x5d;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const COLON = 0x3a;
const END = -1;

/** Gives the depth inside one more array or object. */
export function descend(depth: number): number {
  if (depth >= MAX_DEPTH) throw new Invalid("JSON that nests at most 128 deep");
  return depth + 1;
}

/** Whether all of `text` is a JSON number. */
export function isNumber(text: string): boolean {
  NEXT_NUMBER.lastIndex = 0;
  return NEXT_NUMBER.test(text) && NEXT_NUMBER.lastIndex === text.length;
}

/**
 * A cursor over a JSON document. Unlike `JSON.parse`, it keeps every digit and sees repeated names.
 * After an error its position means nothing.
 */
export class Reader {
  readonly text: string;
  at: number;
  depth = 0;
  /** The greatest depth that `skip` has met. */
  deepest = 0;

  constructor(text: string) {
    this.text = text;
    // .NET may begin with a byte order mark.
    this.at = text.charCodeAt(0) === 0xfeff ? 1 : 0;
  }

  finish(): void {
    if (this.peek() !== END) throw new Invalid("nothing after the JSON value");
  }

  /** The next character that is not white space. */
  peek(): number {
    const text = this.text;
    for (; this.at < text.length; this.at++) {
      const code = text.charCodeAt(this.at);
      if (code > 32 || (code !== 32 && code !== 10 && code !== 13 && code !== 9)) return code;
    }
    return END;
  }

  /** Takes `word` if it is next. */
  take(word: string): boolean {
    if (this.peek() !== word.charCodeAt(0) || !this.text.startsWith(word, this.at)) return false;
    this.at += word.length;
    return true;
  }

  #takeCode(code: number): boolean {
    if (this.peek() !== code) return false;
    this.at++;
    return true;
  }

  /** Takes a number, and gives its text. */
  number(): string | undefined {
    this.peek();
    const start = this.at;
    NEXT_NUMBER.lastIndex = start;
    if (!NEXT_NUMBER.test(this.text)) return undefined;
    this.at = NEXT_NUMBER.lastIndex;
    return this.text.slice(start, this.at);
  }

  /** Takes a string. An escape can leave half of a surrogate pair in it. */
  string(): string | undefined {
    if (this.peek() !== QUOTE) return undefined;
    const { text, at } = this;
    UNESCAPED_RUN.lastIndex = at + 1;
    UNESCAPED_RUN.test(text);
    let end = UNESCAPED_RUN.lastIndex;
    if (text.charCodeAt(end) === QUOTE) {
      this.at = end + 1;
      return text.slice(at + 1, end);
    }
    while (end < text.length && text.charCodeAt(end) !== QUOTE) {
      end += text.charCodeAt(end) === BACKSLASH ? 2 : 1;
    }
    try {
      const unescaped: string = JSON.parse(text.slice(at, end + 1));
      this.at = end + 1;
      return unescaped;
    } catch {
      return undefined;
    }
  }

  /**
   * Makes a part of the document fit to keep. V8 holds a substring of 13 characters or more as a
   * view of its source, so one id in a long-lived map would keep a whole reply alive.
   */
  detach(part: string): string {
    return part.length < 13 || this.text.length <= MAX_RETAINED ? part : ` ${part}`.slice(1);
  }

  /** Enters an array, and says whether it has an item. Redis's cjson writes an empty one as `{}`. */
  enterArray(): boolean {
    return this.#enter(OPEN_BRACKET, OPEN_BRACE, "a JSON array");
  }

  /** Moves past an item, and says whether another follows. */
  nextItem(): boolean {
    return this.#next(CLOSE_BRACKET, "`,` or `]` in a JSON array");
  }

  /** Enters an object, and says whether it has a field. PHP writes an empty one as `[]`. */
  enterObject(): boolean {
    return this.#enter(OPEN_BRACE, OPEN_BRACKET, "a JSON object");
  }

  /** Moves past a field's value, and says whether another field follows. */
  nextField(): boolean {
    return this.#next(CLOSE_BRACE, "`,` or `}` in a JSON object");
  }

  /** Takes a field's name and its colon. */
  name(): string {
    const name = this.string();
    if (name === undefined || !this.#takeCode(COLON)) throw new Invalid(NAME_EXPECTED);
    return name.toWellFormed();
  }

  /** Each closing bracket is two code points after its opening one. */
  #enter(open: number, emptyOpen: number, expected: string): boolean {
    const first = this.peek();
    if (first !== open && this.take("null")) throw new Invalid(`${expected}, but it is \`null\``);
    this.at++;
    const isEmpty = this.#takeCode(first + 2);
    if (first !== open && !(first === emptyOpen && isEmpty)) throw new Invalid(expected);
    const inside = descend(this.depth);
    if (!isEmpty) this.depth = inside;
    return !isEmpty;
  }

  #next(close: number, expected: string): boolean {
    const code = this.peek();
    this.at++;
    if (code === COMMA) return true;
    if (code !== close) throw new Invalid(expected);
    this.depth--;
    return false;
  }

  /** Takes any value, and gives its text. `deepest` is then the greatest depth in it. */
  raw(allowsNaN: boolean): string {
    this.peek();
    const start = this.at;
    this.deepest = this.depth;
    this.skip(allowsNaN);
    return this.detach(this.text.slice(start, this.at));
  }

  /** Passes over any value. Python writes `NaN` and `Infinity`, which are not JSON. */
  skip(allowsNaN: boolean): void {
    const first = this.peek();
    if (first === OPEN_BRACKET || first === OPEN_BRACE) {
      this.#skipNested(first, allowsNaN);
    } else if (!this.#skipScalar()) {
      if (!["NaN", "Infinity", "-Infinity"].some((word) => this.take(word))) {
        throw new Invalid("a JSON value");
      }
      if (!allowsNaN) throw new Invalid("a JSON value, which cannot be `NaN` or `Infinity`");
    }
  }

  #skipScalar(): boolean {
    if ((this.string() ?? this.number()) !== undefined) return true;
    return this.take("true") || this.take("false") || this.take("null");
  }

  #skipNested(open: number, allowsNaN: boolean): void {
    this.deepest = Math.max(this.deepest, this.depth + 1);
    if (open === OPEN_BRACKET) {
      for (let more = this.enterArray(); more; more = this.nextItem()) this.skip(allowsNaN);
      return;
    }
    for (let more = this.enterObject(); more; more = this.nextField()) {
      this.name();
      this.skip(allowsNaN);
    }
  }
}
