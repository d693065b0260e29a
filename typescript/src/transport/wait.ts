import { clearTimeout, setTimeout } from "node:timers";

/** Gives the result of `work`, or that of `late` after `ms` milliseconds. */
export function within<T>(ms: number, work: Promise<T>, late: () => T): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(late()), ms);
    work.then(resolve, reject).then(() => clearTimeout(timer));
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
      const timer = ms === undefined ? undefined : setTimeout(wake, Math.min(ms, 2 ** 31 - 1));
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
