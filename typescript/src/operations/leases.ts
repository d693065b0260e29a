// Takes the leases of a cache fill.
//
// With `stale`, `single_flight: fleet` or `source_lag`, `turn.lua` gives them out. It also says
// whether the caller gives a stale value, refreshes it, or waits for another process.

import type { Context } from "../context.js";
import { isMismatch, KeyplanError } from "../error.js";
import { now, sleep } from "../transport/clock.js";
import { flag, list, type Outcome, type Reply, text } from "../transport/reply.js";
import { withTimeout } from "../transport/wait.js";
import { isCollection } from "./contents.js";
import { ALL, Checks } from "./currency.js";
import { get, read, take, takesTurns, turn } from "./fills.js";
import { decodeFound, late, type Miss, merged, readLimit, sendWithin, tolerate } from "./miss.js";
import { randomId } from "./params.js";
import { enterScopes } from "./scopes.js";

/** What the lease of a collection holds once that is loaded and empty. */
const EMPTY = "empty";
const NO_LEASE = "a lease could not be taken, so the loaded value is not cached";

/** How long a caller waits for the load of another process, and how often it looks meanwhile. */
const FLEET_WAIT = 2000;
const pollDelay = (waited: number) => Math.min(Math.max(waited / 4, 5), 100);

/** What Redis says when it is asked for a lease. `turn.lua` explains each verdict. */
interface Grant {
  readonly verdict: string;
  readonly token: string | undefined;
  /** Whether the key holds a collection that is loaded and empty. */
  readonly isEmpty: boolean;
}

/** Sets the token of each miss, or its value if that has come in the meantime. */
export async function takeLeases(context: Context, misses: readonly Miss[]): Promise<void> {
  const scoped = misses.filter(({ key, mayLease }) => mayLease && key.spec.scopes);
  if (scoped.length > 0) await enter(context, scoped);
  const started = now();
  for (let open = misses; ; await sleep(pollDelay(now() - started))) {
    await ask(
      context,
      open.filter(({ mayLease }) => mayLease),
    );
    open = open.filter(({ value }) => value === undefined);
    // A caller that has a load of its own to run must not wait, or two could wait for each other.
    const areAnothers = open.length > 0 && open.every(({ verdict }) => verdict === "wait");
    if (!areAnothers || now() - started >= FLEET_WAIT) return;
  }
}

async function enter(context: Context, misses: readonly Miss[]): Promise<void> {
  const entered = enterScopes(
    context.router,
    misses.map(({ key }) => key),
    true,
  );
  const results = await withTimeout(readLimit(2 * misses.length), entered, () => misses.map(late));
  for (const [place, miss] of misses.entries()) {
    const isLagging = results[place];
    if (isLagging instanceof KeyplanError) tolerate(context, miss.key, isLagging, NO_LEASE);
    miss.mayLease = isLagging === false;
  }
}

/** Takes each lease unless it stands, and then reads its key again. */
async function ask(context: Context, misses: readonly Miss[]): Promise<void> {
  const own = randomId();
  const takes = misses.map(({ key, lease }) =>
    takesTurns(key.spec) ? turn(context, "ask", key, own) : take({ lease, token: own }),
  );
  const limit = readLimit(2 * misses.length);
  // As a rule all are still missing, which one command can tell.
  const exists = get(
    "",
    "EXISTS",
    misses.map(({ key }) => key.key),
  );
  const mayMerge = misses.length > 1 && !misses.some(({ key }) => takesTurns(key.spec));
  let outcomes = mayMerge ? await merged(context, [...takes, exists], limit) : undefined;
  const count = outcomes?.pop();
  if (outcomes === undefined || (!(count instanceof KeyplanError) && flag(count))) {
    outcomes = await sendWithin(context, [...takes, ...misses.map(({ key }) => read(key))], limit);
  }
  for (const [place, miss] of misses.entries()) {
    const [lease = null, stored = null] = [outcomes[place], outcomes[misses.length + place]];
    if (lease instanceof KeyplanError) {
      // Without a verdict, nothing tells whether a value that can be stale is so.
      const verdict = miss.key.spec.stale ? "load" : "read";
      apply(miss, { verdict, token: undefined, isEmpty: false }, stored);
      if (miss.value === undefined) tolerate(context, miss.key, lease, NO_LEASE);
    } else {
      apply(miss, takesTurns(miss.key.spec) ? grantOf(lease) : plainGrant(lease, own), stored);
    }
    miss.isShared = miss.token !== undefined && miss.token !== own;
  }
}

function apply(miss: Miss, { verdict, token, isEmpty }: Grant, stored: Outcome): void {
  const found = decodeFound(miss.key, stored, isEmpty && isCollection(miss.key.spec));
  const valid = found instanceof KeyplanError ? undefined : found;
  miss.verdict = verdict;
  miss.token = token;
  miss.isInvalid = found instanceof KeyplanError && isMismatch(found);
  miss.isStale = valid !== undefined && (verdict === "serve" || verdict === "refresh");
  if (verdict === "refresh") miss.old = valid;
  else if (verdict === "read" || verdict === "serve") miss.value = valid;
}

function grantOf(reply: Reply): Grant {
  const [verdict, token, isEmpty] = list(reply);
  return { verdict: text(verdict), token: text(token) || undefined, isEmpty: flag(isEmpty) };
}

/** What `SET NX GET` has said, by the token that stood before it. */
function plainGrant(standing: Reply, own: string): Grant {
  const token = standing === null ? own : text(standing);
  const isEmpty = token === EMPTY;
  return { verdict: "read", token: isEmpty ? undefined : token, isEmpty };
}

/**
 * Reports a failed load, and returns the valid contents that may be given in its place. It reads the
 * key again, since that may have been deleted during the load.
 */
export async function fallBack(context: Context, { key, token }: Miss): Promise<Reply | undefined> {
  if (!takesTurns(key.spec)) return undefined;
  const checks = Checks.of(key, { ...ALL, checksAge: false }, true);
  const mayServe = key.spec.stale && !context.invalidations.covers(key);
  const commands = [
    ...(checks?.commands ?? []),
    turn(context, "failed", key, token ?? ""),
    read(key),
  ];
  const outcomes = await sendWithin(context, commands, readLimit(2));
  const [report = null, stored = null] = outcomes.splice(-2);
  if (!mayServe || report instanceof KeyplanError || stored instanceof KeyplanError)
    return undefined;
  if (checks && checks.filter(outcomes, "current") !== "current") return undefined;
  const found = decodeFound(key, stored, grantOf(report).isEmpty && isCollection(key.spec));
  return found === undefined || found instanceof KeyplanError ? undefined : stored;
}
