import type { Codec } from "../codec/codec.js";
import { type Connected, perform, type Runner } from "../operations/op.js";
import { type Change, update } from "../operations/update.js";
import { LoadableKey } from "./stored.js";

/**
 * A Redis string. `Missing` is what a read of a missing key returns, and `NoSum` what `increment`
 * returns for one. Each is `never` where a missing key counts as a value.
 */
export class StringKey<V, Missing = undefined, NoSum = Missing> extends LoadableKey<
  V,
  V,
  Codec<V>
> {
  /** Reads the value. An invalid one is a logged miss for a cache, and an error for a `kv`. */
  get(db: Runner): Promise<V | Missing> {
    return perform(db, this, "get");
  }

  /** Validates the value, and stores it with its TTL. */
  set(db: Runner, value: V): Promise<void> {
    return perform(db, this, "set", [value]);
  }

  /**
   * Stores what `change` makes of the value, and returns that. If another write comes in between,
   * `change` is called again, up to 50 times in all. Fields that the registry does not declare stay.
   */
  update(db: Connected, change: Change<V | Missing, V>): Promise<V> {
    return update(db, this, change);
  }

  /** Stores the value only if the key exists, and returns whether it did. */
  setIfPresent(db: Runner, value: V): Promise<boolean> {
    return perform(db, this, "setIfPresent", [value]);
  }

  /** Stores the value only if the key is missing, and returns whether it did. */
  setIfAbsent(db: Runner, value: V): Promise<boolean> {
    return perform(db, this, "setIfAbsent", [value]);
  }

  /** Reads the value and deletes the key. If the value is invalid, the error keeps its bytes. */
  take(db: Runner): Promise<V | undefined> {
    return perform(db, this, "take");
  }

  /** Deletes the key if it holds `value`, and returns whether it did. */
  deleteIfEqual(db: Runner, value: V): Promise<boolean> {
    return perform(db, this, "deleteIfEqual", [value]);
  }

  /** Restarts the TTL if the key holds `value`, and returns whether it did. */
  extendIfEqual(db: Runner, value: V): Promise<boolean> {
    return perform(db, this, "extendIfEqual", [value]);
  }

  /**
   * Adds to the integer, and returns the sum. A missing cache stays missing, and a missing `kv` counts
   * as its default or as 0. It fails and changes nothing if the sum would not fit the type.
   */
  increment(db: Runner, by: number | bigint): Promise<V | NoSum> {
    return perform(db, this, "increment", [by]);
  }
}
