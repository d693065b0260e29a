import { isDenial, KeyplanError } from "../error.js";
import type { BaseKey } from "../key/key.js";
import { type Logger, warn } from "../log.js";
import { setTimeout } from "../transport/clock.js";
import type { Command } from "../transport/command.js";
import type { Router } from "../transport/router.js";
import { backoff } from "../transport/wait.js";
import { generationsOf } from "./scopes.js";

/** A cached value has two keys, its own and its lease. */
const MAX_KEYS = 200_000;
const BATCH = 1000;
const STALE = "a cached value may be stale until its TTL ends";
const OVERFLOW = { message: "too many failed invalidations await Redis" };

/** The keys that failed writes have left stale. They read as misses until they have been deleted. */
export class Invalidations {
  readonly #router: Router;
  /** Each with the command that deletes it. Only one that is sent after it was last added counts. */
  readonly #keys = new Map<string, Command>();

  constructor(router: Router) {
    this.#router = router;
  }

  /** Whether the key, or the generation of one of its scopes, is still to be deleted. */
  covers(key: BaseKey): boolean {
    const keys = this.#keys;
    return keys.size > 0 && [key.key, ...generationsOf(key)].some((name) => keys.has(name));
  }

  /** A lease must come before its key. */
  add(deletions: readonly Command[], logger: Logger): void {
    const wasIdle = this.#keys.size === 0;
    for (const deletion of deletions) {
      const { key } = deletion;
      if (this.#keys.size < MAX_KEYS || this.#keys.has(key)) this.#keys.set(key, { ...deletion });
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
    const all = [...this.#keys.values()];
    for (let at = 0; at < all.length; at += BATCH) await this.#delete(all.slice(at, at + BATCH));
  }

  async #delete(deletions: readonly Command[]): Promise<void> {
    const outcomes = await this.#router.pipeline(deletions);
    for (const [place, deletion] of deletions.entries()) {
      const { key } = deletion;
      const outcome = outcomes[place];
      const mayWorkLater = outcome instanceof KeyplanError && !isDenial(outcome);
      if (!mayWorkLater && this.#keys.get(key) === deletion) this.#keys.delete(key);
    }
  }
}
