// The copies, within one budget of memory.
//
// A copy is the bytes of a reply, and each hit decodes them anew. So no caller can change what
// another reads.

import { Buffer } from "node:buffer";
import { type Place, Queue } from "../queue.js";
import type { Reply } from "../transport/reply.js";

/** What a copy costs besides its key and its strings, and what each string does besides its bytes. */
const COPY_OVERHEAD = 250;
const STRING_OVERHEAD = 200;

/** What a key held when it was read. */
export interface Held {
  readonly key: string;
  readonly contents: Reply;
  readonly deadline: number;
  /** The key and the token of each generation that it belongs to. */
  readonly generations: readonly (readonly [key: string, token: string | undefined])[];
}

export interface Copy extends Held {
  readonly size: number;
  /** Whether it was read since it last came up for eviction. */
  isUsed: boolean;
}

export class Copies {
  bytes = 0;
  readonly #maxSize: number;
  readonly #places = new Map<string, Place<Copy>>();
  /** In the order in which they come up for eviction. */
  readonly #queue = new Queue<Copy>();

  constructor(maxSize: number) {
    this.#maxSize = maxSize;
  }

  get count(): number {
    return this.#places.size;
  }

  get(key: string): Copy | undefined {
    const copy = this.#places.get(key)?.item;
    if (copy) copy.isUsed = true;
    return copy;
  }

  /** Returns `false` for a value of more than half the budget, which is not held. */
  insert({ key, contents, deadline, generations }: Held): boolean {
    const size = COPY_OVERHEAD * (1 + generations.length) + 2 * key.length + sizeOf(contents);
    if (size > this.#maxSize / 2) return false;
    this.remove(key);
    while (this.#queue.first && this.bytes + size > this.#maxSize) {
      const oldest = this.#queue.first.item;
      this.remove(oldest.key);
      if (oldest.isUsed) this.#add({ ...oldest, isUsed: false });
    }
    this.#add({ key, contents: detached(contents), deadline, generations, size, isUsed: false });
    return true;
  }

  /** Returns whether there was a copy. */
  remove(key: string): boolean {
    const place = this.#places.get(key);
    if (place === undefined) return false;
    this.#places.delete(key);
    this.#queue.remove(place);
    this.bytes -= place.item.size;
    return true;
  }

  #add(copy: Copy): void {
    this.#places.set(copy.key, this.#queue.push(copy));
    this.bytes += copy.size;
  }
}

function sizeOf(reply: Reply): number {
  if (Array.isArray(reply)) return reply.reduce((sum, item) => sum + sizeOf(item), 0);
  return reply === null ? 0 : STRING_OVERHEAD + reply.length;
}

/** A reply is a view of all that the socket delivered at once, which a copy must not keep alive. */
function detached(reply: Reply): Reply {
  if (Array.isArray(reply)) return reply.map(detached);
  if (!(reply instanceof Uint8Array)) return reply;
  const own = Buffer.allocUnsafeSlow(reply.length);
  own.set(reply);
  return own;
}
