import { BaseKey } from "../key/key.js";
import type { Rate } from "../key/spec.js";
import { deleteLimit, type Taken, take } from "../operations/limit.js";
import type { Runner } from "../operations/op.js";

/** A rate limit. */
export class LimitKey extends BaseKey<unknown> {
  #rate: Rate | undefined;

  /** Takes `cost` if it fits. A cost of 0 only looks, and one that can never fit is invalid. */
  take(db: Runner, cost = 1): Promise<Taken> {
    return take(db, this, { cost, rate: this.#rate });
  }

  /** Gives all the room back, as after a successful login. Returns whether any was in use. */
  delete(db: Runner): Promise<boolean> {
    return deleteLimit(db, this);
  }

  /** `take` checks the rate, so that a bad one rejects its promise. */
  withRate(rate: Rate): LimitKey {
    const copy = new LimitKey(this.spec, this.key, this.params);
    copy.#rate = { ...rate };
    return copy;
  }
}
