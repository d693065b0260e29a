// Runs a planned operation, and sees to it that a failed write leaves no stale cache.

import { type Context, checkLayout, evict, operate } from "../context.js";
import { failure, isDenial, isMismatch, isOutage, KeyplanError } from "../error.js";
import type { BaseKey } from "../key/key.js";
import type { Spec } from "../key/spec.js";
import { warn } from "../log.js";
import type { OperationSpan } from "../observer.js";
import { type Command, keysOf } from "../transport/command.js";
import { lastReply, type Reply } from "../transport/reply.js";
import type { Router } from "../transport/router.js";
import type { Checks } from "./currency.js";
import { Call, unlink } from "./plan.js";
import { enterScopes } from "./scopes.js";

/** An operation: its commands, with the decoder of their reply. */
export interface Op<T> {
  /** The name of the operation, and that of its entry or script. */
  readonly name: string;
  readonly entry: string;
  /** That of its entry. A script has that of its first key, if it has one. */
  readonly spec: Spec | undefined;
  /**
   * What a write to a cache deletes first: its lease, and the keys that it invalidates. They are
   * commands of their own, since a migrating slot refuses one that names a missing key too.
   */
  readonly deletions: readonly Command[];
  /** The one whose reply is the result. */
  readonly command: Command;
  /** The key that it is on, if it is on one. */
  readonly key?: BaseKey;
  /** What goes first, to tell whether the cached value is current. */
  readonly checks?: Checks | undefined;
  /** Whether its key must first be brought into its scopes. */
  readonly entersScopes?: boolean;
  /** The id of a meter's operation, for a retry. */
  readonly id?: string | undefined;
  /** Whether its result is a hit or a miss. */
  readonly isLookup?: boolean;
  /** Whether an invalid value is logged, and reads as a miss. */
  readonly canMiss?: boolean;
  decode(reply: Reply): T;
  miss?(): T;
  /** Whether the result counts as a refusal. */
  isRefusal?(result: T): boolean;
  /** The command to send next, if the reply to the first calls for one. */
  again?(reply: Reply): Command | undefined;
  /** The keys of the caches that it writes, and so must be deleted if it fails. */
  caches(): readonly string[];
}

export const RUN: unique symbol = Symbol.for("keyplan.run");
export const CONTEXT: unique symbol = Symbol.for("keyplan.context");

/** What an operation of one step runs on: a `Db`, or the `tx` of a transaction. */
export interface Runner {
  /** Only for the compiler, whose error names a missing property. */
  readonly "pass the db that connect returns, not a Redis client": never;
  /** `plan` throws `Invalid` for bad input. */
  [RUN]<T>(plan: () => Op<T>): Promise<T>;
}

/** What every operation runs on: a `Db`. */
export interface Connected extends Runner {
  readonly [CONTEXT]: Context;
}

/** Runs the operation that the catalogue has under `name`. */
export function perform<T>(db: Runner, key: BaseKey, name: string, args?: unknown[]): Promise<T> {
  return runOn(db, () => new Call<T>(key, name, args));
}

export function runOn<T>(db: Runner, plan: () => Op<T>): Promise<T> {
  return typeof db?.[RUN] === "function" ? db[RUN](plan) : Promise.reject(notADb());
}

/** For an operation of several steps, which a transaction cannot take. */
export function contextOf(db: Connected, spec?: Spec): Context {
  if (db?.[CONTEXT] === undefined) throw notADb();
  if (spec) checkLayout(db[CONTEXT], spec);
  return db[CONTEXT];
}

function notADb(): TypeError {
  return new TypeError(
    "expected the `Db` that keyplan's `connect` returns, as the first argument. A Redis client " +
      "will not do, and the `tx` of a transaction takes only operations of one step",
  );
}

export function run<T>(context: Context, plan: () => Op<T>): Promise<T> {
  let op: Op<T>;
  try {
    op = plan();
    if (op.spec) checkLayout(context, op.spec);
  } catch (error) {
    return Promise.reject(error);
  }
  return operate(context, { name: op.name, entry: op.entry, key: op.command.key }, (span) =>
    execute(context, op, span),
  );
}

