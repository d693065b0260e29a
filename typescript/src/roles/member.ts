import { Buffer } from "node:buffer";
import type { Codec, Encoded } from "../codec/codec.js";
import type { Spec } from "../key/spec.js";
import { decode, encode } from "../operations/values.js";
import { bytes, type Reply } from "../transport/reply.js";

/**
 * A member that was read from a set or a sorted set, with the bytes that Redis knows it by.
 *
 * Another program may have spelled the value differently: with spaces, in upper case, or with
 * fields that the type lacks. Pass the `Member` itself to `remove`, `score` or `add`, and they find
 * it all the same.
 */
export class Member<V> {
  readonly value: V;
  readonly #stored: Uint8Array;

  private constructor(value: V, stored: Uint8Array) {
    this.value = value;
    this.#stored = stored;
  }

  /** @internal */
  static read<M>(spec: Spec<Codec<unknown>>, reply: Reply): M {
    const value = decode(spec, reply);
    return (spec.hasSpellings ? new Member(value, Buffer.from(bytes(reply))) : value) as M;
  }

  /** @internal */
  static write(spec: Spec<Codec<unknown>>, member: unknown): Encoded {
    if (!(member instanceof Member)) return encode(spec, member);
    // It may have been read from another entry.
    decode(spec, member.#stored);
    return member.#stored;
  }

  toJSON(): V {
    return this.value;
  }
}
