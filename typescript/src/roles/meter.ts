import type { Codec } from "../codec/codec.js";
import { bill, type Debit } from "../operations/billing.js";
import { type Connected, contextOf, perform, type Runner } from "../operations/op.js";
import { STAYS_MISSING } from "../operations/params.js";
import { StoredKey } from "./stored.js";

type Amount = bigint | number;

export interface MeterOptions<Id extends string = string> {
  /**
   * Within the meter's `dedupe`, operations with one id count once. Pass the request's id, so that
   * a retry is safe. The default is random, and an error has it as `operationId`.
   */
  readonly id?: Id;
}

export interface AddOptions<Id extends string = string> extends MeterOptions<Id> {
  /** If the count is missing, it starts from what this returns, once, however many callers race. */
  readonly orLoad?: () => Amount | PromiseLike<Amount>;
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

/** An exact counter from 0 to 2^63 - 1. `Id` is `never` for one that has `dedupe: none`. */
export class MeterKey<Id extends string = string> extends StoredKey<Codec<bigint>> {
  /** Reads the count. A missing key is 0. */
  get(db: Runner): Promise<bigint> {
    return perform(db, this, "get");
  }

  /** Adds `amount`. */
  add(db: Runner, amount: Amount, options?: AddOptions<Id>): Promise<Added> {
    return this.#add(db, "add", [amount, options], options?.orLoad);
  }

  /** Adds `amount`, unless the count would then be above `limit`. A refusal stores nothing. */
  addWithin(
    db: Runner,
    amount: Amount,
    options: AddOptions<Id> & { readonly limit: Amount },
  ): Promise<Added> {
    return this.#add(db, "addWithin", [amount, options?.limit, options], options?.orLoad);
  }

  /** Subtracts `amount`, and stops at 0. */
  subtract(db: Runner, amount: Amount, options?: MeterOptions<Id>): Promise<Subtracted> {
    return perform(db, this, "subtract", [amount, options]);
  }

  /**
   * Moves every whole `unit` into a charge, and calls `debit` with each charge that the meter has,
   * oldest first. Returns how many there were.
   *
   * A charge is removed once `debit` has succeeded, and until then every `bill` offers it again. So
   * the ledger must ignore an id that it already has.
   */
  bill<K>(
    this: K,
    db: Connected,
    options: { readonly unit: Amount },
    debit: Debit<K>,
  ): Promise<number> {
    return bill(db, this as K & MeterKey, options?.unit, debit);
  }

  /** Adds `amount` and takes out every whole `unit`, in one step. To bill them, use `bill`. */
  settle(
    db: Runner,
    amount: Amount,
    options: MeterOptions<Id> & { readonly unit: Amount },
  ): Promise<Settled> {
    return perform(db, this, "settle", [amount, options?.unit, options]);
  }

  /** Reads the count and sets it to 0, in one step. */
  reset(db: Runner, options?: MeterOptions<Id>): Promise<Reset> {
    return perform(db, this, "reset", [options]);
  }

  #add(db: Runner, name: string, args: unknown[], load: AddOptions["orLoad"]): Promise<Added> {
    if (load === undefined) return perform(db, this, name, args);
    const from = (start: unknown) => perform<Added>(db, this, name, [...args, start]);
    const run = async () => {
      // A transaction cannot wait for the loader.
      contextOf(db as Connected);
      return (await from(STAYS_MISSING)) ?? from((await load()) ?? null);
    };
    return run();
  }
}
