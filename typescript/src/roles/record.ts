import type { RecordCodec } from "../codec/codec.js";
import { perform, type Runner } from "../operations/op.js";
import { LoadableKey } from "./stored.js";

/** A hash that holds a record or a union. `Field` names what can be read and written by itself. */
export class RecordKey<V, Field extends keyof V = keyof V> extends LoadableKey<
  V,
  V,
  RecordCodec<V>
> {
  /** Reads the record. An invalid one is a logged miss for a cache, and an error for a `kv`. */
  get(db: Runner): Promise<V | undefined> {
    return perform(db, this, "get");
  }

  /**
   * Validates and stores the record. Fields that are absent, or that belong to another variant, are
   * removed. Fields that the registry does not declare stay.
   */
  set(db: Runner, value: V): Promise<void> {
    return perform(db, this, "set", [value]);
  }

  /** Reads one field. It returns `undefined` if the record is missing. */
  getField<F extends Field & string>(db: Runner, field: F): Promise<V[F] | undefined> {
    return perform(db, this, "getField", [field]);
  }

  /** Validates and stores one field of an existing record, and returns whether there was one. */
  setField<F extends Field & string>(db: Runner, field: F, value: V[F]): Promise<boolean> {
    return perform(db, this, "setField", [field, value]);
  }
}
