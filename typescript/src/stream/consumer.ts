// The loop that calls a handler for each event of a group. It is the twin of the Rust engine's
// consumer, whose `mod.rs` has the states of an entry and the invariants.

import { randomUUID } from "node:crypto";
import type { FlatCodec } from "../codec/codec.js";
import type { Context } from "../context.js";
import { failure, isDenial, isLoginFailure } from "../error.js";
import { Invalid } from "../invalid.js";
import type { BaseKey } from "../key/key.js";
import type { Group, Spec } from "../key/spec.js";
import type { Lifecycle } from "../lifecycle.js";
import { type Logger, warn } from "../log.js";
import { clearInterval, nextTurn, now, setInterval } from "../transport/clock.js";
import { backoff, Notify } from "../transport/wait.js";
import { type ConsumerStats, GroupClient, type Pending } from "./client.js";
import { eventOf } from "./entries.js";
import { Call, type Handler, Rejection, RetryAfter } from "./handler.js";

/** The longest that a read blocks. */
const LONGEST_BLOCK = 2000;
/** An acknowledgement waits about this long for a read to carry it. */
const LONGEST_TICK = 100;
/** How often a consumer asks whether the server is out of memory, while it finishes entries. */
const OOM_INTERVAL = 1000;
/** How often it asks while it finishes none, and so frees nothing. */
const IDLE_OOM_INTERVAL = 30_000;
const MAX_REASON_LENGTH = 500;

/** Settings of a consumer. */
export interface ConsumerOptions {
  /** Stops the consumer. The calls in progress finish, and the entries behind them go back. */
  readonly signal?: AbortSignal | undefined;
  /**
   * The name that `XINFO CONSUMERS` shows. No two live consumers of a group may share one, and none
   * may begin with `keyplan:`. The default is random.
   */
  readonly name?: string;
  /** The most entries that one read takes. The default is 100. */
  readonly batchSize?: number;
  /** How many calls are in progress at once. Above 1 they end in any order. The default is 1. */
  readonly concurrency?: number;
}

interface Search {
  readonly origin: string;
  due: number;
}

export class Consumer<V> {
  readonly #spec: Spec<FlatCodec<V>>;
  readonly #group: Group;
  readonly #handler: Handler<V>;
  readonly #client: GroupClient;
  readonly #logger: Logger;
  readonly #lifecycle: Lifecycle;
  readonly #signal: AbortSignal | undefined;
  readonly #batchSize: number;
  readonly #concurrency: number;
  /** How often the server is told what is new. A batch is sized to take as long. */
  readonly #tick: number;
  /** Notified when a call ends, and at shutdown. */
  readonly #changed = new Notify();
  /** Fetched and not started, with the next one last. These are never renewed. */
  #waiting: Pending[] = [];
  readonly #calls = new Set<Call>();
  /** When the last batch came, and its size. */
  #batch = { since: 0, size: 0 };
  /** How many entries the next fetch asks for. It follows the handler, so slow work is shared out. */
  #count = 1;
  /** When to search the stream, and its dead letters, for entries that are due. */
  readonly #searches: [Search, Search];
  /** How many were claimed since the last read. New entries get their turn too. */
  #claimed = 0;
  /** Whether a read blocks that a shutdown would not wait for. It stays set if that is cut off. */
  #isInIdleRead = false;

  constructor(
    context: Context,
    { spec, key }: BaseKey<FlatCodec<V>>,
    group: Group,
    options: ConsumerOptions,
    handler: Handler<V>,
  ) {
    const { signal, name = randomUUID(), batchSize = 100, concurrency = 1 } = options;
    if (typeof handler !== "function") throw new Invalid("a handler, after the options");
    if (typeof name !== "string" || name.startsWith("keyplan:")) {
      throw new Invalid("a consumer name that does not begin with `keyplan:`");
    }
    if (![batchSize, concurrency].every((count) => Number.isSafeInteger(count) && count > 0)) {
      throw new Invalid("a `batchSize` and a `concurrency` that are whole numbers from 1");
    }
    this.#spec = spec;
    this.#group = group;
    this.#handler = handler;
    this.#client = new GroupClient(context, spec, key, group, name);
    this.#logger = context.logger;
    this.#lifecycle = context.lifecycle;
    this.#signal = signal;
    this.#batchSize = batchSize;
    this.#concurrency = concurrency;
    this.#tick = Math.min(Math.max(group.retryAfter / 8, 1), LONGEST_TICK);
    this.#searches = [
      { origin: key, due: 0 },
      { origin: this.#client.dead, due: 0 },
    ];
  }

