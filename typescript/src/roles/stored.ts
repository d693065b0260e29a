import { Invalid } from "../invalid.js";
import { BaseKey } from "../key/key.js";
import { getOrLoad, type Loaded } from "../operations/load.js";
import { type Connected, perform, type Runner } from "../operations/op.js";

/** What a read of one item returns without it. A whole cache keeps `undefined` for a miss. */
export type Absent<Miss> = [Miss] extends [never] ? undefined : null | undefined;

type Loader<T> = () => T | PromiseLike<T>;

/** The operations that do not depend on what a key holds. */
export abstract class StoredKey<C> extends BaseKey<C> {
  /**
   * Deletes the key, whatever it holds, and returns whether it existed. For a cache, no load that
   * began earlier stores its result.
   */
  delete(db: Runner): Promise<boolean> {
    return perform(db, this, "delete");
  }

  /** Whether the key exists. Its value is not read, so it is not validated. */
  exists(db: Runner): Promise<boolean> {
    return perform(db, this, "exists");
  }

  /** How many milliseconds the key has left. `undefined` if it is missing or never expires. */
  timeLeft(db: Runner): Promise<number | undefined> {
    return perform(db, this, "timeLeft");
  }

  /** Restarts the TTL, and returns whether the key exists. */
  touch(db: Runner): Promise<boolean> {
    return perform(db, this, "touch");
  }
}

/** A key whose whole value `V` can come from a loader, which returns it as an `Input`. */
export abstract class LoadableKey<V, Input, C> extends StoredKey<C> {
  /**
   * Reads the value. On a miss it calls `load`, stores a success, and returns it as a hit would.
   *
   * A write that overtakes the load keeps it from being stored. Callers in one process share one
   * load, and its error. If Redis fails or is slow, that is logged and `load` decides.
   */
  getOrLoad(db: Connected, load: Loader<Input>): Promise<V>;
  /** A loader that returns `undefined` has found nothing, and nothing is stored. */
  getOrLoad(db: Connected, load: Loader<Input | undefined>): Promise<V | undefined>;
  getOrLoad(db: Connected, load: Loader<unknown>): Promise<V | undefined> {
    return getOrLoad(db, this, "getOrLoad", async () => ({ value: await load() }));
  }

  /**
   * Like `getOrLoad`, where `load` also says for how many milliseconds its value is good, as for a
   * token that expires. The value is kept no longer than that, and no longer than the entry allows.
   */
  getOrLoadWithTtl(db: Connected, load: Loader<Loaded<Input>>): Promise<V>;
  /** A loader that returns `undefined` has found nothing, and nothing is stored. */
  getOrLoadWithTtl(db: Connected, load: Loader<Loaded<Input> | undefined>): Promise<V | undefined>;
  getOrLoadWithTtl(db: Connected, load: Loader<Loaded<Input> | undefined>): Promise<V | undefined> {
    return getOrLoad(db, this, "getOrLoadWithTtl", async () => {
      const loaded = await load();
      if (loaded === undefined) return { value: undefined };
      if (loaded?.value === undefined) throw new Invalid("`{ value, ttl }`", [], this.entry);
      return { value: loaded.value, ttl: loaded.ttl };
    });
  }
}

/** A map, a set, a sorted set or a list. */
export abstract class CollectionKey<V, Input, C> extends LoadableKey<V, Input, C> {
  /** Validates and stores the whole collection, which may be empty, in place of what is cached. */
  replace(db: Runner, contents: Input): Promise<void> {
    return perform(db, this, "replace", [contents]);
  }
}
