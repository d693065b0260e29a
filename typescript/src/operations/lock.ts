// `hold`: takes a lock, keeps it while the work runs, and releases it.
//
// Redis starts a TTL no earlier than the request for it was sent. So the holder counts from the
// sending, on its own clock, and gives the lock up before the key can have expired.

import { type Context, operate } from "../context.js";
import { failure, KeyplanError } from "../error.js";
import { Invalid } from "../invalid.js";
import type { BaseKey } from "../key/key.js";
import { warn } from "../log.js";
import { IF_EQUAL } from "../lua.js";
import { clearTimeout, now, setTimeout, sleep } from "../transport/clock.js";
import { call, repeatable } from "../transport/command.js";
import { MAX_DELAY } from "../transport/wait.js";
import { type Connected, contextOf } from "./op.js";
import { randomId } from "./params.js";
import { Call } from "./plan.js";

/** What the work under a lock is given. */
export interface Holder {
  /** Aborts if the lock cannot be kept, before it can have passed to another holder. */
  readonly signal: AbortSignal;
  /** Grows with each holder. A database can refuse a write whose fence is lower than one it has seen. */
  readonly fence: number;
}

export interface HoldOptions {
  /** For how many milliseconds to wait for the lock. The default is 0. */
  readonly wait?: number | undefined;
}

/** How `hold` has ended. */
export type Held<T> =
  /** The work ran to its end under the lock. */
  | { readonly kind: "done"; readonly value: T }
  /** Another has the lock, so the work never started. */
  | { readonly kind: "busy" }
  /** The lock could not be kept. Any part of the work may have run. `cause` is what that threw. */
  | { readonly kind: "lost"; readonly cause?: unknown };

export type Work<T> = (holder: Holder) => T | PromiseLike<T>;

const SHORTEST_PAUSE = 4;
const LONGEST_PAUSE = 100;

export async function hold<T>(
  db: Connected,
  key: BaseKey,
  { wait = 0 }: HoldOptions,
  work: Work<T>,
): Promise<Held<T>> {
  const context = contextOf(db, key.spec);
  if (typeof work !== "function") throw new Invalid("a function to run", [], key.entry);
  if (!(typeof wait === "number" && wait >= 0)) {
    throw new Invalid("a wait in milliseconds", [], key.entry);
  }
  const lock = new Lock(context, key);
  return operate(context, { name: "hold", entry: key.entry, key: key.key }, async () => {
    const fence = await lock.acquire(wait);
    if (fence !== undefined) return lock.run(work, fence);
    context.stats.of(key.entry).refusals += 1;
    return { kind: "busy" };
  });
}

/** One caller's attempt to hold a lock. */
class Lock {
  readonly #context: Context;
  readonly #key: BaseKey;
  readonly #ttl: number;
  readonly #token = randomId();
  readonly #lost = new AbortController();
  /** When the last request was sent that has restarted the TTL. */
  #renewed = 0;
  #isOver = false;
  #renewalTimer: NodeJS.Timeout | undefined;
  #deadlineTimer: NodeJS.Timeout | undefined;

  constructor(context: Context, key: BaseKey) {
    this.#context = context;
    this.#key = key;
    this.#ttl = key.spec.ttl ?? 0;
  }

