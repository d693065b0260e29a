// The real clock and timers.
//
// A test's fake timers replace the global ones, and some also those of `node:timers`. Redis does not
// follow them, so the real ones are kept here when the package is loaded.

import { performance } from "node:perf_hooks";
import * as timers from "node:timers";

export const { setTimeout, clearTimeout, setInterval, clearInterval, setImmediate } = timers;

/** Milliseconds since some fixed moment. */
export const now: () => number = performance.now.bind(performance);

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Lets timers and I/O run. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}
