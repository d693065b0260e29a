import type { Codec } from "../codec/codec.js";
import { BaseKey } from "../key/key.js";
import { perform, type Runner } from "../operations/op.js";

/** A pub/sub channel. `db.subscribe` listens to it. */
export class ChannelKey<V> extends BaseKey<Codec<V>> {
  /**
   * Validates the message, and sends it to whoever listens now.
   *
   * Returns how many connections of this server heard it. In a cluster, that leaves out those on
   * other nodes.
   */
  publish(db: Runner, message: V): Promise<number> {
    return perform(db, this, "publish", [message]);
  }
}
