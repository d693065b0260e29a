import { clearInterval, clearTimeout, setInterval, setTimeout } from "node:timers";
import { Queue } from "../queue.js";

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

/** Returns the result of `work`, or that of `late` after about `ms` milliseconds. */
export function withTimeout<T>(ms: number, work: Promise<T>, late: () => T): Promise<T> {
  return new Promise((resolve, reject) => {
    const place = timeouts.push({ left: ms, expire: () => resolve(late()) });
    ticker ??= setInterval(tick, TICK);
    work.then(resolve, reject).then(() => timeouts.remove(place));
  });
}

/** Lets any number of tasks sleep until something changes. */
export class Bell {
  readonly #sleepers = new Queue<() => void>();

  /** Ends at the next `ring`, or after `ms` milliseconds. */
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

  ring(): void {
    while (this.#sleepers.first) this.#sleepers.first.item();
  }
}

/** How long to wait after `failures` failures in a row. */
export function backoff(failures: number): number {
  return Math.min(25 * 2 ** failures, 500) * (1 - Math.random() / 2);
}
