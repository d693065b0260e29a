import { type Context, operate } from "../context.js";
import { failure, isMismatch } from "../error.js";
import { type Logger, warn } from "../log.js";
import type { Command } from "../transport/command.js";
import type { Reply } from "../transport/reply.js";
import type { Router } from "../transport/router.js";
import { revoke } from "./flights.js";

export type { Context };

/** An operation: its commands, with the decoder of their reply. */
export interface Op<T> {
  /** The name of its entry or script. */
  readonly subject: string;
  /**
   * What a write to a cache deletes first: its lease, and the keys that it invalidates. They are
   * commands of their own, since a migrating slot refuses one that names a missing key too.
   */
  readonly deletions: readonly Command[];
  /** The one whose reply is the result. */
  readonly command: Command;
  decode(reply: Reply): T;
  /** What a cache gives in place of an invalid value. */
  readonly miss?: (() => T) | undefined;
  /** The command to send next, if the reply to the first calls for one. */
  readonly again?: ((reply: Reply) => Command | undefined) | undefined;
}

export const RUN: unique symbol = Symbol.for("keyplan.run");
export const CONTEXT: unique symbol = Symbol.for("keyplan.context");

/** What an operation of one step runs on: a `Db`, or the `tx` of a transaction. */
export interface Runner {
  /** `plan` throws `Invalid` for bad input. */
  [RUN]<T>(plan: () => Op<T>): Promise<T>;
}

/** What every operation runs on: a `Db`. */
export interface Connected extends Runner {
  readonly [CONTEXT]: Context;
}

export function run<T>(context: Context, plan: () => Op<T>): Promise<T> {
  const { router, logger } = context;
  let op: Op<T>;
  try {
    op = plan();
  } catch (error) {
    return Promise.reject(error);
  }
  return operate(context, { name: "run", entry: op.subject }, () =>
    send(router, op).then(
      (reply) => finish(logger, op, reply),
      (error) => recover(logger, op, error),
    ),
  );
}

function finish<T>(logger: Logger, op: Op<T>, reply: Reply): T {
  try {
    return op.decode(reply);
  } catch (error) {
    return recover(logger, op, error);
  }
}

function send(router: Router, op: Op<unknown>): Promise<Reply> {
  const { deletions, command, again } = op;
  revokeLoads(op);
  const sent = deletions.length === 0 ? router.send(command) : router.sendAfter(deletions, command);
  if (again === undefined) return sent;
  return sent.then((reply) => {
    const second = again(reply);
    return second ? router.send(second) : reply;
  });
}

/** Tells this process's loads of a write that is about to be sent. */
export function revokeLoads({ deletions }: Op<unknown>): void {
  for (const { key } of deletions) revoke(key);
}

/** Throws the error, unless it is about what a cache holds. That is only logged. */
export function recover<T>(
  logger: Logger,
  { subject, miss }: Pick<Op<T>, "subject" | "miss">,
  caught: unknown,
): T {
  const error = failure(caught, subject);
  if (miss === undefined || !isMismatch(error)) throw error;
  warn(logger, "an invalid cached value counts as a miss", error);
  return miss();
}
