// `bill`: moves a meter's whole units into charges, and hands those to a ledger.
//
// A charge is made in the same step that takes its units from the meter, and it never expires. It
// is removed only after the ledger has it. A charge that is in both is offered again with its id.

import { type Context, operate } from "../context.js";
import { failure, isOutage, KeyplanError } from "../error.js";
import { Invalid } from "../invalid.js";
import type { Selection } from "../key/entry.js";
import type { BaseKey } from "../key/key.js";
import { CONFIRM_CHARGE } from "../lua.js";
import { type Command, call, repeatable } from "../transport/command.js";
import { list, text } from "../transport/reply.js";
import { companion } from "./companion.js";
import { listKeys } from "./listing.js";
import { type Connected, contextOf } from "./op.js";
import { MAX_I64 } from "./params.js";
import { Call } from "./plan.js";

/** Units that have left the meter `key`, and that the ledger may not have yet. */
export interface Charge<K> {
  /** It is the same each time that the charge is offered, and no other charge has it. */
  readonly id: string;
  readonly key: K;
  /** How many units there are. */
  readonly units: bigint;
  /** How much of the meter each stands for. */
  readonly unit: bigint;
}

/** Writes a charge to the ledger, unless that already has its id. */
export type Debit<K> = (charge: Charge<K>) => unknown;

export async function bill<K>(db: Connected, key: K & BaseKey, unit: unknown, debit: Debit<K>) {
  const context = contextOf(db, key.spec);
  const { command } = new Call(key, "bill", [unit]);
  return operate(context, { name: "bill", entry: key.entry, key: key.key }, async () => {
    let oldest = await oldestCharge(context, key, command);
    // Later charges are left to their own callers, so that a busy meter cannot keep this one.
    const count = Number(oldest[0] ?? 0);
    let billed = 0;
    for (; billed < count && oldest.length > 0; billed++) {
      const [, id = "", token = "", units = "", size = ""] = oldest;
      await debit({ id: `${token}-${id}`, key, units: BigInt(units), unit: BigInt(size) });
      const confirm = call(CONFIRM_CHARGE, [companion("charges", key.key)], [id, token]);
      oldest = await oldestCharge(context, key, repeatable(confirm));
    }
    return billed;
  });
}

/** A meter that fails does not stop the others, unless Redis is down. The first error is thrown. */
export async function billAll<K>(
  db: Connected,
  selection: Selection<K>,
  unit: unknown,
  debit: Debit<K>,
): Promise<number> {
  const errors: unknown[] = [];
  let billed = 0;
  for (const key of await listKeys(contextOf(db), selection, "charges")) {
    try {
      billed += await bill(db, key as K & BaseKey, unit, debit);
    } catch (error) {
      if (error instanceof KeyplanError && isOutage(error)) throw error;
      errors.push(error);
    }
  }
  if (errors.length > 0) throw errors[0];
  return billed;
}

/** Returns how many charges there are and the parts of the oldest, or nothing. */
async function oldestCharge({ router, stats }: Context, key: BaseKey, command: Command) {
  try {
    const reply = await router.send(command);
    if (reply === null || Array.isArray(reply)) return list(reply).map(text);
    throw new Invalid(`an integer from 0 to ${MAX_I64}`);
  } catch (error) {
    throw stats.countFailure(failure(error, key.entry));
  }
}
