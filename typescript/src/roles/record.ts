import type { RecordCodec } from "../codec/codec.js";
import { type Connected, perform, type Runner } from "../operations/op.js";
import { type Change, update } from "../operations/update.js";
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

  /**
   * Stores what `change` makes of the value, and returns that. If another write comes in between,
   * `change` is called again, up to 50 times in all. Fields that the registry does not declare stay.
   */
  update(db: Connected, change: Change<V | undefined, V>): Promise<V> {
    return update(db, this, change);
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
