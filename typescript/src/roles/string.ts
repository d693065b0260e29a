import { Buffer } from "node:buffer";
import { areEqual, type Codec, type Encoded } from "../codec/codec.js";
import { Invalid } from "../invalid.js";
import { IF_EQUAL, SET } from "../lua.js";
import { type Expiry, expiryOf, forValue } from "../operations/expiry.js";
import { increment, sum } from "../operations/increment.js";
import type { Runner } from "../operations/op.js";
import { perform, rowOf, STRUCTURE, scripted } from "../operations/plan.js";
import { decode, decodeOptional, encode, removedOne } from "../operations/values.js";
import { DECODE, ENCODE, PARSE, READ } from "../operations/whole.js";
import { type Command, command } from "../transport/command.js";
import { bytes, flag, nothing, type Reply } from "../transport/reply.js";
import { LoadableKey } from "./stored.js";

const px = (expiry: Expiry) => (typeof expiry === "number" ? ["PX", expiry] : []);

/**
 * A Redis string. `Missing` is what a read of a missing key gives, and `NoSum` what `increment`
 * gives for one. Each is `never` where a missing key counts as a value.
 */
export class StringKey<V, Missing = undefined, NoSum = Missing> extends LoadableKey<V, Codec<V>> {
  get [STRUCTURE](): string {
    return "string";
  }

  [READ](): Command {
    const row = rowOf(this.spec, "get");
    return command(row.command, this.key, row.setsTtl ? px(expiryOf(this)) : undefined);
  }

  [DECODE](reply: Reply): V | undefined {
    const { spec } = this;
    return reply === null && spec.hasDefault ? spec.codec.absent() : decodeOptional(spec, reply);
  }

  [PARSE](reply: Reply): V {
    return this.spec.codec.decode(bytes(reply));
  }

  [ENCODE](value: unknown): Encoded {
    return this.spec.codec.encode(value);
  }

  /** Reads the value. An invalid one is a logged miss for a cache, and an error for a `kv`. */
  get(db: Runner): Promise<V | Missing> {
    return perform(db, this, "get", {
      build: () => this[READ](),
      decode: (reply) => this[DECODE](reply),
      miss: () => undefined,
    }) as Promise<V | Missing>;
  }

  /** Validates the value, and stores it with its TTL. */
  set(db: Runner, value: V): Promise<void> {
    return this.#write(db, "set", value, [], nothing);
  }

  /** Stores the value only if the key exists, and returns whether it did. */
  setIfPresent(db: Runner, value: V): Promise<boolean> {
    return this.#write(db, "setIfPresent", value, ["XX"], flag);
  }

  /**
   * Stores the value only if the key is missing, and returns whether it did. With a value that only
   * the caller knows, this takes a lock.
   */
  setIfAbsent(db: Runner, value: V): Promise<boolean> {
    return this.#write(db, "setIfAbsent", value, ["NX"], flag);
  }

  /** Reads the value and deletes the key. If the value is invalid, the error keeps its bytes. */
  take(db: Runner): Promise<V | undefined> {
    return perform(db, this, "take", {
      decode: (reply) => removedOne(this.spec, reply, () => decode(this.spec, reply)),
    });
  }

  /** Deletes the key if it holds `value`, and returns whether it did. This releases a lock. */
  deleteIfEqual(db: Runner, value: V): Promise<boolean> {
    return this.#ifEqual(db, "delete", value);
  }

  /** Restarts the TTL if the key holds `value`, and returns whether it did. This keeps a lock. */
  extendIfEqual(db: Runner, value: V): Promise<boolean> {
    return this.#ifEqual(db, "extend", value);
  }

  /**
   * Adds to the integer, and returns the sum. A missing cache stays missing, and a missing `kv` counts
   * as its default or as 0. It fails and changes nothing if the sum would not fit the type.
   */
  increment(db: Runner, by: number | bigint): Promise<V | NoSum> {
    const { spec } = this;
    const first = () => (spec.hasDefault ? encode(spec, spec.codec.absent()) : 0);
    return perform(db, this, "increment", {
      creates: true,
      build: () => increment(this, by, spec.role === "cache" ? "" : first()),
      decode: (reply) => sum(spec, reply),
      miss: () => undefined,
    }) as Promise<V | NoSum>;
  }

  #write<T>(db: Runner, name: string, value: V, condition: string[], decode: (reply: Reply) => T) {
    return perform(db, this, name, {
      creates: true,
      build: ({ runsScript }) => {
        const encoded = encode(this.spec, value);
        const expiry = forValue(this.spec, expiryOf(this), value);
        if (runsScript) return scripted(this, SET, [encoded, ...condition], expiry);
        return [encoded, ...px(expiry), ...condition];
      },
      decode,
    });
  }

  /** The script gives a string that differs, which may be another spelling of the same value. */
  #ifEqual(db: Runner, action: "delete" | "extend", value: V): Promise<boolean> {
    const { spec } = this;
    const compare = (expected: Encoded) =>
      scripted(this, IF_EQUAL, [action, expected], action === "extend" ? expiryOf(this) : "");
    let own: Encoded = "";
    const isRespelled = (reply: Reply): reply is Uint8Array => {
      try {
        if (!(reply instanceof Uint8Array)) return false;
        return areEqual(Buffer.from(encode(spec, decode(spec, reply))), Buffer.from(own));
      } catch {
        return false;
      }
    };
    return perform(db, this, `${action}IfEqual`, {
      creates: action === "extend",
      build: () => {
        own = encode(spec, value);
        return compare(own);
      },
      again: (reply) => (isRespelled(reply) ? compare(reply) : undefined),
      decode: (reply) => {
        if (!isRespelled(reply)) return !(reply instanceof Uint8Array) && flag(reply);
        throw new Invalid(
          "keyplan's own spelling of the value; to match another, run this operation by itself",
        );
      },
    });
  }
}
