// Turns replies into an entry's values, and values into arguments.

import { type Codec, checkSize, type Encoded, type FlatCodec } from "../codec/codec.js";
import { failure, type KeyplanError } from "../error.js";
import type { Spec } from "../key/spec.js";
import { bytes, list, type Reply } from "../transport/reply.js";

export function encode(spec: Spec<Codec<unknown>>, value: unknown): Encoded {
  const encoded = spec.codec.encode(value);
  checkSize([encoded], spec.maxSize);
  return encoded;
}

export function encodeFlat(spec: Spec<FlatCodec<unknown>>, value: unknown): Encoded[] {
  const fields = spec.codec.encodeFlat(value);
  checkSize(fields, spec.maxSize);
  return fields;
}

export function decode<V>(spec: Spec<Codec<V>>, reply: Reply | undefined): V {
  const stored = bytes(reply);
  if (stored.length > spec.maxSize) checkSize([stored], spec.maxSize);
  return spec.codec.decode(stored);
}

export function decodeOptional<V>(spec: Spec<Codec<V>>, reply: Reply): V | undefined {
  return reply === null ? undefined : decode(spec, reply);
}

export function decodeFlat<V>(spec: Spec<FlatCodec<V>>, reply: Reply): V {
  const fields = list(reply).map(bytes);
  checkSize(fields, spec.maxSize);
  return spec.codec.decodeFlat(fields);
}

/** Reads what a command has removed from Redis. If that is invalid, the error keeps its bytes. */
export function removed<T>(spec: Spec, reply: Reply, read: () => T): T | KeyplanError {
  try {
    return read();
  } catch (error) {
    return failure(error, spec.name, bytes(reply));
  }
}

/** The same for a single value, where an invalid one is thrown. */
export function removedOne<T>(spec: Spec, reply: Reply, read: () => T): T | undefined {
  try {
    return reply === null ? undefined : read();
  } catch (error) {
    throw failure(error, spec.name, bytes(reply));
  }
}
