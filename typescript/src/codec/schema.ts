import { about, Invalid, MapKey } from "../invalid.js";
import { isBytes } from "../object.js";
import { Codec, type Encoded, type Form, type ValueReader } from "./codec.js";
import { wellFormed } from "./json.js";
import type { Reader } from "./reader.js";
import type { Returned } from "./returned.js";

declare const BRAND: unique symbol;

/** Marks a value that has passed the checks of the type `Name`. */
export interface Brand<Name extends string> {
  readonly [BRAND]: Name;
}

/** The outcome of a check, as Standard Schema defines it. */
export type Checked<T> =
  | { readonly value: T; readonly issues?: undefined }
  | { readonly issues: readonly { message: string; path: readonly (string | number)[] }[] };

/**
 * A declared type. It is a Standard Schema, so libraries that take one of zod take it too. `Input`
 * is the type of the values that `parse` can accept.
 */
export interface Schema<T, Input = unknown> {
  /** Checks any value, and returns a clean copy. It throws `Invalid`. */
  parse(value: unknown): T;
  /** Like `parse`, but it returns `issues` and does not throw. Their paths show the keys of maps. */
  safeParse(value: unknown): Checked<T>;
  /** Reads and checks JSON. It throws `Invalid`. */
  fromJson(json: string | Uint8Array): T;
  /** Checks the value, and writes the JSON that Rust would. It throws `Invalid`. */
  toJson(value: T): string;
  readonly "~standard": {
    readonly version: 1;
    readonly vendor: "keyplan";
    readonly validate: (value: unknown) => Checked<T>;
    readonly types?: { readonly input: Input; readonly output: T };
  };
}

/** A declared enum. */
export interface EnumSchema<T> extends Schema<T, T> {
  /** Its values, in declared order. */
  readonly values: readonly T[];
}

/** Stands for a codec that is made on first use, so that types can refer to each other. */
class Deferred<T> extends Codec<T> {
  readonly #make: () => Codec<T>;
  #codec: Codec<T> | undefined;

  constructor(make: () => Codec<T>) {
    super();
    this.#make = make;
  }

  get codec(): Codec<T> {
    this.#codec ??= this.#make();
    return this.#codec;
  }

  override get form(): Form {
    return this.codec.form;
  }

  override get reader(): ValueReader<T> {
    return this.codec.reader;
  }

  read(json: Reader): T {
    return this.codec.read(json);
  }

  write(value: unknown, depth: number): string {
    return this.codec.write(value, depth);
  }

  override decode(bytes: Uint8Array): T {
    return this.codec.decode(bytes);
  }

  override encode(value: unknown): Encoded {
    return this.codec.encode(value);
  }

  override decodeReturned(returned: Returned): T {
    return this.codec.decodeReturned(returned);
  }
}

const CODECS = new WeakMap<object, Deferred<unknown>>();

/** Declares a type. The generator answers for `T` being what the codec reads. */
export function schema<T, Input = unknown>(
  name: string,
  make: () => Codec<unknown>,
): Schema<T, Input> {
  const deferred = new Deferred(make as () => Codec<T>);
  const named =
    <A, R>(run: (input: A) => R) =>
    (input: A): R => {
      try {
        return run(input);
      } catch (error) {
        throw about(error, name);
      }
    };
  const safeParse = (value: unknown): Checked<T> => {
    try {
      return { value: deferred.codec.check(value) };
    } catch (error) {
      if (!(error instanceof Invalid)) throw error;
      const path = error.steps.map((step) => (step instanceof MapKey ? step.reveal() : step));
      return { issues: [{ message: `expected ${error.expected}`, path }] };
    }
  };
  const declared: Schema<T, Input> = {
    parse: named((value) => deferred.codec.check(value)),
    safeParse,
    fromJson: named((json) => deferred.codec.decodeJson(isBytes(json) ? json : wellFormed(json))),
    toJson: named((value) => deferred.codec.write(value, 0)),
    "~standard": { version: 1, vendor: "keyplan", validate: safeParse },
  };
  CODECS.set(declared, deferred);
  return declared;
}

/** The codec of a declared type. `C` is what the generator knows it to be. */
export function of<C = Codec<unknown>>(declared: object): C {
  return CODECS.get(declared)?.codec as C;
}

/** Like `of`, for a type that may be the one that is being made, or may hold it. */
export function later(declared: object): Codec<unknown> {
  return CODECS.get(declared) as Codec<unknown>;
}
