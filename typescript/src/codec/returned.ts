// The form in which a script returns a value: scalars as they are, and the rest as arrays or JSON.

import { Invalid } from "../invalid.js";

/** What a script returned, or an item of that. A number comes as its digits, and a string as bytes. */
export type Returned = null | string | Uint8Array | readonly Returned[];

export function isArray(returned: Returned): returned is readonly Returned[] {
  return Array.isArray(returned);
}

/** The bytes of a string. Anything else is refused as not what is `expected`. */
export function stringOf(returned: Returned, expected: string): Uint8Array {
  if (returned instanceof Uint8Array) return returned;
  const found = [
    returned === null && "nil",
    typeof returned === "string" && "a number",
    isArray(returned) && "an array",
  ].find(Boolean);
  throw new Invalid(`${expected}, but found ${found ?? "an error"}`);
}
