// Converts between text and UTF-8. A `Buffer` does that several times as fast as the web's classes,
// but a browser has none.

import { Invalid } from "../invalid.js";

type Slice = (this: Uint8Array, start: number, end: number) => string;

const NodeBuffer = globalThis.Buffer;
/** What `toString` of a `Buffer` calls, after checks that take as long. A polyfill lacks them. */
const { latin1Slice, utf8Slice }: { latin1Slice?: Slice; utf8Slice?: Slice } =
  NodeBuffer?.prototype ?? {};

/** The UTF-8 of a text. */
export function toBytes(text: string): Uint8Array {
  return utf8Slice ? NodeBuffer.from(text) : new TextEncoder().encode(text);
}

/** The size of a text in UTF-8, or of bytes. */
export function byteLength(string: string | Uint8Array): number {
  if (typeof string !== "string") return string.length;
  return utf8Slice ? NodeBuffer.byteLength(string) : toBytes(string).length;
}

/** Bytes as text, with U+FFFD for those that are not UTF-8. */
export function lossyUtf8(bytes: Uint8Array, start = 0, end = bytes.length): string {
  if (utf8Slice) return utf8Slice.call(bytes, start, end);
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes.subarray(start, end));
}

/** One character for each byte. Those of ASCII are right. */
export function singleBytes(bytes: Uint8Array, start: number, end: number): string {
  if (latin1Slice) return latin1Slice.call(bytes, start, end);
  return new TextDecoder("latin1").decode(bytes.subarray(start, end));
}

/** Bytes as text, if they are UTF-8. */
export function exactUtf8(bytes: Uint8Array, start = 0, end = bytes.length): string | undefined {
  const text = lossyUtf8(bytes, start, end);
  const isExact = !text.includes("\ufffd") || areEqual(toBytes(text), bytes.subarray(start, end));
  return isExact ? text : undefined;
}

/** Bytes as text. It throws `Invalid`. */
export function utf8(bytes: Uint8Array): string {
  const text = exactUtf8(bytes);
  if (text === undefined) throw new Invalid("UTF-8 text");
  return text;
}

/** For a few bytes, this is faster than a call into Node. */
export function areEqual(a: Uint8Array, b: Uint8Array): boolean {
  if (a.length !== b.length) return false;
  for (let at = 0; at < a.length; at++) if (a[at] !== b[at]) return false;
  return true;
}
