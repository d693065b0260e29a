import { BaseKey } from "../key/key.js";

/** A lock that one holder has at a time. */
export class LockKey extends BaseKey<unknown> {}
