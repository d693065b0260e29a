import { Buffer } from "node:buffer";
import type { Codec, Encoded } from "../codec/codec.js";
import { Invalid } from "../invalid.js";
import type { Spec } from "../key/spec.js";
import { decode, encode, readsAs } from "../operations/values.js";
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
    if (!(member instanceof Member)) {
      if (isCopy(spec, member)) throw new Invalid("the `Member` itself or its value, not a copy");
      return encode(spec, member);
    }
    const own = encode(spec, member.value);
    // It may come from another entry, where the same bytes mean something else.
    return readsAs(spec, member.#stored, own) ? member.#stored : own;
  }

  /** `JSON.stringify` calls only one `toJSON` for each value, so this calls the value's own. */
  toJSON(): unknown {
    const { value } = this as Member<{ toJSON?: unknown } | null>;
    return typeof value?.toJSON === "function" ? value.toJSON() : value;
  }
}

/** A spread or a clone has only `value`, which a record with optional fields would take for empty. */
function isCopy({ codec }: Spec<Codec<unknown> & { names?: string[] }>, given: unknown): boolean {
  return codec.names?.includes("value") === false && Object.keys(given ?? {}).join() === "value";
}
