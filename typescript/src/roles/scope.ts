import { BaseKey } from "../key/key.js";

/** A scope of caches, which are invalidated together. */
export class ScopeKey extends BaseKey<unknown> {}
