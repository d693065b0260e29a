import { Buffer } from "node:buffer";
import { randomUUID } from "node:crypto";
import type { Codec } from "../codec/codec.js";
import { KeyplanError } from "../error.js";
import { Invalid, inside } from "../invalid.js";
import { METER } from "../lua.js";
import { checkInteger, checkText } from "../operations/arguments.js";
import { companion } from "../operations/companion.js";
import { expiryOf } from "../operations/expiry.js";
import { MAX_I64 } from "../operations/increment.js";
import type { Runner } from "../operations/op.js";
import { perform, STRUCTURE, scripted } from "../operations/plan.js";
import { decodeOptional } from "../operations/values.js";
import { list, type Reply, text } from "../transport/reply.js";
import { StoredKey } from "./stored.js";

const MAX_ID_BYTES = 512;

type Amount = bigint | number;

export interface MeterOptions<Id extends string = string> {
  /**
   * Within the meter's `dedupe`, operations with one id count once. Pass the request's id, so that
   * a retry is safe. The default is random.
   */
  readonly id?: Id;
}

/** What the result of every change to a meter has. */
export interface Receipt {
  /** The operation's id. Make whatever the result causes, such as a debit, idempotent on it. */
  readonly id: string;
  /** Whether this is the remembered result of an earlier run. */
  readonly replayed: boolean;
}

export interface Added extends Receipt {
  /** The count afterwards. */
  readonly total: bigint;
  /** `false` if the limit refused the amount. */
  readonly accepted: boolean;
}

export interface Subtracted extends Receipt {
  /** The count afterwards. */
  readonly total: bigint;
  /** How much was taken off. It is less than was asked if the count reached 0. */
  readonly taken: bigint;
}

export interface Settled extends Receipt {
  /** The whole units that were taken out, and are now the caller's to bill. */
  readonly units: bigint;
  /** The count afterwards, which is less than one unit. */
  readonly remainder: bigint;
}

export interface Reset extends Receipt {
  /** The count before. */
  readonly previous: bigint;
}

const added = (total: bigint, accepted: bigint) => ({ total, accepted: accepted === 1n });

/** An exact counter from 0 to 2^63 - 1. `Id` is `never` for one that has `dedupe: none`. */
export class MeterKey<Id extends string = string> extends StoredKey<Codec<bigint>> {
  get [STRUCTURE](): string {
    return "string";
  }

  /** Reads the count. A missing key is 0. */
  get(db: Runner): Promise<bigint> {
    return perform(db, this, "get", { decode: (reply) => decodeOptional(this.spec, reply) ?? 0n });
  }

  /** Adds `amount`. */
  add(db: Runner, amount: Amount, options?: MeterOptions<Id>): Promise<Added> {
    return this.#change(db, "add", options, () => ["add", checked("amount", amount), 0n], added);
  }

  /** Adds `amount`, unless the count would then be above `limit`. */
  addWithin(
    db: Runner,
    amount: Amount,
    options: MeterOptions<Id> & { readonly limit: Amount },
  ): Promise<Added> {
    const change = () => ["within", checked("amount", amount), checked("limit", options?.limit)];
    return this.#change(db, "addWithin", options, change, added);
  }

  /** Subtracts `amount`, and stops at 0. */
  subtract(db: Runner, amount: Amount, options?: MeterOptions<Id>): Promise<Subtracted> {
    const change = () => ["subtract", checked("amount", amount), 0n];
    return this.#change(db, "subtract", options, change, (total, taken) => ({ total, taken }));
  }

  /** Adds `amount` and takes out every whole `unit`, in one step. */
  settle(
    db: Runner,
    amount: Amount,
    options: MeterOptions<Id> & { readonly unit: Amount },
  ): Promise<Settled> {
    const change = () => ["settle", checked("amount", amount), checked("unit", options?.unit, 1n)];
    return this.#change(db, "settle", options, change, (remainder, units) => ({
      units,
      remainder,
    }));
  }

  /** Reads the count and sets it to 0, in one step. */
  reset(db: Runner, options?: MeterOptions<Id>): Promise<Reset> {
    const change = () => ["reset", 0n, 0n];
    return this.#change(db, "reset", options, change, (_, previous) => ({ previous }));
  }

  /** `change` gives the action, the amount and the bound of `meter.lua`. */
  #change<T>(
    db: Runner,
    name: string,
    options: MeterOptions<Id> | undefined,
    change: () => (string | bigint)[],
    result: (total: bigint, own: bigint) => T,
  ): Promise<T & Receipt> {
    const { dedupe } = this.spec;
    let id = "";
    const build = () => {
      id = idOf(options, dedupe !== undefined);
      const receipts = dedupe === undefined ? [] : [companion("receipts", this.key)];
      return scripted(this, METER, [...change(), dedupe ?? 0, id], expiryOf(this), receipts);
    };
    const decode = (reply: Reply) => {
      const [status, total, own] = list(reply).map(text);
      if (total !== undefined && own !== undefined) {
        return { ...result(BigInt(total), BigInt(own)), id, replayed: status === "replayed" };
      }
      if (status === "reused") {
        throw new KeyplanError(
          "IdReused",
          "this operation id was already used with other arguments",
        );
      }
      if (status === "overflow")
        throw new KeyplanError("OutOfRange", "the count would pass 2^63 - 1");
      throw new Invalid(`an integer from 0 to ${MAX_I64}`);
    };
    return perform(db, this, name, { creates: name !== "reset", build, decode });
  }
}

function checked(name: string, amount: unknown, min = 0n): bigint {
  return inside(name, () => checkInteger(amount, min, MAX_I64));
}

/** An id that is passed and undefined is a mistake, and a random one would hide it. */
function idOf(options: MeterOptions | undefined, hasReceipts: boolean): string {
  if (options !== undefined && (typeof options !== "object" || options === null)) {
    throw new Invalid("options, such as `{ id }`");
  }
  if (!options || !("id" in options)) return hasReceipts ? randomUUID().replaceAll("-", "") : "";
  if (!hasReceipts) throw new Invalid("no id, since the meter has `dedupe: none`");
  const id = checkText(options.id, "an operation id");
  if (id !== "" && Buffer.byteLength(id) <= MAX_ID_BYTES) return id;
  throw new Invalid(`an operation id of 1 to ${MAX_ID_BYTES} bytes`);
}
