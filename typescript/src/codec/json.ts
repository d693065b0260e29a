import { shareAcrossCopies } from "../copies.js";
import { entriesOf, isMap } from "../object.js";
import { toBytes } from "./bytes.js";
import { Codec, refuse } from "./codec.js";
import { descend, OPEN_BRACE, OPEN_BRACKET, Reader } from "./reader.js";
import { INSPECT } from "./sensitive.js";
import { UNKNOWN_FIELDS } from "./unknown.js";

/**
 * A spread or a clone of a `Json` is a plain object, and this property tells it from data. Its value
 * is a `bigint`, which no JSON can forge, and which keeps `JSON.stringify` from misspelling the copy.
 */
const MARK = "keyplan.json";

let readJson: (json: Reader) => Json;
let embedJson: (json: Json, depth: number) => string;

/** Any JSON value, kept as it was written, so that `1.10` stays `1.10`. */
export class Json {
  /** The JSON text. */
  readonly text: string;
  /** @internal */
  readonly [MARK] = 1n;
  readonly #depth: number;

  private constructor(text: string, depth: number) {
    this.text = text;
    this.#depth = depth;
  }

  /** Checks JSON text. It throws `Invalid`. */
  static parse(text: string): Json {
    return RAW_JSON.decodeJson(wellFormed(text));
  }

  /** The JSON of a value, in which a `bigint` is an integer. It throws `Invalid`. */
  static from(value: unknown): Json {
    return RAW_JSON.decodeJson(stringify(value, 0));
  }

  /** The value that it stands for. An integer that a `number` would round is a `bigint`. */
  value(): unknown {
    return /\d{16}/.test(this.text)
      ? readExactly(new Reader(toBytes(this.text)))
      : JSON.parse(this.text);
  }

  /** `JSON.stringify` then throws for an integer that it would round, as it does for any `bigint`. */
  toJSON(): unknown {
    return this.value();
  }

  toString(): string {
    return this.text;
  }

  /** @internal */
  [INSPECT](): string {
    return `Json ${this.text}`;
  }

  static {
    shareAcrossCopies(Json, "Json");
    readJson = (json) => new Json(json.raw(false), json.deepest - json.depth);
    embedJson = (json, depth) => {
      const checked = #depth in json ? json : Json.parse((json as Json).text);
      descend(depth + checked.#depth - 1);
      return checked.text;
    };
  }
}

/** Whether `value` is a `Json`, or a copy of one. */
function isJson(value: unknown): value is Json {
  return (value as Partial<Json> | null | undefined)?.[MARK] === 1n;
}

/** Refuses a document that Redis could not have held. */
export function wellFormed(text: unknown): string {
  return typeof text === "string" && text.isWellFormed() ? text : refuse("UTF-8 text");
}

function readExactly(json: Reader): unknown {
  const first = json.peek();
  if (first === OPEN_BRACKET) {
    const items = [];
    for (let more = json.enterArray(); more; more = json.nextItem()) items.push(readExactly(json));
    return items;
  }
  if (first === OPEN_BRACE) {
    const fields = [];
    for (let more = json.enterObject(); more; more = json.nextField()) {
      fields.push([json.name(), readExactly(json)]);
    }
    return Object.fromEntries(fields);
  }
  const text = json.raw(false);
  const value = JSON.parse(text);
  return /^-?\d{16,}$/.test(text) && !Number.isSafeInteger(value) ? BigInt(text) : value;
}

/** Like `JSON.stringify`, but it refuses what that would lose, such as NaN or a `Set`. */
function stringify(value: unknown, depth: number): string {
  if (isJson(value)) return embedJson(value, depth);
  if (typeof value === "bigint") return String(value);
  const isScalar = value === null || typeof value === "string" || typeof value === "boolean";
  if (isScalar || Number.isFinite(value)) return JSON.stringify(value);
  const inside = descend(depth);
  if (Array.isArray(value)) return `[${Array.from(value, (item) => stringify(item, inside))}]`;
  const { toJSON } = Object(value);
  if (typeof toJSON === "function" && !isMap(value)) return stringify(toJSON.call(value), inside);
  const fields = entriesOf(value) ?? refuse("a JSON value");
  const present = fields.filter(([name, field]) => field !== undefined && name !== UNKNOWN_FIELDS);
  return `{${present.map(([name, field]) => `${JSON.stringify(name)}:${stringify(field, inside)}`)}}`;
}

class RawJson extends Codec<Json> {
  read(json: Reader): Json {
    return readJson(json);
  }

  write(value: unknown, depth: number): string {
    return stringify(value, depth);
  }
}

/** The codec of `json`. */
export const RAW_JSON: Codec<Json> = new RawJson();
