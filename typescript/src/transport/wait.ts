import { Queue } from "../queue.js";
import { clearInterval, clearTimeout, setInterval, setTimeout } from "./clock.js";

/** The longest that a timer of Node can wait, in milliseconds. */
export const MAX_DELAY = 2 ** 31 - 1;

/**
 * All timeouts share one timer, since setting one for each call takes longer than decoding a value.
 * They count its ticks, so that a busy event loop is not taken for a slow server.
 */
const TICK = 50;
const timeouts = new Queue<{ left: number; expire(): void }>();
let ticker: NodeJS.Timeout | undefined;

function tick(): void {
  for (const place of timeouts.places()) {
    place.item.left -= TICK;
    if (place.item.left >= TICK) continue;
    timeouts.remove(place);
    place.item.expire();
  }
  if (timeouts.first) return;
  clearInterval(ticker);
  ticker = undefined;
}

/** Calls `expire` after about `ms` milliseconds. Returns the function that cancels that. */
export function startTimeout(ms: number, expire: () => void): () => void {
  const place = timeouts.push({ left: ms, expire });
  ticker ??= setInterval(tick, TICK);
  return () => timeouts.remove(place);
}

/** Returns the result of `work`, or that of `late` after about `ms` milliseconds. */
export function withTimeout<T>(ms: number, work: Promise<T>, late: () => T): Promise<T> {
  return new Promise((resolve, reject) => {
    const cancel = startTimeout(ms, () => resolve(late()));
    work.then(resolve, reject).then(cancel);
  });
}

/** Keeps the process alive for work that would not, as keyplan's own commands do not. */
export function keepingAlive<T>(work: Promise<T>): Promise<T> {
  return work.finally(startTimeout(Infinity, () => {}));
}

/** Lets any number of tasks sleep until something changes. */
export class Notify {
  readonly #sleepers = new Queue<() => void>();

  get hasWaiters(): boolean {
    return this.#sleepers.first !== undefined;
  }

  /** Ends at the next `notify`, or after `ms` milliseconds. */
  wait(ms?: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        this.#sleepers.remove(place);
        resolve();
      };
      const timer = ms === undefined ? undefined : setTimeout(wake, Math.min(ms, MAX_DELAY));
      const place = this.#sleepers.push(wake);
    });
  }

  notify(): void {
    while (this.#sleepers.first) this.#sleepers.first.item();
  }
}

/** How long to wait after `failures` failures in a row. */
export function backoff(failures: number): number {
  return Math.min(25 * 2 ** failures, 500) * (1 - Math.random() / 2);
}