function execute<T>(context: Context, op: Op<T>, span?: OperationSpan): Promise<T> {
  const isStale = isAwaitingDeletion(context, op);
  if (isStale && op.command.isReadOnly) return Promise.resolve(finish(context, op, null, span));
  const isPlain = context.order.isClear && !op.entersScopes;
  const sent = isPlain
    ? sendChecked(context.router, op)
    : inTurn(context, [op], () => sendChecked(context.router, op));
  return sent.then(
    (reply) => finish(context, op, isStale ? null : reply, span),
    (error) => fail(context, op, error, span),
  );
}

/** Calls `send` once the keys are in their scopes, and earlier operations on them have been sent. */
export function inTurn<T>(
  { order, router }: Context,
  ops: readonly Op<unknown>[],
  send: () => Promise<T>,
): Promise<T> {
  const keys = ops.flatMap(({ deletions, command }) => [...deletions, command].flatMap(keysOf));
  const scoped = ops.flatMap(({ key, entersScopes }) => (key && entersScopes ? [key] : []));
  const enter = async () => {
    for (const result of await enterScopes(router, scoped, false)) {
      if (result instanceof KeyplanError) throw result;
    }
  };
  return order.inTurn(keys, send, scoped.length > 0 ? enter() : undefined);
}

function sendChecked(router: Router, op: Op<unknown>): Promise<Reply> {
  if (op.checks === undefined) return send(router, op);
  return op.checks.around(router, () => send(router, op)).then((outcome) => lastReply([outcome]));
}

/** Whether its result must be a miss, since what Redis holds is still to be deleted. */
export function isAwaitingDeletion({ invalidations }: Context, op: Op<unknown>): boolean {
  return op.canMiss === true && op.key !== undefined && invalidations.covers(op.key);
}

export function finish<T>(context: Context, op: Op<T>, reply: Reply, span?: OperationSpan): T {
  let result: T;
  evictWritten(context, op);
  try {
    result = reply === null && op.canMiss && op.miss ? op.miss() : op.decode(reply);
  } catch (error) {
    return fail(context, op, error, span);
  }
  if (op.isLookup) countLookup(context, op.entry, reply !== null && result !== undefined, span);
  else if (op.isRefusal?.(result)) context.stats.of(op.entry).refusals += 1;
  return result;
}

/** Throws the error, unless it is about what a cache holds. That is only logged. */
export function fail<T>(context: Context, op: Op<T>, caught: unknown, span?: OperationSpan): T {
  evictWritten(context, op);
  const error = context.stats.countFailure(failure(caught, op.entry));
  if (op.canMiss && op.miss && isMismatch(error)) {
    warn(context.logger, "an invalid cached value counts as a miss", error);
    if (op.isLookup) countLookup(context, op.entry, false, span);
    return op.miss();
  }
  // The source changes before its cache is written, so the old value must go in any case.
  if ((isOutage(error) || error.code) && !isDenial(error)) {
    const own = op.spec?.kind === "Scope" ? [op.command] : op.caches().map(unlink);
    if (own.length > 0) context.invalidations.add([...op.deletions, ...own], context.logger);
  }
  throw op.id ? error.with({ operationId: op.id }) : error;
}

export function countLookup(context: Context, entry: string, isHit: boolean, span?: OperationSpan) {
  if (isHit) context.stats.of(entry).hits += 1;
  else context.stats.of(entry).misses += 1;
  span?.hit(isHit);
}

function evictWritten(context: Context, { deletions, command }: Op<unknown>): void {
  if (context.nearCaches.size > 0 && !command.isReadOnly) evict(context, [...deletions, command]);
}

export function send(
  router: Router,
  op: Pick<Op<unknown>, "deletions" | "command" | "again">,
): Promise<Reply> {
  const { deletions, command } = op;
  const sent = deletions.length === 0 ? router.send(command) : router.sendAfter(deletions, command);
  if (op.again === undefined) return sent;
  return sent.then((reply) => {
    const second = op.again?.(reply);
    return second ? router.send(second) : reply;
  });
}
