// Counts what the operations of each entry have done.

import { isMismatch, isOutage, type KeyplanError } from "./error.js";

/** The counts of one entry. */
export interface EntryStats {
  /** Each key that is looked up is one of these three, unless its read fails with an error. */
  hits: number;
  misses: number;
  staleHits: number;
  /** Stored values that failed validation. For a cache, each is a miss too. */
  invalidValues: number;
  /** Keys that were handed to a loader. */
  loads: number;
  failedLoads: number;
  /** Keys that were loaded without a failure, and not stored. */
  unstoredLoads: number;
  /** What a limit refused, a lock that was busy, and a refused `addWithin`. */
  refusals: number;
  /** Operations that Redis failed, also where a loader answered in its place. */
  errors: number;
  /** A consumer's events. */
  handled: number;
  retried: number;
  deadLettered: number;
  lost: number;
}

const NOTHING: EntryStats = {
  hits: 0,
  misses: 0,
  staleHits: 0,
  invalidValues: 0,
  loads: 0,
  failedLoads: 0,
  unstoredLoads: 0,
  refusals: 0,
  errors: 0,
  handled: 0,
  retried: 0,
  deadLettered: 0,
  lost: 0,
};

export class Stats {
  readonly #entries = new Map<string, EntryStats>();

  /** The counts of an entry, for the caller to raise. */
  of(entry: string): EntryStats {
    let counts = this.#entries.get(entry);
    if (counts === undefined) {
      counts = { ...NOTHING };
      this.#entries.set(entry, counts);
    }
    return counts;
  }

  /** Counts an error that names its entry, if that is about Redis or about what it holds. */
  countFailure(error: KeyplanError): KeyplanError {
    const { entry, kind } = error;
    if (entry === undefined) return error;
    if (isMismatch(error)) this.of(entry).invalidValues += 1;
    else if (isOutage(error) || kind === "Server") this.of(entry).errors += 1;
    return error;
  }

  snapshot(): Record<string, EntryStats> {
    return Object.fromEntries([...this.#entries].map(([entry, counts]) => [entry, { ...counts }]));
  }
}
