import { Invalid, inside, MAP_VALUE, MapKey, REPEATED, within } from "../invalid.js";
import { entriesOf, jsonMap } from "../object.js";
import { utf8 } from "./bytes.js";
import {
  Codec,
  type Encoded,
  type FlatCodec,
  type Form,
  refuse,
  type ValueReader,
} from "./codec.js";
import { compileItem } from "./compile.js";
import { Length, type Lengths } from "./length.js";
import { descend, type Reader } from "./reader.js";
import { isArray, type Returned, stringOf } from "./returned.js";
import { quote } from "./text.js";

/** After so many items their text is joined. `+` keeps every piece, which slows the collector. */
const CHUNK = 64;

/** The codec of `list<T>`. */
export class List<T> extends Codec<T[]> {
  readonly #item: Codec<T>;
  readonly #length: Length;
  #reader: ValueReader<T> | undefined;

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
    this.#reader ??= compileItem(this.#item);
    for (let more = json.enterArray(); more; more = json.nextItem()) {
      if (items.length === this.#length.max) this.#length.check(items.length + 1, "a list", "item");
      try {
        items.push(this.#reader.read(json));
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
    const deeper = descend(depth);
    let joined = "[";
    let pieces = "";
    let index = 0;
    try {
      for (; index < items.length; index++) {
        if (index > 0) pieces += ",";
        const item = this.#item.write(items[index], deeper);
        if (index % CHUNK < CHUNK - 1) {
          pieces += item;
        } else {
          joined += [pieces, item].join("");
          pieces = "";
        }
      }
    } catch (error) {
      throw within(error, index);
    }
    return `${joined}${pieces}]`;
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
    return Array.from(items, (item, index) => inside(index, () => convert(item)));
  }
}

/** The codec of `map<T>`. An object would put `"9"` before `"10"`, and mistake `__proto__`. */
export class TextMap<T> extends Codec<Map<string, T>> implements FlatCodec<Map<string, T>> {
  readonly #item: Codec<T>;
  readonly #length: Length;
  #reader: ValueReader<T> | undefined;

  constructor(item: Codec<T>, lengths: Lengths) {
    super();
    this.#item = item;
    this.#length = new Length(lengths);
  }

  override get form(): Form {
    return "collection";
  }

  read(json: Reader): Map<string, T> {
    const map = jsonMap<T>();
    this.#reader ??= compileItem(this.#item);
    let count = 0;
    for (let more = json.enterObject(); more && count <= this.#length.max; count++) {
      const name = json.name();
      try {
        map.set(name, this.#reader.read(json));
      } catch (error) {
        throw within(error, new MapKey(name));
      }
      more = json.nextField();
    }
    this.#checkCount(count, map.size);
    return map;
  }

  decodeFlat(pairs: readonly Uint8Array[]): Map<string, T> {
    const map = jsonMap<T>();
    inside(MAP_VALUE, () => {
      for (let at = 0; at < pairs.length; at += 2) {
        map.set(utf8(pairs[at] as Uint8Array), this.#item.decode(pairs[at + 1] as Uint8Array));
      }
    });
    this.#checkCount(pairs.length / 2, map.size);
    return map;
  }

  write(value: unknown, depth: number): string {
    const entries = this.#sorted(value);
    const deeper = descend(depth);
    const fields = entries.map(([name, item]) => {
      try {
        return `${quote(name)}:${this.#item.write(item, deeper)}`;
      } catch (error) {
        throw within(error, new MapKey(name));
      }
    });
    return `{${fields.join(",")}}`;
  }

  encodeFlat(value: unknown): Encoded[] {
    const entries = this.#sorted(value);
    return inside(MAP_VALUE, () =>
      entries.flatMap(([name, item]) => [name, this.#item.encode(item)]),
    );
  }

  #checkCount(count: number, distinct: number): void {
    if (distinct < count) throw new Invalid(REPEATED, [MAP_VALUE]);
    this.#length.check(count, "a map", "item");
  }

  #sorted(value: unknown): [string, unknown][] {
    const entries = entriesOf(value) ?? refuse("a `Map` whose keys are text");
    for (const entry of entries) entry[0] = entry[0].toWellFormed();
    entries.sort((a, b) => byCodePoint(a[0], b[0]));
    const distinct = entries.filter((entry, index) => entry[0] !== entries[index + 1]?.[0]);
    this.#checkCount(entries.length, distinct.length);
    return entries;
  }

  override decodeReturned(returned: Returned): Map<string, T> {
    if (!isArray(returned)) return this.decode(stringOf(returned, "an array or JSON"));
    if (returned.length % 2 !== 0) refuse("an array of names and values in turn");
    const map = jsonMap<T>();
    inside(MAP_VALUE, () => {
      for (let at = 0; at < returned.length; at += 2) {
        const [name = null, value = null] = returned.slice(at, at + 2);
        map.set(utf8(stringOf(name, "a string")), this.#item.decodeReturned(value));
      }
    });
    this.#checkCount(returned.length / 2, map.size);
    return map;
  }
}

/** The order of UTF-8 bytes. JavaScript's own puts an emoji before U+E000. */
function byCodePoint(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}
