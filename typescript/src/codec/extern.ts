// `extern` types, whose shape only the application knows.

import { Invalid, MapKey, type Step } from "../invalid.js";
import { Codec } from "./codec.js";
import { RAW_JSON } from "./json.js";
import type { Reader } from "./reader.js";

type Path = readonly PropertyKey[];

interface Outcome {
  readonly value?: unknown;
  readonly issues?:
    | readonly {
        readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
      }[]
    | undefined;
}

/** The part of a Standard Schema that keyplan uses. */
export interface StandardSchema {
  readonly "~standard": {
    readonly validate: (value: unknown) => Outcome | Promise<Outcome>;
    readonly types?: { readonly input: unknown; readonly output: unknown } | undefined;
  };
}

export type InputOf<S extends StandardSchema> = NonNullable<S["~standard"]["types"]>["input"];
export type OutputOf<S extends StandardSchema> = NonNullable<S["~standard"]["types"]>["output"];

/** The codec of an `extern` type that is any JSON. */
export class Extern extends Codec<unknown> {
  read(json: Reader): unknown {
    return RAW_JSON.read(json).value();
  }

  write(value: unknown, depth: number): string {
    return RAW_JSON.write(value, depth);
  }
}

/** The codec of an `extern` type that the application's Standard Schema checks. */
export class CheckedExtern extends Extern {
  readonly #name: string;
  readonly #schema: StandardSchema;

  constructor(name: string, schema: StandardSchema) {
    super();
    this.#name = name;
    this.#schema = schema;
  }

  override read(json: Reader): unknown {
    const stored = super.read(json);
    const outcome = this.#validate(stored);
    if (outcome.issues === undefined) return outcome.value;
    // A schema's messages may quote the value, so they are left out.
    const [path = []] = pathsOf(outcome);
    throw new Invalid(`a value that \`${this.#name}\` accepts`, this.#stepsTo(path, stored));
  }

  /** Writes what the schema makes of the value's JSON, once it is known to read back. */
  override write(value: unknown, depth: number): string {
    const given = super.write(value, depth);
    const cleaned = super.write(this.decodeJson(given), depth);
    if (cleaned !== given) this.decodeJson(cleaned);
    return cleaned;
  }

  #validate(value: unknown): Outcome {
    const outcome = this.#schema["~standard"].validate(value);
    if (!("then" in outcome)) return outcome;
    outcome.catch(() => {});
    throw new Invalid(`a value that \`${this.#name}\` can check without waiting or throwing`);
  }

  /** A name in a path may be a field's, or may be data, which an `Invalid` must not show. */
  #stepsTo(path: Path, stored: unknown): Step[] {
    let parent = stored;
    return path.map((key, index) => {
      const holder = Object(parent);
      parent = holder[key];
      if (Array.isArray(holder)) return Number(key);
      const isField = this.#isRequired(stored, holder, path.slice(0, index + 1));
      return isField ? String(key) : new MapKey(String(key));
    });
  }

  /** Whether the schema still names `path` when `holder`, a part of `stored`, lacks that property. */
  #isRequired(stored: unknown, holder: object, path: Path): boolean {
    const key = path.at(-1) as PropertyKey;
    const property = Object.getOwnPropertyDescriptor(holder, key);
    Reflect.deleteProperty(holder, key);
    const named = pathsOf(this.#validate(stored));
    if (property) Object.defineProperty(holder, key, property);
    return named.some((other) => path.every((step, index) => step === other[index]));
  }
}

function pathsOf({ issues = [] }: Outcome): Path[] {
  return issues.map(({ path = [] }) =>
    Array.from(path, (step) => (typeof step === "object" ? step.key : step)),
  );
}
