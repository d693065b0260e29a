import { BaseKey } from "../key/key.js";

/** A rate limit. */
export class LimitKey extends BaseKey<unknown> {}
