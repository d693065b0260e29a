import type { Codec } from "../codec/codec.js";
import { BaseKey } from "../key/key.js";
import type { Runner } from "../operations/op.js";
import { perform, STRUCTURE } from "../operations/plan.js";
import { encode } from "../operations/values.js";
import { number } from "../transport/reply.js";

/** A pub/sub channel. `db.subscribe` listens to it. */
export class ChannelKey<V> extends BaseKey<Codec<V>> {
  get [STRUCTURE](): string {
    return "none";
  }

  /**
   * Validates the message, and sends it to whoever listens now.
   *
   * Returns how many connections of this server heard it. In a cluster, that leaves out those on
   * other nodes.
   */
  publish(db: Runner, message: V): Promise<number> {
    const build = () => [encode(this.spec, message)];
    return perform(db, this, "publish", { build, decode: number });
  }
}
