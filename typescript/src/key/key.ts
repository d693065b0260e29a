import { hiding } from "../codec/sensitive.js";
import { shareAcrossCopies } from "../copies.js";
import type { Params } from "./pattern.js";
import type { Rate, Spec } from "./spec.js";

/** What every key and channel has. */
export interface Key<Name extends string = string, P = Params> {
  /** The entry's name in the registry. */
  readonly entry: Name;
  /** The key or channel, as Redis sees it. */
  readonly key: string;
  /** The parts that it was built from. */
  readonly params: Readonly<P>;
  toString(): string;
}

/** An object without properties. */
export type Empty = Record<string, never>;

/** The operations `Names` of the class `K`, and no others. */
export type Offers<K, Names extends string> = Pick<K, Names & keyof K>;

/** Stands for a method that cannot be called yet. The compiler's error shows the `Advice`. */
export interface Unavailable<Advice extends string> {
  readonly advice: Advice;
}

/** The writes `Names` of a key that has no TTL yet. */
export type NeedsTtl<Names extends string> = Readonly<
  Record<Names, Unavailable<"this write needs a TTL: call withTtl(ms) on the key first">>
>;

/** A key whose TTL the caller passes. `Ready` also has the writes that need one. */
export interface TakesTtl<Ready> {
  /** The same key, for writes that expire after `ms` milliseconds. */
  withTtl(ms: number): this & Ready;
}

/** A key whose TTL the caller passes, or leaves out. */
export interface TakesOptionalTtl<Ready> extends TakesTtl<Ready> {
  /** The same key, for writes that never expire. */
  withoutTtl(): this & Ready;
}

/** A limit whose rate the caller passes. `Ready` has `take`. */
export interface TakesRate<Ready> {
  readonly take: Unavailable<"this limit needs a rate: call withRate(rate) on the key first">;
  /** The same key, at most `count` in any `per` milliseconds. With `burst`, it is a token bucket. */
  withRate(rate: Rate): Key & Ready;
}

/** One of the classes of keys. The generator gives it a `spec` with the codec that it needs. */
export type KeyClass = new (spec: never, key: string, params: Params) => Key;

/** The base of each class of keys. A generated type shows only the operations of its own entry. */
export class BaseKey<C = unknown> implements Key {
  readonly entry: string;
  readonly key: string;
  readonly params: Params;
  readonly #spec: Spec<C>;
  #givenTtl: number | null | undefined;

  constructor(spec: Spec<C>, key: string, params: Params) {
    this.entry = spec.name;
    this.key = key;
    this.params = params;
    this.#spec = spec;
    if (spec.pattern.hiding) {
      Object.assign(this, hiding(["key"]));
      Object.assign(params, spec.pattern.hiding);
    }
  }

  get spec(): Spec<C> {
    return this.#spec;
  }

  /** What the caller passed: a TTL in milliseconds, `null` for none, or nothing. */
  get givenTtl(): number | null | undefined {
    return this.#givenTtl;
  }

  /** The operation checks the TTL, so that a bad one rejects its promise. */
  withTtl(ms: number): this {
    return this.#with(typeof ms === "number" ? ms : Number.NaN);
  }

  withoutTtl(): this {
    return this.#with(null);
  }

  #with(ttl: number | null): this {
    const copy = new (this.constructor as typeof BaseKey<C>)(this.#spec, this.key, this.params);
    copy.#givenTtl = ttl;
    return copy as this;
  }

  toString(): string {
    return this.key;
  }

  static {
    shareAcrossCopies(BaseKey, "Key");
  }
}
