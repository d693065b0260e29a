import { Invalid, MAP_VALUE, REPEATED, within } from "../invalid.js";
import { Codec, type Encoded, type FlatCodec, type Form, refuse, utf8 } from "./codec.js";
import { entriesOf } from "./json.js";
import { Length, type Lengths } from "./length.js";
import { descend, type Reader } from "./reader.js";
import { isArray, type Returned, stringOf } from "./returned.js";
import { quote } from "./text.js";

/** The codec of `list<T>`. */
export class List<T> extends Codec<T[]> {
  readonly #item: Codec<T>;
  readonly #length: Length;

  constructor(item: Codec<T>, lengths: Lengths) {
    super();
    this.#item = item;
    this.#length = new Length(lengths);
  }

  override get form(): Form {
    return "collection";
  }

  read(json: Reader): T[] {
    const items: T[] = [];
    const { reader } = this.#item;
    for (let more = json.enterArray(); more; more = json.nextItem()) {
      if (items.length === this.#length.max) this.#length.check(items.length + 1, "a list", "item");
      try {
        items.push(reader.read(json));
      } catch (error) {
        throw within(error, items.length);
      }
    }
    this.#length.check(items.length, "a list", "item");
    return items;
  }

  write(items: unknown, depth: number): string {
    if (!Array.isArray(items)) refuse("an array");
    this.#length.check(items.length, "a list", "item");
    const inside = descend(depth);
    let text = "[";
    let index = 0;
    try {
      for (; index < items.length; index++) {
        if (index > 0) text += ",";
        text += this.#item.write(items[index], inside);
      }
    } catch (error) {
      throw within(error, index);
    }
    return `${text}]`;
  }

  /** Writes each item as a whole Redis string. */
  encodeEach(items: unknown): Encoded[] {
    if (!Array.isArray(items)) refuse("an array");
    return this.#each(items, (item) => this.#item.encode(item));
  }

  override decodeReturned(returned: Returned): T[] {
    if (!isArray(returned)) return this.decode(stringOf(returned, "an array or JSON"));
    return this.#each(returned, (item) => this.#item.decodeReturned(item));
  }

  #each<I, R>(items: readonly I[], convert: (item: I) => R): R[] {
    this.#length.check(items.length, "a list", "item");
    return Array.from(items, (item, index) => {
      try {
        return convert(item);
      } catch (error) {
        throw within(error, index);
      }
    });
  }
}

/** The codec of `map<T>`. An object would put `"9"` before `"10"`, and mistake `__proto__`. */
export class TextMap<T> extends Codec<Map<string, T>> implements FlatCodec<Map<string, T>> {
  readonly names = [];
  readonly #item: Codec<T>;
  readonly #length: Length;

  constructor(item: Codec<T>, lengths: Lengths) {
    super();
    this.#item = item;
    this.#length = new Length(lengths);
  }

  override get form(): Form {
    return "collection";
  }

  read(json: Reader): Map<string, T> {
    const map = new Map<string, T>();
    let count = 0;
    for (let more = json.enterObject(); more && count <= this.#length.max; count++) {
      const name = json.name();
      try {
        map.set(name, this.#item.read(json));
      } catch (error) {
        throw within(error, MAP_VALUE);
      }
      more = json.nextField();
    }
    this.#checkCount(count, map.size);
    return map;
  }

  decodeFlat(pairs: readonly Uint8Array[]): Map<string, T> {
    const map = new Map<string, T>();
    inMap(() => {
      for (let at = 0; at < pairs.length; at += 2) {
        map.set(utf8(pairs[at] as Uint8Array), this.#item.decode(pairs[at + 1] as Uint8Array));
      }
    });
    this.#checkCount(pairs.length / 2, map.size);
    return map;
  }

  write(value: unknown, depth: number): string {
    const entries = this.#sorted(value);
    const inside = descend(depth);
    const field = ([name, item]: [string, unknown]) =>
      `${quote(name)}:${this.#item.write(item, inside)}`;
    return `{${inMap(() => entries.map(field))}}`;
  }

  encodeFlat(value: unknown): Encoded[] {
    const entries = this.#sorted(value);
    return inMap(() => entries.flatMap(([name, item]) => [name, this.#item.encode(item)]));
  }

  #checkCount(count: number, distinct: number): void {
    if (distinct < count) throw new Invalid(REPEATED, [MAP_VALUE]);
    this.#length.check(count, "a map", "item");
  }

  #sorted(value: unknown): [string, unknown][] {
    const entries = entriesOf(value) ?? refuse("a `Map` whose keys are text");
    for (const entry of entries) entry[0] = entry[0].toWellFormed();
    entries.sort(([a], [b]) => byCodePoint(a, b));
    const distinct = entries.filter(([name], index) => name !== entries[index + 1]?.[0]);
    this.#checkCount(entries.length, distinct.length);
    return entries;
  }

  override decodeReturned(returned: Returned): Map<string, T> {
    if (!isArray(returned)) return this.decode(stringOf(returned, "an array or JSON"));
    if (returned.length % 2 !== 0) refuse("an array of names and values in turn");
    const map = new Map<string, T>();
    inMap(() => {
      for (let at = 0; at < returned.length; at += 2) {
        const [name = null, value = null] = returned.slice(at, at + 2);
        map.set(utf8(stringOf(name, "a string")), this.#item.decodeReturned(value));
      }
    });
    this.#checkCount(returned.length / 2, map.size);
    return map;
  }
}

function inMap<T>(run: () => T): T {
  try {
    return run();
  } catch (error) {
    throw within(error, MAP_VALUE);
  }
}

/** The order of UTF-8 bytes. JavaScript's own puts an emoji before U+E000. */
function byCodePoint(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}
