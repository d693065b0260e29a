import { BaseKey } from "../key/key.js";
import { type Held, type HoldOptions, hold, type Work } from "../operations/lock.js";
import { type Connected, perform, type Runner } from "../operations/op.js";

/** A lock that one holder has at a time. */
export class LockKey extends BaseKey<unknown> {
  /**
   * Runs `work` under the lock, unless another has that. The lock is renewed meanwhile, and released
   * afterwards, also if `work` throws. If it cannot be kept, the work's signal aborts.
   */
  hold<T>(db: Connected, work: Work<T>): Promise<Held<T>>;
  /** Like `hold` without options, but it can wait for the lock. */
  hold<T>(db: Connected, options: HoldOptions, work: Work<T>): Promise<Held<T>>;
  hold<T>(db: Connected, second: HoldOptions | Work<T>, third?: Work<T>): Promise<Held<T>> {
    if (typeof second !== "function") return hold(db, this, second ?? {}, third as Work<T>);
    return hold(db, this, (third ?? {}) as HoldOptions, second);
  }

  /** Whether somebody has the lock. */
  exists(db: Runner): Promise<boolean> {
    return perform(db, this, "exists");
  }
}
