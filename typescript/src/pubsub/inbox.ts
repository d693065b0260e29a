import { type Place, Queue } from "../queue.js";
import { Notify } from "../transport/wait.js";

/** What a queued message costs besides its text. */
const OVERHEAD = 256;

export const GAP: unique symbol = Symbol("gap");

interface Item<T> {
  readonly value: T | typeof GAP;
  readonly size: number;
}

/** The bounded queue between a subscriber's connections and its reader. */
export class Inbox<T> {
  /** Notified when an item can be taken. */
  readonly changed = new Notify();
  bytes = 0;
  dropped = 0;
  readonly #maxBytes: number;
  readonly #items = new Queue<Item<T>>();
  /**
   * From an overflow until the reader has taken its gap, which is the last item. Letting messages
   * in as room comes free would put a gap between every few of them.
   */
  #hasOverflowed = false;
  /** A gap that the reader may not take yet. */
  #heldGap: Place<Item<T>> | undefined;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** A message that does not fit is dropped, and a gap stands in its place. */
  push(value: T, length: number): void {
    const size = length + OVERHEAD;
    this.#hasOverflowed ||= this.bytes > 0 && this.bytes + size > this.#maxBytes;
    if (this.#hasOverflowed) {
      this.dropped += 1;
      this.pushGap();
    } else {
      this.#append({ value, size });
    }
  }

  pushGap(): void {
    if (this.#items.last?.item.value !== GAP) this.#append({ value: GAP, size: 0 });
  }

  /** Adds a gap at which the reader waits until `releaseGap`. */
  holdGap(): void {
    this.pushGap();
    this.#heldGap ??= this.#items.last;
  }

  releaseGap(): void {
    this.#heldGap = undefined;
    this.changed.notify();
  }

  take(): T | typeof GAP | undefined {
    const { first, last } = this.#items;
    if (first === undefined || first === this.#heldGap) return undefined;
    this.#items.remove(first);
    this.bytes -= first.item.size;
    if (first === last) this.#hasOverflowed = false;
    return first.item.value;
  }

  #append(item: Item<T>): void {
    this.#items.push(item);
    this.bytes += item.size;
    this.changed.notify();
  }
}
