import type { Codec } from "../codec/codec.js";
import { type Connected, perform, type Runner } from "../operations/op.js";
import { type All, readAll } from "../operations/pages.js";
import { type Absent, CollectionKey } from "./stored.js";

type Fields<V> = Iterable<readonly [string, V]>;

/** A hash that holds a map. `Miss` is `undefined` for a cache that is whole or missing. */
export class MapKey<V, Miss = never> extends CollectionKey<Map<string, V>, Fields<V>, Codec<V>> {
  /** Reads one field. A whole cache returns `null` if it lacks the field. */
  get(db: Runner, field: string): Promise<V | Absent<Miss>> {
    return perform(db, this, "get", [field]);
  }

  /** Validates and stores one field, and returns whether it is new. */
  set(db: Runner, field: string, value: V): Promise<boolean> {
    return perform(db, this, "set", [field, value]);
  }

  /** Stores all the fields or none, and returns how many are new. */
  setAll(db: Runner, fields: Fields<V>): Promise<number> {
    return perform(db, this, "setAll", [fields]);
  }

  /**
   * Adds to a field, which counts as 0 if it is missing, and returns the sum. It fails and changes
   * nothing if the sum would not fit the type.
   */
  increment(db: Runner, field: string, by: number | bigint): Promise<V> {
    return perform(db, this, "increment", [field, by]);
  }

  /** Like `set`, if the map is cached. Otherwise it returns `undefined`. */
  setIfPresent(db: Runner, field: string, value: V): Promise<boolean | undefined> {
    return perform(db, this, "setIfPresent", [field, value]);
  }

  /** Like `setAll`, if the map is cached. Otherwise it returns `undefined`. */
  setAllIfPresent(db: Runner, fields: Fields<V>): Promise<number | undefined> {
    return perform(db, this, "setAllIfPresent", [fields]);
  }

  /** Like `increment`, if the map is cached. Otherwise it returns `undefined`. */
  incrementIfPresent(db: Runner, field: string, by: number | bigint): Promise<V | undefined> {
    return perform(db, this, "incrementIfPresent", [field, by]);
  }

  /** Removes one field, and returns whether it was there. */
  remove(db: Runner, field: string): Promise<boolean> {
    return perform(db, this, "remove", [field]);
  }

  /** Removes the fields, and returns how many were there. */
  removeAll(db: Runner, fields: Iterable<string>): Promise<number> {
    return perform(db, this, "removeAll", [fields]);
  }

  /** How many fields there are. */
  len(db: Runner): Promise<number | Miss> {
    return perform(db, this, "len");
  }

  /** All names and values, in no order. */
  all(db: Connected): All<[string, V], Miss, Map<string, V>> {
    return readAll(db, this, "all");
  }
}
