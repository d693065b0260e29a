import { Invalid, inside, MISSING, within } from "../invalid.js";
import { hasFields } from "../object.js";
import { areEqual, lossyUtf8, toBytes } from "./bytes.js";
import { Codec, type Encoded, type FieldCodec, type RecordCodec, refuse } from "./codec.js";
import { compileGuess, type GuessTag } from "./compile.js";
import { descend, NULL, OPEN_BRACE, type Reader } from "./reader.js";
import { type Fields, Struct, type Unknown } from "./record.js";
import { Choice, quote } from "./text.js";
import { UNKNOWN_FIELDS } from "./unknown.js";

/** Each variant's name and fields. */
export type Variants = readonly (readonly [name: string, fields: Fields])[];

/** The codec of a union with a tag field. Each variant is a record whose first field is the tag. */
export class Union<T> extends Codec<T> implements RecordCodec<T> {
  readonly names: readonly string[];
  readonly #tag: string;
  readonly #tagBytes: Uint8Array;
  readonly #choice: Choice;
  readonly #variants: ReadonlyMap<string, Struct<T>>;
  readonly #inOrder: readonly Struct<T>[];
  #guess: GuessTag | undefined;

  constructor(tag: string, variants: Variants, unknown: Unknown) {
    super();
    const record = (name: string, fields: Fields) =>
      new Struct<T>([[tag, new Choice([name])], ...fields], unknown);
    this.#tag = tag;
    this.#tagBytes = toBytes(tag);
    this.#choice = new Choice(variants.map(([name]) => name));
    this.#variants = new Map(variants.map(([name, fields]) => [name, record(name, fields)]));
    this.#inOrder = [...this.#variants.values()];
    this.names = [...new Set(this.#inOrder.flatMap((variant) => variant.names))];
  }

  #variant(name: unknown): Struct<T> {
    if (name === undefined) throw new Invalid(MISSING, [this.#tag]);
    try {
      return this.#variants.get(this.#choice.check(name)) as Struct<T>;
    } catch (error) {
      throw within(error, this.#tag);
    }
  }

  read(json: Reader): T {
    const { at, depth } = json;
    this.#guess ??= compileGuess(this.#tag, this.#choice.values);
    const guess = json.guessesTags ? this.#guess(json.bytes, at) : undefined;
    if (guess !== undefined) {
      try {
        // The variant checks the tag itself.
        return (this.#inOrder[guess] as Struct<T>).read(json);
      } catch {
        json.at = at;
        json.depth = depth;
        json.guessesTags = false;
      }
    }
    return this.#variant(this.#findTag(json)).read(json);
  }

  /** Looks ahead, which spares buffering the fields before the tag. */
  #findTag(json: Reader): unknown {
    const { at, depth } = json;
    for (let more = json.enterObject(); more; more = json.nextField()) {
      if (json.name() === this.#tag) {
        const name = json.string() ?? null;
        json.at = at;
        json.depth = depth;
        return name;
      }
      json.skip(true);
    }
    return undefined;
  }

  #variantOf(value: unknown): Struct<T> {
    return this.#variant(hasFields(value) ? value[this.#tag] : refuse("an object"));
  }

  write(value: unknown, depth: number): string {
    return this.#variantOf(value).write(value, depth);
  }

  decodeFlat(pairs: readonly Uint8Array[]): T {
    const at = pairs.findIndex(
      (bytes, index) => index % 2 === 0 && areEqual(bytes, this.#tagBytes),
    );
    const name = at < 0 ? undefined : lossyUtf8(pairs[at + 1] as Uint8Array);
    return this.#variant(name).decodeFlat(pairs);
  }

  encodeFlat(value: unknown): Encoded[] {
    return this.#variantOf(value).encodeFlat(value);
  }

  field(name: string): FieldCodec {
    const isShared = this.#inOrder.every(({ names }) => names.includes(name));
    if (!isShared || name === this.#tag) refuse("a field that all variants share");
    return this.#variant(this.#choice.values[0]).field(name);
  }
}

/** The codec of a union with `tagging: external`: `{"Paid":{…}}`, or `"Refunded"` without fields. */
export class ExternalUnion<T> extends Codec<T> {
  readonly #choice: Choice;
  readonly #variants: ReadonlyMap<string, Struct>;

  constructor(variants: Variants, unknown: Unknown) {
    super();
    this.#choice = new Choice(variants.map(([name]) => name));
    this.#variants = new Map(variants.map(([name, fields]) => [name, new Struct(fields, unknown)]));
  }

  #inVariant<R>(name: string, run: (variant: Struct) => R): R {
    return inside(name, () => run(this.#variants.get(name) as Struct));
  }

  /** Reads a variant's fields from `json`, or from nothing. */
  #readVariant(name: string, json?: Reader): T {
    return this.#inVariant(name, (variant) => {
      const fields = json ? variant.read(json) : variant.decodeJson("{}");
      return (
        variant.names.length > 0 || UNKNOWN_FIELDS in fields ? { [name]: fields } : name
      ) as T;
    });
  }

  read(json: Reader): T {
    if (json.peek() !== OPEN_BRACE) return this.#readVariant(this.#choice.read(json));
    const name = this.#choice.check(json.enterObject() && json.name());
    const value = this.#readVariant(name, json.take(NULL) ? undefined : json);
    return json.nextField() ? refuse(ONE_FIELD) : value;
  }

  write(value: unknown, depth: number): string {
    const entries = hasFields(value) ? Object.entries(value) : [[value, {}]];
    const [given, fields] = entries.length === 1 ? (entries[0] as unknown[]) : refuse(ONE_FIELD);
    const name = this.#choice.check(given);
    return this.#inVariant(name, (variant) => {
      if (variant.names.length === 0 && variant.write(fields, 0) === "{}") return quote(name);
      return `{${quote(name)}:${variant.write(fields, descend(depth))}}`;
    });
  }
}

const ONE_FIELD = "an object with one field, which names the variant";
