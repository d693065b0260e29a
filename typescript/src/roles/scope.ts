import { BaseKey } from "../key/key.js";
import { perform, type Runner } from "../operations/op.js";

/** A scope of caches, which are invalidated together. */
export class ScopeKey extends BaseKey<unknown> {
  /** Makes every key in the scope a miss, loads in flight included. It takes constant time. */
  invalidate(db: Runner): Promise<void> {
    return perform(db, this, "invalidate");
  }
}
