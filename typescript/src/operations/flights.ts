// Lets the callers of one process share their loads.
//
// A flight is the loads of one key under one lease, and any of them gives its result to all who
// wait. It begins with one load. Another starts only if that one fails or is slow.

import type { Reply } from "../transport/reply.js";
import { Notify } from "../transport/wait.js";

/** After this many failed loads, a caller stops waiting for others. */
const FAILURES = 2;

/** How long callers wait before one of them starts another load. */
const patience = (running: number) => 1000 * Math.min(1 + running, 5);

/**
 * What tells a flight from the others of its key: the lease, since which no write has come, or the
 * router that cannot reach Redis. Without either, nothing shows that another's load is current.
 */
export type Token = string | object | undefined;

class Flight {
  /** The encoded value, or `null` if the source has none. */
  result: Reply | undefined;
  running = 0;
  failures = 0;
  /** When the next load may start. There is none before the first. */
  due: number | undefined;
  /** Those who wait, oldest first. */
  readonly bells = new Set<Notify>();
}

/** By the name of the lease. */
const keys = new Map<string, { callers: number; flights: Map<Token, Flight> }>();

/** Keeps later callers from joining a load that no server could stop. */
export function revoke(lease: string): void {
  // Looking up a new text is slow, even in an empty map.
  const flights = keys.size > 0 ? keys.get(lease)?.flights : undefined;
  for (const token of flights?.keys() ?? []) {
    if (typeof token !== "string") flights?.delete(token);
  }
}

/** A caller of one key. Until it leaves, a load that ends keeps its result for it. */
export class Seat {
  readonly lease: string;
  readonly #key;
  #flight = new Flight();
  #bell: Notify | undefined;
  #earlierFailures = 0;
  #mayLoad = false;
  #isLoading = false;

  constructor(lease: string) {
    this.lease = lease;
    this.#key = keys.get(lease) ?? { callers: 0, flights: new Map<Token, Flight>() };
    this.#key.callers += 1;
    keys.set(lease, this.#key);
  }

  /** `bell` rings when a load of the flight ends. */
  join(token: Token, bell: Notify): void {
    const { flights } = this.#key;
    for (const [other, flight] of flights) {
      const isCurrent = other === token && typeof token === "string";
      if (!isCurrent && (flight.result !== undefined || flight.bells.size === 0)) {
        flights.delete(other);
      }
    }
    this.#flight = flights.get(token) ?? this.#flight;
    if (token !== undefined) flights.set(token, this.#flight);
    this.#earlierFailures = this.#flight.failures;
    this.#bell = bell;
    this.#flight.bells.add(bell);
  }

  /** The result of another's load, if there is one. A caller that cannot use it then loads alone. */
  takeResult(): Reply | undefined {
    const { result } = this.#flight;
    if (result === undefined) return undefined;
    this.#stopWaiting();
    this.#flight = new Flight();
    return result;
  }

  /** Until when the caller must wait for the loads of others, if at all. */
  waitsUntil(now: number): number | undefined {
    const flight = this.#flight;
    if (flight.due === undefined || this.#mayLoad) return undefined;
    if (flight.due > now && flight.failures - this.#earlierFailures < FAILURES) return flight.due;
    this.#mayLoad = true;
    flight.due = now + patience(flight.running + 1);
    return undefined;
  }

  startLoad(now: number): void {
    this.#isLoading = true;
    this.#flight.running += 1;
    this.#flight.due = now + patience(this.#flight.running);
  }

  /** A load without a result has failed. */
  endLoad(result?: Reply): void {
    const flight = this.#flight;
    if (!this.#isLoading) return;
    this.#isLoading = false;
    flight.running -= 1;
    if (result === undefined) {
      flight.failures += 1;
      flight.due = 0;
    } else {
      flight.result = result;
    }
    // The newest caller loads next. One that has waited long is likely to give up soon.
    for (const bell of [...flight.bells].reverse()) bell.notify();
  }

  leave(): void {
    this.endLoad();
    this.#stopWaiting();
    this.#key.callers -= 1;
    if (this.#key.callers === 0) keys.delete(this.lease);
  }

  #stopWaiting(): void {
    if (this.#bell) this.#flight.bells.delete(this.#bell);
  }
}

/**
 * Waits until each miss has a result that `accept` takes, or may load. Returns those that must load.
 *
 * They all start at one moment, so two callers with several keys never wait for each other.
 */
export async function share<M extends { readonly seat: Seat; readonly token: Token }>(
  misses: readonly M[],
  accept: (miss: M, result: Reply) => boolean,
): Promise<readonly M[]> {
  const bell = new Notify();
  for (const { seat, token } of misses) seat.join(token, bell);
  for (let open = misses; ; ) {
    open = open.filter((miss) => {
      const result = miss.seat.takeResult();
      return result === undefined || !accept(miss, result);
    });
    const now = performance.now();
    const until = open.reduce(
      (soonest, { seat }) => Math.min(soonest, seat.waitsUntil(now) ?? Infinity),
      Infinity,
    );
    if (until === Infinity) {
      for (const { seat } of open) seat.startLoad(now);
      return open;
    }
    await bell.wait(until - now);
  }
}