  /** Runs until the signal aborts or the `Db` is closed. */
  run(): Promise<ConsumerStats> {
    return this.#lifecycle.track(() => this.#run(), this.#spec.name);
  }

  get #isStopping(): boolean {
    return this.#signal?.aborted === true || this.#lifecycle.closing.aborted;
  }

  /** Whether the entries that wait could soon look abandoned. */
  get #hasStale(): boolean {
    return this.#waiting.length > 0 && now() - this.#batch.since >= this.#group.retryAfter / 2;
  }

  async #run(): Promise<ConsumerStats> {
    const wake = () => {
      this.#changed.notify();
      if (this.#isInIdleRead) this.#client.disconnect();
    };
    const leaveDb = this.#lifecycle.onClosing(wake);
    this.#signal?.addEventListener("abort", wake);
    const stopUpkeep = this.#startUpkeep();
    try {
      await this.#work();
    } finally {
      this.#signal?.removeEventListener("abort", wake);
      leaveDb();
      this.#releaseWaiting();
      while (this.#calls.size > 0) await this.#changed.wait();
      await stopUpkeep();
      await this.#leave();
    }
    return this.#client.stats;
  }

  async #work(): Promise<void> {
    let failures = 0;
    let turnSince = now();
    for (let hasJoined = false; !this.#isStopping; ) {
      try {
        if (!hasJoined) await this.#client.join();
        hasJoined = true;
        if (now() - turnSince > this.#tick) {
          // Handlers that never wait would keep the timers, and so the renewals, from running.
          await nextTurn();
          turnSince = now();
        } else {
          await this.#step();
          failures = 0;
        }
      } catch (caught) {
        if (this.#isStopping && this.#isInIdleRead) return;
        this.#isInIdleRead = false;
        const error = failure(caught, this.#spec.name);
        // A password that has worked is being rotated, and the new one is on its way.
        const isRotation = this.#client.hasEverJoined && isLoginFailure(error);
        if ((isDenial(error) && !isRotation) || error.kind === "WrongStructure") throw error;
        hasJoined = false;
        this.#releaseWaiting();
        warn(this.#logger, "the consumer is trying again", error);
        await this.#changed.wait(backoff(failures++));
      }
    }
  }

  /** Starts one entry, or fetches some, or waits until it can. */
  #step(): Promise<void> | undefined {
    if (this.#calls.size >= this.#concurrency) return this.#changed.wait();
    // After a pause of this process, another may be handling their successors by now.
    if (this.#group.orderedBy !== undefined && this.#hasStale) this.#releaseWaiting();
    const entry = this.#waiting.at(-1);
    const pause = this.#calls.size > 0 ? this.#isolationLeft(entry?.isSuspect === true) : 0;
    if (pause > 0) return this.#changed.wait(pause);
    if (entry === undefined) return this.#fetch();
    if (entry.isSuspect) return this.#startSuspect(entry);
    this.#waiting.pop();
    this.#start(entry);
    return undefined;
  }

  /** The attempt is counted first, since a crash would leave no chance to. */
  async #startSuspect(entry: Pending): Promise<void> {
    const count = { entry, action: "renew", attempts: entry.attempt } as const;
    const [, [isHeld]] = await Promise.all([
      this.#client.acknowledge(),
      this.#client.report([count]),
    ]);
    if (!isHeld) this.#waiting = [];
    if (this.#waiting.pop() === entry) this.#start(entry);
  }

  /** A suspect runs alone, so that a crash is its own. A slow call holds others up only briefly. */
  #isolationLeft(isSuspectNext: boolean): number {
    let latest = -Infinity;
    for (const { entry, since } of this.#calls)
      if (isSuspectNext || entry.isSuspect) latest = since;
    return latest + this.#group.retryAfter / 8 - now();
  }

  async #fetch(): Promise<void> {
    const { since, size } = this.#batch;
    if (size > 0) {
      const fitting = Math.floor((this.#tick * size) / (now() - since));
      this.#count = Math.max(Math.min(fitting, this.#count * 8, this.#batchSize), 1);
      this.#batch = { since, size: 0 };
    }
    if (this.#client.needsSearch) this.#searches[0].due = now();
    this.#client.needsSearch = false;
    await this.#client.flush();
    const search = this.#searches.reduce((a, b) => (b.due < a.due ? b : a));
    const mostHeld = Math.max(this.#concurrency + 2 * this.#batchSize, 250);
    const isOrdered = this.#group.orderedBy !== undefined;
    const asked = now();
    let entries: Pending[] = [];
    if (search.due <= now() && this.#claimed < mostHeld) {
      const held = [...this.#calls].map(({ entry }) => entry);
      const takesSuspect = !held.some(({ isSuspect }) => isSuspect);
      const due = await this.#client.claimDue(search.origin, this.#count, takesSuspect, mostHeld);
      search.due = now() + due.pause;
      this.#claimed += Math.max(due.entries.length, 1);
      // All else may be blocked, so the next entries of the stream get their turn.
      const isShort = search === this.#searches[0] && due.entries.length < this.#count;
      if (isOrdered && isShort) this.#claimed = mostHeld;
      // One can still be in this consumer's hands, if its renewals did not get through.
      const running = new Set(held.map(({ origin, idInOrigin }) => `${idInOrigin} ${origin}`));
      entries = due.entries.filter(
        ({ origin, idInOrigin }) => !running.has(`${idInOrigin} ${origin}`),
      );
    } else {
      // Reports queue up behind a read that blocks. The dead letters get no wake-up of their own,
      // which would cost an idle consumer a command.
      const isIdle = this.#calls.size === 0 && this.#client.isFlushed && !this.#isStopping;
      const wait = search.due <= now() ? 0 : this.#searches[0].due - now();
      const blocks = Math.min(wait, isIdle ? LONGEST_BLOCK : isOrdered ? 0 : this.#tick);
      this.#isInIdleRead = blocks > this.#tick;
      const read = await this.#client.readNew(isOrdered ? this.#batchSize : this.#count, blocks);
      this.#isInIdleRead = false;
      this.#claimed = 0;
      if (isOrdered) await this.#afterOrderedRead(read.length, wait);
      else entries = read;
    }
    this.#waiting = entries.reverse();
    // The reply may have lain unread, which matters where a late start would break the order.
    this.#batch = { since: isOrdered ? asked : now(), size: entries.length };
  }

  /**
   * What an ordered group has read comes only through a search. While handlers run, its reads do not
   * block, since each handler that ends may make a successor due.
   */
  async #afterOrderedRead(count: number, untilSearch: number): Promise<void> {
    if (count > 0) this.#searches[0].due = now();
    else if (this.#calls.size > 0 && !this.#client.needsSearch) {
      await this.#changed.wait(Math.min(untilSearch, this.#tick));
    }
  }

  #start(entry: Pending): void {
    const { attempt } = entry;
    const event = eventOf(this.#spec, entry.fields);
    if (event instanceof Invalid) {
      this.#client.countInvalid();
      const { message } = new Invalid(event.expected, event.steps);
      this.#deadLetter(entry, attempt - 1, `invalid: ${message}`);
    } else if (attempt > this.#group.maxAttempts) {
      this.#deadLetter(entry, attempt - 1, "out of attempts: the last one never ended");
    } else {
      void this.#call(new Call(entry), event);
    }
  }

  async #call(call: Call, event: V): Promise<void> {
    this.#calls.add(call);
    try {
      await this.#handler(event, call);
    } catch (thrown) {
      if (this.#end(call)) this.#fail(call.entry, thrown);
      return;
    }
    if (this.#end(call)) this.#client.finish(call.entry);
  }

  /** Returns `false` for a call that has timed out already. */
  #end(call: Call): boolean {
    this.#changed.notify();
    return this.#calls.delete(call);
  }

  #fail(entry: Pending, thrown: unknown): void {
    const { id, attempt: attempts } = entry;
    const { message = thrown } = Object(thrown);
    const reason = typeof message === "string" ? message : "the handler threw no error";
    if (thrown instanceof Rejection) {
      this.#deadLetter(entry, attempts, `rejected: ${reason}`);
    } else if (attempts >= this.#group.maxAttempts) {
      this.#deadLetter(entry, attempts, `out of attempts: ${reason}`);
    } else {
      this.#client.count("failed");
      this.#client.log(
        "warn",
        id,
        `entry ${id} failed attempt ${attempts}, and will be retried: ${reason}`,
      );
      const detail = thrown instanceof RetryAfter ? `${thrown.delay}` : undefined;
      this.#client.queue({ entry, action: "retry", attempts, detail });
    }
  }

  #deadLetter(entry: Pending, attempts: number, whole: string): void {
    const detail = whole.slice(0, MAX_REASON_LENGTH).toWellFormed();
    this.#client.queue({ entry, action: "dead_letter", attempts, detail });
  }

  /** Hands every entry that waits back to the group. */
  #releaseWaiting(): void {
    for (const entry of this.#waiting.splice(0).reverse()) {
      const action = entry.isSuspect ? "release_suspect" : "release";
      this.#client.queue({ entry, action, attempts: entry.attempt - 1 });
      // They come before newer entries, which keeps the order for a consumer that is alone.
      for (const search of this.#searches) search.due = 0;
      this.#claimed = 0;
    }
  }

  /** Keeps the server up to date, whatever the handlers do. Returns the function that stops it. */
  #startUpkeep(): () => Promise<unknown> {
    const client = this.#client;
    let renewedAt = now();
    let checked = { at: -Infinity, finished: 0 };
    let sending: Promise<unknown> | undefined;
    const timer = setInterval(() => {
      this.#supervise();
      if (sending) return;
      if (now() - renewedAt >= this.#group.retryAfter / 4) {
        renewedAt = now();
        for (const { entry } of this.#calls) {
          const attempts = entry.attempt - (entry.isSuspect ? 0 : 1);
          client.queue({ entry, action: "renew", attempts });
        }
      }
      const finished = client.stats.handled + client.stats.deadLettered;
      const interval = finished === checked.finished ? IDLE_OOM_INTERVAL : OOM_INTERVAL;
      const checks = client.wasOom || now() - checked.at >= interval;
      if (checks) checked = { at: now(), finished };
      const sends = [client.acknowledge(), client.flush(), checks && client.trimOnOom()];
      sending = Promise.allSettled(sends).then(() => (sending = undefined));
    }, this.#tick);
    return async () => {
      clearInterval(timer);
      await sending;
    };
  }

  /** Ends the calls that have timed out, and hands back what waits behind a slow one. */
  #supervise(): void {
    const { timeout = Infinity } = this.#group;
    const count = this.#waiting.length;
    if (this.#hasStale) {
      this.#releaseWaiting();
      this.#client.log(
        "warn",
        undefined,
        `a handler is slow, so ${count} entries go back to the group`,
      );
    }
    for (const call of this.#calls) {
      if (now() - call.since < timeout) break;
      const error = new Error("the handler timed out");
      this.#end(call);
      this.#fail(call.entry, error);
      call.controller.abort(error);
    }
  }

  async #leave(): Promise<void> {
    try {
      if (this.#isInIdleRead) await this.#client.leave();
      await this.#client.flush();
      await this.#client.acknowledge();
      if (this.#client.wasOom) await this.#client.trimOnOom();
    } catch (error) {
      throw failure(error, this.#spec.name);
    } finally {
      this.#client.disconnect();
    }
  }
}
