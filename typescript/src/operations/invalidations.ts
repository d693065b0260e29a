import { isDenial, KeyplanError } from "../error.js";
import { type Logger, warn } from "../log.js";
import { setTimeout } from "../transport/clock.js";
import type { Router } from "../transport/router.js";
import { backoff } from "../transport/wait.js";
import { unlinks } from "./plan.js";

const MAX_KEYS = 100_000;
const BATCH = 1000;
const STALE = "a cached value may be stale until its TTL ends";
const OVERFLOW = { message: `more than ${MAX_KEYS} failed invalidations await Redis` };

/** The keys that failed writes have left stale. They read as misses until they have been deleted. */
export class Invalidations {
  readonly #router: Router;
  /** Each with a mark of when it was last added, since only a later deletion counts. */
  readonly #keys = new Map<string, symbol>();

  constructor(router: Router) {
    this.#router = router;
  }

  has(key: string): boolean {
    // Looking up a new text is slow, even in an empty map.
    return this.#keys.size > 0 && this.#keys.has(key);
  }

  /** A lease must come before its key. */
  add(keys: readonly string[], logger: Logger): void {
    const wasIdle = this.#keys.size === 0;
    for (const key of keys) {
      if (this.#keys.size < MAX_KEYS || this.#keys.has(key)) this.#keys.set(key, Symbol());
      else warn(logger, STALE, OVERFLOW);
    }
    if (wasIdle) void this.#keepDeleting();
  }

  /** Tries once more, and then forgets the keys. */
  async close(logger: Logger): Promise<void> {
    await this.#deleteEach();
    const message = `${this.#keys.size} keys could not be deleted before the \`Db\` was closed`;
    if (this.#keys.size > 0) warn(logger, STALE, { message });
    this.#keys.clear();
  }

  async #keepDeleting(): Promise<void> {
    for (let failures = 0; this.#keys.size > 0; ) {
      await this.#deleteEach();
      if (this.#keys.size === 0) return;
      await new Promise((resolve) => setTimeout(resolve, backoff(failures++)).unref());
    }
  }

  async #deleteEach(): Promise<void> {
    const all = [...this.#keys];
    for (let at = 0; at < all.length; at += BATCH) await this.#delete(all.slice(at, at + BATCH));
  }

  async #delete(keys: readonly [string, symbol][]): Promise<void> {
    const outcomes = await this.#router.pipeline(unlinks(keys.map(([key]) => key)));
    for (const [place, [key, mark]] of keys.entries()) {
      const outcome = outcomes[place];
      const mayWorkLater = outcome instanceof KeyplanError && !isDenial(outcome);
      if (!mayWorkLater && this.#keys.get(key) === mark) this.#keys.delete(key);
    }
  }
}
