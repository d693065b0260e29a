import { Buffer } from "node:buffer";

export const SLOTS = 16_384;

/** The text between the first `{` and the next `}`, unless that is empty. */
export function hashTag(key: string): string | undefined {
  const start = key.indexOf("{") + 1;
  const end = start > 0 ? key.indexOf("}", start) : 0;
  return end > start ? key.slice(start, end) : undefined;
}

/** The cluster slot of a key, as `CLUSTER KEYSLOT` returns it. */
export function slotOf(key: string): number {
  const tag = hashTag(key) ?? key;
  // One character for each byte. Most keys are that already, and a `Buffer` is slow to make.
  const bytes = /[^\0-\x7f]/.test(tag) ? Buffer.from(tag).toString("latin1") : tag;
  let crc = 0;
  for (let at = 0; at < bytes.length; at++) {
    let mixed = (crc >> 8) ^ bytes.charCodeAt(at);
    mixed ^= mixed >> 4;
    crc = ((crc << 8) ^ (mixed << 12) ^ (mixed << 5) ^ mixed) & 0xffff;
  }
  return crc % SLOTS;
}
