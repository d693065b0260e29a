// What a limit adds to a plain operation: its rate, refusals from memory, and `if_down`.

import { type Context, operate } from "../context.js";
import { isDenial, isMismatch, KeyplanError } from "../error.js";
import type { BaseKey } from "../key/key.js";
import { warn } from "../log.js";
import { now } from "../transport/clock.js";
import { CONTEXT, type Connected, perform, type Runner } from "./op.js";
import type { Cost } from "./rate.js";

/** What a limit has decided. */
export interface Taken {
  /** Whether the cost was taken. A refusal uses up nothing. */
  readonly allowed: boolean;
  /** How much more would be allowed now. */
  readonly remaining: number;
  /** In how many milliseconds a refused cost fits, unless others take the room first. */
  readonly retryAfter: number;
}

/** Room can come back early, when somebody deletes the key. */
const LONGEST = 1000;
/** `limit.lua` rounds its wait up by less than this. */
const ROUNDING = 2;
const MAX_KEYS = 10_000;
/** The `retryAfter` of `if_down: deny`. */
const WAIT_IF_DOWN = 1000;

interface Refusal {
  /** Another cost, or another rate, may be allowed. */
  readonly asked: Cost;
  readonly remaining: number;
  /** Until when the take would certainly be refused again, and from when it certainly fits. */
  readonly holdsUntil: number;
  readonly fitsAt: number;
}

/** The last refusal of each key, for each `Db`'s connections. */
const refusals = new WeakMap<object, Map<string, Refusal>>();

export function take(db: Runner, key: BaseKey, asked: Cost): Promise<Taken> {
  const context = contextUnlessInTransaction(db);
  if (context === undefined) return perform(db, key, "take", [asked]);
  const sent = now();
  const known = refusals.get(context.connections)?.get(key.key);
  if (known && sent < known.holdsUntil && isSame(known.asked, asked)) {
    const { remaining, fitsAt } = known;
    const refusal = { allowed: false, remaining, retryAfter: Math.ceil(fitsAt - sent) };
    const operation = { name: "take", entry: key.entry, key: key.key };
    return operate(context, operation, () => {
      context.stats.of(key.entry).refusals += 1;
      return Promise.resolve(refusal);
    });
  }
  return perform<Taken>(db, key, "take", [asked]).then(
    (taken) => {
      if (!taken.allowed) remember(context, key, asked, sent, taken);
      return taken;
    },
    (error) => ifDown(context, key, error),
  );
}

export async function deleteLimit(db: Runner, key: BaseKey): Promise<boolean> {
  const existed = await perform<boolean>(db, key, "delete");
  const context = contextUnlessInTransaction(db);
  if (context) refusals.get(context.connections)?.delete(key.key);
  return existed;
}

function contextUnlessInTransaction(db: Runner): Context | undefined {
  return (db as Connected | undefined)?.[CONTEXT];
}

function isSame(a: Cost, b: Cost): boolean {
  const [x, y] = [a.rate, b.rate];
  return a.cost === b.cost && x?.count === y?.count && x?.per === y?.per && x?.burst === y?.burst;
}

function remember(context: Context, key: BaseKey, asked: Cost, sent: number, taken: Taken): void {
  const all = refusals.get(context.connections) ?? new Map<string, Refusal>();
  refusals.set(context.connections, all);
  if (all.size >= MAX_KEYS) all.clear();
  const { remaining, retryAfter } = taken;
  const holdsUntil = sent + Math.min(retryAfter - ROUNDING, LONGEST);
  all.set(key.key, { asked, remaining, holdsUntil, fitsAt: now() + retryAfter });
}

/** A fault that needs a person stays an error. */
function ifDown({ logger, stats }: Context, { spec }: BaseKey, error: unknown): Taken {
  const isDown = error instanceof KeyplanError && !isDenial(error) && !isMismatch(error);
  if (!isDown || spec.ifDown === undefined) throw error;
  warn(logger, "a limit is decided by its `if_down`", error);
  const allowed = spec.ifDown === "allow";
  if (!allowed) stats.of(spec.name).refusals += 1;
  return { allowed, remaining: 0, retryAfter: allowed ? 0 : WAIT_IF_DOWN };
}