  /** Returns the fence, or nothing if others have the lock for all of `wait`. */
  async acquire(wait: number): Promise<number | undefined> {
    const { router, closing, stats } = this.#context;
    const acquisition = new Call<number | undefined>(this.#key, "hold", [this.#token]);
    const end = now() + wait;
    for (let pause = SHORTEST_PAUSE; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
      this.#renewed = now();
      try {
        const fence = acquisition.decode(await router.send(acquisition.command));
        if (fence !== undefined || now() >= end || closing.aborted) return fence;
      } catch (caught) {
        const error = stats.countFailure(failure(caught, this.#key.entry));
        if (error.isOutcomeUnknown) void this.#release();
        throw error;
      }
      // The jitter keeps waiting callers from coming back together.
      await sleep(Math.min(pause * (1 - Math.random() / 2), end - now()));
    }
  }

  async run<T>(work: Work<T>, fence: number): Promise<Held<T>> {
    let ended: { value: T } | { cause: unknown } | undefined;
    this.#watch();
    try {
      if (!this.#isLost()) ended = { value: await work({ signal: this.#signal(), fence }) };
    } catch (cause) {
      ended = { cause };
    }
    // The work may have stopped early for its signal. If not, the release tells whether it was alone.
    const wasAborted = this.#hasAborted();
    const isInTime = now() < this.#deadline();
    const released = this.#release();
    const wasHeld = !wasAborted && ((await released) ?? isInTime);
    if (ended && "cause" in ended) {
      if (wasAborted) return { kind: "lost", cause: ended.cause };
      throw ended.cause;
    }
    return ended && wasHeld ? { kind: "done", value: ended.value } : { kind: "lost" };
  }

  /** The last tenth of the TTL is left for late timers, and for clocks that differ in speed. */
  #deadline(): number {
    return this.#renewed + 0.9 * this.#ttl;
  }

  /** No timer runs while the work is busy or the process is paused, so the signal reads the clock. */
  #signal(): AbortSignal {
    const { signal } = this.#lost;
    return Object.defineProperties(signal, {
      aborted: { get: () => this.#isLost() },
      throwIfAborted: {
        value: () => {
          if (this.#isLost()) throw signal.reason;
        },
      },
    });
  }

  #hasAborted(): boolean {
    return this.#lost.signal.reason !== undefined;
  }

  #isLost(): boolean {
    if (now() >= this.#deadline()) this.#lose();
    return this.#hasAborted();
  }

  #lose(): void {
    if (this.#isOver) return;
    this.#stop();
    this.#lost.abort(new KeyplanError("Conflict", "the lock is lost", { entry: this.#key.entry }));
  }

  #stop(): void {
    this.#isOver = true;
    clearTimeout(this.#renewalTimer);
    clearTimeout(this.#deadlineTimer);
  }

  /** Sets both timers from the last renewal. */
  #watch(): void {
    clearTimeout(this.#deadlineTimer);
    this.#deadlineTimer = at(this.#deadline(), () => this.#lose());
    this.#renewalTimer = at(this.#renewed + Math.min(this.#ttl, MAX_DELAY) / 3, () =>
      this.#renew(),
    );
  }

  async #renew(): Promise<void> {
    const sent = now();
    const isHeld = await this.#ifHeld("extend", this.#ttl, "a lock could not be renewed");
    if (this.#isOver || this.#isLost()) return;
    if (isHeld === undefined) {
      const pause = Math.min(LONGEST_PAUSE, this.#ttl / 10);
      this.#renewalTimer = at(now() + pause, () => this.#renew());
    } else if (isHeld) {
      this.#renewed = sent;
      this.#watch();
    } else {
      this.#lose();
    }
  }

  #release(): Promise<boolean | undefined> {
    this.#stop();
    return this.#ifHeld("delete", "", "a lock could not be released, and will expire");
  }

  /** Returns whether the key held the token, or nothing if Redis has failed. That is logged. */
  async #ifHeld(action: string, ttl: number | "", message: string): Promise<boolean | undefined> {
    const { router, logger, stats } = this.#context;
    const command = call(IF_EQUAL, [this.#key.key], [ttl, "", "", action, this.#token]);
    try {
      return (await router.send(repeatable(command))) === "1";
    } catch (error) {
      warn(logger, message, stats.countFailure(failure(error, this.#key.entry)));
      return undefined;
    }
  }
}

function at(time: number, act: () => unknown): NodeJS.Timeout {
  return setTimeout(act, Math.min(Math.max(time - now(), 0), MAX_DELAY));
}
