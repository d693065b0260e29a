// Lets the callers of one `Db` share their loads, without ever sharing a stale result.
//
// A flight is the loads of one key whose outcome a group of callers shares. It begins with one
// load, and another starts only if that is cancelled or slow.
//
// - Under a lease, no write has come since the lease was taken. A caller joins the flight of its
//   lease, unless that had ended before the caller arrived.
// - Without one, only a load that starts after the caller arrived is known to be current. So a
//   later caller joins the next flight, which waits for the one that runs.

import { now } from "../transport/clock.js";
import type { Reply } from "../transport/reply.js";
import { Notify } from "../transport/wait.js";

/** How long callers wait before one of them starts another load. */
const hedgeDelay = (running: number) => 1000 * Math.min(1 + running, 5);

/** The encoded value, `null` if the source has none, or what the loader threw. */
export type LoadOutcome =
  { readonly result: Reply; readonly isStale?: true } | { readonly error: unknown };

class Flight {
  readonly lease: string | undefined;
  /** The step after which a caller has arrived too late to join. */
  closedAt = Infinity;
  outcome: LoadOutcome | undefined;
  running = 0;
  /** When another load may start beside those that run. */
  due = 0;
  /** Its callers, oldest first. */
  readonly callers = new Set<Notify>();

  constructor(lease: string | undefined) {
    this.lease = lease;
  }
}

interface KeyState {
  callers: number;
  /** Counts arrivals and closings, to tell which came first. */
  step: number;
  flights: Flight[];
}

/** The keys that have callers. */
export type Flights = Map<string, KeyState>;

/** A caller of one key. */
export class Waiter {
  readonly #all: Flights;
  readonly #key: string;
  readonly #state: KeyState;
  #arrivedAt: number;
  #flight = new Flight(undefined);
  #notify: Notify | undefined;
  #isLoading = false;
  #hasLoaded = false;
  #refusals = 0;

  constructor(all: Flights, key: string) {
    this.#all = all;
    this.#key = key;
    this.#state = all.get(key) ?? { callers: 0, step: 0, flights: [] };
    this.#state.callers += 1;
    this.#arrivedAt = ++this.#state.step;
    all.set(key, this.#state);
  }

  get outcome(): LoadOutcome | undefined {
    return this.#flight.outcome;
  }

  join(lease: string | undefined, notify: Notify): void {
    const state = this.#state;
    const isOpen = (flight: Flight) => flight.lease === lease && flight.closedAt > this.#arrivedAt;
    this.#flight = state.flights.find(isOpen) ?? new Flight(lease);
    if (!state.flights.includes(this.#flight)) {
      state.flights = [...state.flights.filter(({ callers }) => callers.size > 0), this.#flight];
    }
    this.#notify = notify;
    this.#flight.callers.add(notify);
  }

  /** Turns down its flight's outcome, and joins the next flight. After two, it loads alone. */
  rejoin(notify: Notify): void {
    this.#refusals += 1;
    this.#flight.callers.delete(notify);
    this.#arrivedAt = ++this.#state.step;
    if (this.#isAlone) this.#flight = new Flight(this.#flight.lease);
    else this.join(this.#flight.lease, notify);
  }

  /** Until when the caller should wait for the loads of others. It is 0 if there are none. */
  waitsUntil(): number {
    const running = this.#neighbours().filter(({ running, outcome }) => running > 0 && !outcome);
    return running.reduce((latest, { due }) => Math.max(latest, due), 0);
  }

  startLoad(time: number): void {
    const flight = this.#flight;
    this.#isLoading = true;
    flight.running += 1;
    flight.due =
      time + hedgeDelay(this.#neighbours().reduce((sum, { running }) => sum + running, 0));
    if (flight.lease === undefined) this.#close();
  }

  /**
   * Without an outcome the load was cancelled, and another caller takes over. A result that
   * `isStored` also serves those who arrive while it is on its way to Redis.
   */
  endLoad(outcome?: LoadOutcome, isStored = false): void {
    if (!this.#isLoading) return;
    this.#isLoading = false;
    this.#hasLoaded = outcome !== undefined;
    this.#flight.running -= 1;
    this.#flight.outcome ??= outcome;
    if (outcome !== undefined && !isStored) this.#close();
    // The newest caller loads next. One that has waited long is likely to give up soon.
    const callers = this.#neighbours().flatMap(({ callers }) => [...callers]);
    for (const caller of callers.reverse()) caller.notify();
  }

  leave(): void {
    this.endLoad();
    if (this.#hasLoaded) this.#close();
    if (this.#notify) this.#flight.callers.delete(this.#notify);
    this.#state.callers -= 1;
    if (this.#state.callers === 0) this.#all.delete(this.#key);
  }

  get #isAlone(): boolean {
    return this.#refusals >= 2;
  }

  #close(): void {
    this.#flight.closedAt = Math.min(this.#flight.closedAt, ++this.#state.step);
  }

  /** Its own flight, and without a lease also those before and after it. */
  #neighbours(): Flight[] {
    if (this.#flight.lease !== undefined || this.#isAlone) return [this.#flight];
    return this.#state.flights.filter(({ lease }) => lease === undefined);
  }
}

/**
 * Waits until each miss has a result that `accept` takes, or may load. Returns those that must load,
 * and throws the error of a load that it has waited for.
 *
 * They all start at one moment, so two callers with several keys never wait for each other.
 */
export async function share<
  M extends { readonly waiter: Waiter; readonly token?: string | undefined },
>(
  misses: readonly M[],
  accept: (miss: M, result: Reply, isStale: boolean) => boolean,
  onSlow: (miss: M) => void,
): Promise<readonly M[]> {
  const notify = new Notify();
  for (const { waiter, token } of misses) waiter.join(token, notify);
  const isOpen = (miss: M): boolean => {
    const { outcome } = miss.waiter;
    if (outcome === undefined) return true;
    if ("error" in outcome) throw outcome.error;
    if (accept(miss, outcome.result, outcome.isStale === true)) return false;
    miss.waiter.rejoin(notify);
    return isOpen(miss);
  };
  for (let open = misses.filter(isOpen); ; open = open.filter(isOpen)) {
    const time = now();
    const until = open.reduce((latest, { waiter }) => Math.max(latest, waiter.waitsUntil()), 0);
    if (until <= time) {
      for (const miss of open) {
        if (miss.waiter.waitsUntil() > 0) onSlow(miss);
        miss.waiter.startLoad(time);
      }
      return open;
    }
    await notify.wait(until - time);
  }
}
