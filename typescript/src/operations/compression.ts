// Packs and unpacks the values of an entry that has `compression`.
//
// No UTF-8 text begins as a frame does, so plain and compressed values can be mixed.

import { Buffer, constants } from "node:buffer";
import * as zlib from "node:zlib";
import { byteLength } from "../codec/bytes.js";
import type { Encoded } from "../codec/codec.js";
import { Invalid } from "../invalid.js";
import type { Spec } from "../key/spec.js";

type Convert = (input: Encoded, options?: { maxOutputLength: number }) => Buffer;

const isGzip = (bytes: Uint8Array) => bytes[0] === 0x1f && bytes[1] === 0x8b;
const isZstd = (bytes: Uint8Array) =>
  bytes[0] === 0x28 && bytes[1] === 0xb5 && bytes[2] === 0x2f && bytes[3] === 0xfd;

function zstd({ name }: Spec, method: "zstdCompressSync" | "zstdDecompressSync"): Convert {
  const convert: Convert | undefined = Reflect.get(zlib, method);
  if (convert) return convert;
  throw new Error(`${name}: zstd needs Node 22.15 or later, and this is ${process.version}`);
}

/** Returns a frame if the value is large enough, and the frame is smaller. */
export function pack(spec: Spec, plain: Encoded): Encoded {
  const { compression } = spec;
  if (compression === undefined) return plain;
  // A Node without zstd fails at the first write, and does not wait for a large one.
  const compress = compression.with === "zstd" ? zstd(spec, "zstdCompressSync") : zlib.gzipSync;
  const size = byteLength(plain);
  if (size <= compression.over) return plain;
  const frame = compress(plain);
  return frame.length < size ? frame : plain;
}

/** Returns the plain value, and never expands more than `max_size`. It throws `Invalid`. */
export function unpack(spec: Spec, stored: Uint8Array): Uint8Array {
  if (spec.compression === undefined || !(isGzip(stored) || isZstd(stored))) return stored;
  const decompress = isZstd(stored) ? zstd(spec, "zstdDecompressSync") : zlib.gunzipSync;
  const parts = [];
  let room = Math.min(spec.maxSize, constants.MAX_LENGTH);
  try {
    for (const frame of isZstd(stored) ? zstdFrames(stored) : [stored]) {
      const part = decompress(frame, { maxOutputLength: Math.max(room, 1) });
      parts.push(part);
      room -= part.length;
      if (room < 0) break;
    }
  } catch (error) {
    if (Object(error).code !== "ERR_BUFFER_TOO_LARGE")
      throw new Invalid("a whole compressed value");
    room = -1;
  }
  if (room < 0) throw new Invalid(`a value of at most ${spec.maxSize} bytes (\`max_size\`)`);
  return Buffer.concat(parts);
}

/** Node 22 reads only the first frame, and takes one that is cut short for a shorter value. */
function* zstdFrames(stored: Uint8Array): Generator<Uint8Array> {
  for (let rest = Buffer.from(stored.buffer, stored.byteOffset, stored.length); rest.length > 0; ) {
    const length = frameLength(rest);
    if (!isZstd(rest) || length > rest.length) throw new RangeError("no whole frame");
    yield rest.subarray(0, length);
    rest = rest.subarray(length);
  }
}

/** The layout is that of RFC 8878, section 3.1.1. It throws if a header is missing. */
function frameLength(frame: Buffer): number {
  const flags = frame.readUInt8(4);
  const isOneSegment = (flags & 0x20) !== 0;
  const windowBytes = isOneSegment ? 0 : 1;
  const dictionaryBytes = [0, 1, 2, 4][flags & 3] as number;
  const sizeBytes = [isOneSegment ? 1 : 0, 2, 4, 8][flags >> 6] as number;
  const checksumBytes = flags & 4;
  let end = 5 + windowBytes + dictionaryBytes + sizeBytes;
  for (let isLast = false; !isLast; ) {
    const block = frame.readUIntLE(end, 3);
    const isOneRepeatedByte = ((block >> 1) & 3) === 1;
    isLast = (block & 1) === 1;
    end += 3 + (isOneRepeatedByte ? 1 : block >> 3);
  }
  return end + checksumBytes;
}
