import { KeyplanError } from "./error.js";

/** Work that began in the same stretch of time. */
class Generation {
  running = 0;
  #onIdle: (() => void) | undefined;

  readonly succeed = <T>(value: T): T => {
    this.#leave();
    return value;
  };

  readonly fail = (error: unknown): never => {
    this.#leave();
    throw error;
  };

  idle(): Promise<void> | undefined {
    return this.running === 0 ? undefined : new Promise((resolve) => (this.#onIdle = resolve));
  }

  #leave(): void {
    this.running -= 1;
    if (this.running === 0) this.#onIdle?.();
  }
}

/** Knows what runs on a `Db`, so that closing it loses nothing. */
export class Lifecycle {
  readonly #controller = new AbortController();
  /** An `AbortSignal` would warn about more than ten listeners. */
  readonly #listeners = new Set<() => void>();
  #generation = new Generation();
  #isClosed = false;
  #closed: Promise<void> | undefined;

  get closing(): AbortSignal {
    return this.#controller.signal;
  }

  /** Calls `listener` when closing begins. Returns the function that cancels that. */
  onClosing(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Starts work that `close` waits for. What it throws becomes a rejection. */
  track<T>(work: () => Promise<T>, entry?: string): Promise<T> {
    if (this.#isClosed) {
      return Promise.reject(new KeyplanError("Connection", "the `Db` is closed", { entry }));
    }
    const generation = this.#generation;
    generation.running += 1;
    try {
      return work().then(generation.succeed, generation.fail);
    } catch (error) {
      return Promise.reject(error).catch(generation.fail);
    }
  }

  close(): Promise<void> {
    this.#closed ??= this.#drain();
    return this.#closed;
  }

  /** Handlers and loaders start operations of their own, so those are taken until they have ended. */
  async #drain(): Promise<void> {
    const earlier = this.#generation;
    this.#generation = new Generation();
    this.#controller.abort();
    for (const listener of [...this.#listeners]) listener();
    await earlier.idle();
    this.#isClosed = true;
    await this.#generation.idle();
  }
}
