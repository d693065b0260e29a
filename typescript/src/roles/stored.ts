import type { Encoded } from "../codec/codec.js";
import { Invalid } from "../invalid.js";
import { BaseKey } from "../key/key.js";
import { TOUCH } from "../lua.js";
import { expiryOf, forValue } from "../operations/expiry.js";
import { getOrLoad, type Loaded } from "../operations/load.js";
import type { Connected, Runner } from "../operations/op.js";
import { contextOf, perform, STRUCTURE, scripted } from "../operations/plan.js";
import { DECODE, ENCODE, type LoadKey, PARSE, READ } from "../operations/whole.js";
import type { Command } from "../transport/command.js";
import { flag, number, type Reply } from "../transport/reply.js";

/** The operations that do not depend on what a key holds. */
export abstract class StoredKey<C> extends BaseKey<C> {
  abstract get [STRUCTURE](): string;

  /**
   * Deletes the key, whatever it holds, and returns whether it existed. For a cache, no load that
   * began earlier stores its result.
   */
  delete(db: Runner): Promise<boolean> {
    return perform(db, this, "delete", { decode: flag });
  }

  /** Whether the key exists. Its value is not read, so it is not validated. */
  exists(db: Runner): Promise<boolean> {
    return perform(db, this, "exists", { decode: flag });
  }

  /** How many milliseconds the key has left. `undefined` if it is missing or never expires. */
  timeLeft(db: Runner): Promise<number | undefined> {
    return perform(db, this, "timeLeft", {
      decode: (reply) => (number(reply) < 0 ? undefined : number(reply)),
    });
  }

  /** Restarts the TTL, and returns whether the key exists. */
  touch(db: Runner): Promise<boolean> {
    const build = () => {
      const expiry = expiryOf(this);
      if (typeof expiry !== "number") throw new Invalid("a TTL to restart");
      if (this.spec.ttlIfNone === undefined) return [expiry];
      return scripted(this, TOUCH, [forValue(this.spec, expiry, null)], expiry);
    };
    return perform(db, this, "touch", { build, decode: flag });
  }
}

/** A key whose value one operation replaces. */
export abstract class LoadableKey<V, C> extends StoredKey<C> implements LoadKey<V> {
  abstract [READ](): Command;
  abstract [DECODE](reply: Reply): V | undefined;
  abstract [PARSE](reply: Reply): V;
  abstract [ENCODE](value: unknown): Encoded | Encoded[];

  /**
   * Reads the value. On a miss it calls `load`, stores a success, and returns it.
   *
   * A `delete` or a `set` that overtakes the load keeps it from being stored. Callers in one
   * process share one load. If Redis fails or is slow, that is logged and `load` decides.
   */
  async getOrLoad(db: Connected, load: () => V | PromiseLike<V>): Promise<V> {
    return getOrLoad(contextOf(db), this, "getOrLoad", async () => ({ value: await load() }));
  }

  /**
   * The same, where `load` also says for how many milliseconds its value is good, as for a token
   * that expires. The value is kept no longer than that, and no longer than the entry allows.
   */
  async getOrLoadWithTtl(
    db: Connected,
    load: () => Loaded<V> | PromiseLike<Loaded<V>>,
  ): Promise<V> {
    return getOrLoad(contextOf(db), this, "getOrLoadWithTtl", async () => {
      const loaded = await load();
      return { value: loaded?.value, ttl: loaded?.ttl };
    });
  }
}
