import { Buffer } from "node:buffer";

export const SLOTS = 16_384;

/** The text between the first `{` and the next `}`, unless that is empty. */
export function hashTag(key: string): string | undefined {
  const start = key.indexOf("{") + 1;
  const end = key.indexOf("}", start);
  return start > 0 && end > start ? key.slice(start, end) : undefined;
}

/** The cluster slot of a key, as `CLUSTER KEYSLOT` gives it. */
export function slotOf(key: string): number {
  let crc = 0;
  for (const byte of Buffer.from(hashTag(key) ?? key)) {
    let mixed = (crc >> 8) ^ byte;
    mixed ^= mixed >> 4;
    crc = ((crc << 8) ^ (mixed << 12) ^ (mixed << 5) ^ mixed) & 0xffff;
  }
  return crc % SLOTS;
}
