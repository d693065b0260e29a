// Turns replies into an entry's values, and values into arguments.

import { Buffer } from "node:buffer";
import { areEqual } from "../codec/bytes.js";
import { type Codec, checkSize, type Encoded, type FlatCodec } from "../codec/codec.js";
import type { Spec } from "../key/spec.js";
import { bytes, list, type Reply } from "../transport/reply.js";
import { pack, unpack } from "./compression.js";

export function encode(spec: Spec<Codec<unknown>>, value: unknown): Encoded {
  const encoded = spec.codec.encode(value);
  checkSize([encoded], spec.maxSize);
  return pack(spec, encoded);
}

export function encodeFlat(spec: Spec<FlatCodec<unknown>>, value: unknown): Encoded[] {
  const fields = spec.codec.encodeFlat(value);
  checkSize(fields, spec.maxSize);
  return fields;
}

export function decode<V>(spec: Spec<Codec<V>>, reply: Reply | undefined): V {
  const stored = unpack(spec, bytes(reply));
  if (stored.length > spec.maxSize) checkSize([stored], spec.maxSize);
  return spec.codec.decode(stored);
}

export function decodeFlat<V>(spec: Spec<FlatCodec<V>>, reply: Reply): V {
  const fields = list(reply).map(bytes);
  checkSize(fields, spec.maxSize);
  return spec.codec.decodeFlat(fields);
}

/** Whether `stored` is any spelling of the value that keyplan writes as `own`. */
export function readsAs(spec: Spec<Codec<unknown>>, stored: Reply, own: Encoded): boolean {
  try {
    return areEqual(Buffer.from(encode(spec, decode(spec, stored))), Buffer.from(own));
  } catch {
    return false;
  }
}
