import { RESERVED } from "../key/entry.js";
import { hashTag, SLOTS, slotOf } from "../transport/slot.js";

export type Companion = "lease" | "turn" | "stamp" | "receipts" | "charges" | "dead" | "fence";

/** For each slot, the smallest number whose decimal text hashes to it. */
let smallestNumbers: Map<number, number> | undefined;

/** The key that holds keyplan's own state for `owner`, in the same slot. */
export function companion(kind: Companion, owner: string): string {
  const tag = hashTag(owner);
  if (tag !== undefined) return `${RESERVED}${tag}}:${kind}:${owner}`;
  if (owner !== "" && !owner.includes("}")) return `${RESERVED}${owner}}:${kind}`;
  smallestNumbers ??= new Map();
  for (let number = 0; smallestNumbers.size < SLOTS; number++) {
    const slot = slotOf(String(number));
    if (!smallestNumbers.has(slot)) smallestNumbers.set(slot, number);
  }
  return `${RESERVED}${smallestNumbers.get(slotOf(owner))}}:${kind}:${owner}`;
}

/** The key whose companion of this kind `name` is, if it is one. */
export function ownerOf(kind: Companion, name: string): string | undefined {
  const [, tag, owner = tag] = /^keyplan:\{([^}]*)\}:\w+(?::(.*))?$/s.exec(name) ?? [];
  return owner !== undefined && companion(kind, owner) === name ? owner : undefined;
}
