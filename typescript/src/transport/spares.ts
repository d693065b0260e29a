import type { Router } from "./router.js";

/** How many are kept for the next wait. */
const MAX_IDLE = 16;

/** Connections to lend to commands that block, so that those hold up no other caller. */
export class Spares {
  readonly #createRouter: () => Router;
  readonly #idle: Router[] = [];
  /** Those that were lent since the last `reset`. */
  readonly #lent = new Set<Router>();

  constructor(createRouter: () => Router) {
    this.#createRouter = createRouter;
  }

  async lend<T>(use: (router: Router) => Promise<T>): Promise<T> {
    const router = this.#idle.pop() ?? this.#createRouter();
    this.#lent.add(router);
    try {
      return await use(router);
    } finally {
      if (this.#lent.delete(router) && this.#idle.length < MAX_IDLE) this.#idle.push(router);
      else router.reset();
    }
  }

  /** Closes the idle ones now, and the others when they come back. */
  reset(): void {
    this.#lent.clear();
    for (const router of this.#idle.splice(0)) router.reset();
  }
}
