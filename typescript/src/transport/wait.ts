import { clearInterval, clearTimeout, setInterval, setTimeout } from "node:timers";

/** The longest that a timer of Node can wait, in milliseconds. */
export const MAX_DELAY = 2 ** 31 - 1;

/**
 * All timeouts share one timer, since setting one for each call takes longer than decoding a value.
 * They count its ticks, so that a busy event loop is not taken for a slow server.
 */
const TICK = 50;
const timeouts = new Set<{ left: number; expire(): void }>();
let ticker: NodeJS.Timeout | undefined;

function tick(): void {
  for (const timeout of timeouts) {
    timeout.left -= TICK;
    if (timeout.left < TICK && timeouts.delete(timeout)) timeout.expire();
  }
  if (timeouts.size > 0) return;
  clearInterval(ticker);
  ticker = undefined;
}

/** Gives the result of `work`, or that of `late` after about `ms` milliseconds. */
export function withTimeout<T>(ms: number, work: Promise<T>, late: () => T): Promise<T> {
  return new Promise((resolve, reject) => {
    const timeout = { left: ms, expire: () => resolve(late()) };
    timeouts.add(timeout);
    ticker ??= setInterval(tick, TICK);
    work.then(
      (result) => timeouts.delete(timeout) && resolve(result),
      (error) => timeouts.delete(timeout) && reject(error),
    );
  });
}

/** Lets any number of tasks sleep until something changes. */
export class Bell {
  readonly #sleepers = new Set<() => void>();

  /** Ends at the next `ring`, or after `ms` milliseconds. */
  wait(ms?: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        this.#sleepers.delete(wake);
        resolve();
      };
      const timer = ms === undefined ? undefined : setTimeout(wake, Math.min(ms, MAX_DELAY));
      this.#sleepers.add(wake);
    });
  }

  ring(): void {
    for (const wake of this.#sleepers) wake();
  }
}

/** How long to wait after `failures` failures in a row. */
export function backoff(failures: number): number {
  return Math.min(25 * 2 ** failures, 500) * (1 - Math.random() / 2);
}
