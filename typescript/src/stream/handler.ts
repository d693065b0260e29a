// What a consumer's handler sees.

import { shareAcrossCopies } from "../copies.js";
import { Invalid } from "../invalid.js";
import { now } from "../transport/clock.js";
import type { Pending } from "./client.js";

/** What a handler is told besides the event. */
export interface Delivery {
  /** The entry's id. It is the same at each attempt, so it can make a handler idempotent. */
  readonly id: string;
  /** Which attempt this is, from 1. An attempt that a crash cut short may not be counted. */
  readonly attempt: number;
  /** Aborts when the call passes the group's `timeout`. The entry is then tried again. */
  readonly signal: AbortSignal;
}

/** What it throws is logged and kept with a dead letter, so keep secrets out of that. */
export type Handler<V> = (event: V, delivery: Delivery) => unknown;

/** Throw it from a handler for an event that can never work. It goes to the dead letters now. */
export class Rejection extends Error {
  override readonly name = "Rejection";

  static {
    shareAcrossCopies(Rejection, "Rejection");
  }
}

/** Throw it from a handler to fail this attempt, and have the next one after `delay` milliseconds. */
export class RetryAfter extends Error {
  override readonly name = "RetryAfter";
  readonly delay: number;

  constructor(delay: number, message = "the handler asked for a later attempt") {
    super(message);
    if (!Number.isFinite(delay)) throw new Invalid("a delay in milliseconds");
    this.delay = Math.min(Math.max(Math.ceil(delay), 0), Number.MAX_SAFE_INTEGER);
  }

  static {
    shareAcrossCopies(RetryAfter, "RetryAfter");
  }
}

/** One call of a handler. */
export class Call implements Delivery {
  readonly id: string;
  readonly attempt: number;
  declare readonly signal: AbortSignal;
  readonly #entry: Pending;
  readonly #since = now();
  #controller: AbortController | undefined;

  /** A signal is slow to make, so that waits for its first use. A spread still copies it. */
  static readonly #SIGNAL = {
    enumerable: true,
    get(this: Call) {
      return this.controller.signal;
    },
  };

  constructor(entry: Pending) {
    this.id = entry.id;
    this.attempt = entry.attempt;
    this.#entry = entry;
    Object.defineProperty(this, "signal", Call.#SIGNAL);
  }

  get entry(): Pending {
    return this.#entry;
  }

  get since(): number {
    return this.#since;
  }

  get controller(): AbortController {
    this.#controller ??= new AbortController();
    return this.#controller;
  }
}
