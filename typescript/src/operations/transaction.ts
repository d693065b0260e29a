import { type Context, checkLayout, operate } from "../context.js";
import { KeyplanError } from "../error.js";
import { lastReply, type Outcome } from "../transport/reply.js";
import { slotOf } from "../transport/slot.js";
import { fail, finish, inTurn, isAwaitingDeletion, type Op, RUN, type Runner } from "./op.js";

export function checkOneSlot(keys: readonly string[], subject: string): void {
  const slots = keys.map(slotOf);
  if (slots.every((slot) => slot === slots[0])) return;
  const text = `${subject}'s keys must share a cluster slot; give them one hash tag, or put \`cluster: false\` in the registry`;
  throw new KeyplanError("CrossSlot", text);
}

export async function transaction(
  context: Context,
  build: (tx: Runner) => readonly unknown[],
): Promise<unknown[]> {
  const ops: Op<unknown>[] = [];
  const results: Promise<unknown>[] = [];
  let isOpen = true;
  let start: (sent: Promise<Outcome[][]>) => void = () => {};
  const sent = new Promise<Outcome[][]>((resolve) => (start = resolve));
  const tx: Pick<Runner, typeof RUN> = {
    // It throws at once for bad input, so that nothing is sent.
    [RUN]<T>(plan: () => Op<T>) {
      if (!isOpen) throw new TypeError("a transaction takes operations only while it is built");
      const op = plan();
      if (op.spec) checkLayout(context, op.spec);
      const place = ops.push(op) - 1;
      const isStale = isAwaitingDeletion(context, op);
      const result = sent
        .then((outcomes) => lastReply(outcomes[place] ?? []))
        .then(
          (reply) => finish(context, op, isStale ? null : reply),
          (error) => fail(context, op, error),
        );
      result.catch(() => {});
      results.push(result);
      return result;
    },
  };
  const given = build(tx as Runner);
  isOpen = false;
  if (!Array.isArray(given)) {
    throw new TypeError("a transaction's function must return an array, and cannot be async");
  }
  // An operation that the function did not return must not fail unseen.
  await operate(context, { name: "transaction", size: ops.length }, () => {
    start(send(context, ops));
    return Promise.all(results);
  });
  return Promise.all(given);
}

/** Returns the outcomes of each operation's commands. */
async function send(context: Context, ops: readonly Op<unknown>[]) {
  const { router } = context;
  const commands = ops.flatMap(({ deletions, command }) => [...deletions, command]);
  const keys = commands.map(({ key }) => key).filter((key) => key !== "");
  if (ops.some(({ spec }) => spec && !spec.singleServer)) checkOneSlot(keys, "a transaction");
  if (commands.length === 0) return [];
  // A generation can be in any slot, so the checks go before the transaction.
  const [checked, outcomes] = await inTurn(context, ops, () =>
    Promise.all([
      Promise.all(ops.map(({ checks }) => checks && router.pipeline(checks.commands))),
      router.transact(commands),
    ]),
  );
  let end = 0;
  return ops.map(({ deletions, checks }, place) => {
    const first = end;
    end += deletions.length + 1;
    const reply = outcomes[end - 1] ?? null;
    const current = checks ? checks.filter(checked[place] ?? [], reply) : reply;
    return [...outcomes.slice(first, end - 1), current];
  });
}
