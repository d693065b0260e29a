import { failure, KeyplanError } from "../error.js";
import { lastReply } from "../transport/reply.js";
import { slotOf } from "../transport/slot.js";
import { type Context, type Op, RUN, type Runner, recover, revokeLoads } from "./op.js";

export interface TransactionOptions {
  /** Allows keys in different slots, for a program that will never run on a cluster. */
  readonly onOneServer?: boolean;
}

export function checkOneSlot(keys: readonly string[], subject: string): void {
  const slots = keys.map(slotOf);
  if (slots.every((slot) => slot === slots[0])) return;
  const text = `${subject}'s keys must share a cluster slot; give them one hash tag`;
  throw new KeyplanError("CrossSlot", text);
}

export async function transaction(
  { router, logger }: Context,
  build: (tx: Runner) => readonly unknown[],
  { onOneServer = false }: TransactionOptions,
): Promise<unknown[]> {
  const ops: Op<unknown>[] = [];
  const results: Promise<unknown>[] = [];
  let isOpen = true;
  let finish: (outcomes: Promise<(() => unknown)[]>) => void = () => {};
  const finished = new Promise<(() => unknown)[]>((resolve) => (finish = resolve));
  const tx: Runner = {
    // It throws at once for bad input, so that nothing is sent.
    [RUN]<T>(plan: () => Op<T>) {
      if (!isOpen) throw new TypeError("a transaction takes operations only while it is built");
      const place = ops.push(plan()) - 1;
      const result = finished.then((readers) => readers[place]?.() as T);
      result.catch(() => {});
      results.push(result);
      return result;
    },
  };
  const send = async () => {
    ops.forEach(revokeLoads);
    const commands = ops.flatMap(({ deletions, command }) => [...deletions, command]);
    const keys = commands.map(({ key }) => key).filter((key) => key !== "");
    if (!onOneServer || router.isCluster) checkOneSlot(keys, "a transaction");
    const outcomes = commands.length > 0 ? await router.transact(commands) : [];
    let end = 0;
    return ops.map((op) => {
      const own = outcomes.slice(end, end + op.deletions.length + 1);
      end += own.length;
      return () => {
        try {
          return op.decode(lastReply(own));
        } catch (error) {
          return recover(logger, op, error);
        }
      };
    });
  };
  const given = build(tx);
  isOpen = false;
  if (!Array.isArray(given)) {
    throw new TypeError("a transaction's function must return an array, and cannot be async");
  }
  finish(send());
  await finished.catch((error) => {
    throw ops[0] ? failure(error, ops[0].subject) : error;
  });
  // An operation that the function did not return must not fail unseen.
  await Promise.all(results);
  return Promise.all(given);
}
