/** Keeps the operations on a key in order, while one of them is not ready to be sent. */
export class Order {
  /** For each such key, when its latest operation has been sent. */
  readonly #sent = new Map<string, Promise<unknown>>();

  /** Whether no operation is held back, which is the rule. */
  get isClear(): boolean {
    return this.#sent.size === 0;
  }

  /** Calls `send` once `ready` has succeeded, and the earlier operations on the keys have been sent. */
  inTurn<T>(keys: readonly string[], send: () => Promise<T>, ready?: Promise<void>): Promise<T> {
    const earlier = keys.flatMap((key) => this.#sent.get(key) ?? []);
    if (ready === undefined && earlier.length === 0) return send();
    const turn = Promise.allSettled([ready, ...earlier]);
    const result = turn.then(([own]) =>
      own.status === "rejected" ? Promise.reject(own.reason) : send(),
    );
    const sent = turn.then(() => {
      for (const key of keys) if (this.#sent.get(key) === sent) this.#sent.delete(key);
    });
    for (const key of keys) this.#sent.set(key, sent);
    return result;
  }
}
