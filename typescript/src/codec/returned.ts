// The form in which a script returns a value: scalars as they are, and the rest as arrays or JSON.

import { Invalid } from "../invalid.js";
import { isBytes } from "../object.js";

/** What a script returned, or an item of that. A number comes as its digits, and a string as bytes. */
export type Returned = null | string | Uint8Array | readonly Returned[];

export function isArray(returned: Returned): returned is readonly Returned[] {
  return Array.isArray(returned);
}

/** The bytes of a string. Anything else is refused as not what is `expected`. */
export function stringOf(returned: Returned, expected: string): Uint8Array {
  if (isBytes(returned)) return returned;
  throw new Invalid(`${expected}, but found ${describe(returned)}`);
}

function describe(returned: Returned): string {
  if (returned === null) return "nil";
  if (typeof returned === "string") return "a number";
  return isArray(returned) ? "an array" : "an error";
}
