// What a bundle for a browser gets in place of `../index.ts`: all that needs no connection.

export { Json } from "../codec/json.js";
export { PreciseDate } from "../codec/time.js";
export { KeyplanError } from "../error.js";
export { Invalid } from "../invalid.js";
