import type { Codec } from "../codec/codec.js";
import type { KeyplanError } from "../error.js";
import { checkCount, checkItems } from "../operations/arguments.js";
import type { Connected, Runner } from "../operations/op.js";
import { type Pages, pages } from "../operations/pages.js";
import { lookup, perform, rowOf, STRUCTURE, start } from "../operations/plan.js";
import { type Range, ranks } from "../operations/range.js";
import { decode, encode, removed, removedOne } from "../operations/values.js";
import { popWithin, type WaitOptions } from "../operations/waiting.js";
import { list, nothing, number, type Reply } from "../transport/reply.js";
import { StoredKey } from "./stored.js";

/** A list. */
export class ListKey<V> extends StoredKey<Codec<V>> {
  get [STRUCTURE](): string {
    return "list";
  }

  /** Validates an item, adds it at the end, and returns the new length. */
  pushBack(db: Runner, item: V): Promise<number> {
    return this.#push(db, "pushBack", [item]);
  }

  /** Validates an item, adds it at the start, and returns the new length. */
  pushFront(db: Runner, item: V): Promise<number> {
    return this.#push(db, "pushFront", [item]);
  }

  /** Adds all the items at the end or none, and returns the new length. */
  pushBackAll(db: Runner, items: Iterable<V>): Promise<number> {
    return this.#push(db, "pushBackAll", items);
  }

  /** Removes and returns the first item. If it is invalid, the error keeps its bytes. */
  popFront(db: Runner): Promise<V | undefined> {
    return this.#pop(db, "popFront");
  }

  /** The same, for the last item. */
  popBack(db: Runner): Promise<V | undefined> {
    return this.#pop(db, "popBack");
  }

  /** Removes and returns the first item, and waits up to `timeout` milliseconds for one to come. */
  popFrontWithin(
    db: Connected,
    timeout: number,
    options: WaitOptions = {},
  ): Promise<V | undefined> {
    return popWithin(db, this, "popFrontWithin", timeout, options, (reply) => this.#popped(reply));
  }

  /** The same, for the last item. */
  popBackWithin(db: Connected, timeout: number, options: WaitOptions = {}): Promise<V | undefined> {
    return popWithin(db, this, "popBackWithin", timeout, options, (reply) => this.#popped(reply));
  }

  /** Removes and gives up to `count` items from the start. An invalid one is an error in its place. */
  popFrontMany(db: Runner, count: number): Promise<(V | KeyplanError)[]> {
    return this.#popMany(db, "popFrontMany", count);
  }

  /** The same from the end, with the last item first. */
  popBackMany(db: Runner, count: number): Promise<(V | KeyplanError)[]> {
    return this.#popMany(db, "popBackMany", count);
  }

  /** The items at the given positions, from 0. */
  range(db: Runner, positions: Range<number>): Promise<V[]> {
    return perform(db, this, "range", {
      build: () => ranks(positions),
      decode: (reply) => list(reply).map((item) => decode(this.spec, item)),
      miss: () => [],
    });
  }

  /** All items, in order. */
  items(db: Connected): Pages<V> {
    const read = (item: Reply) => decode(this.spec, item);
    return pages(db, this, "items", { by: "list", stride: 1, read });
  }

  /** Keeps only the first `count` items. */
  trimToFirst(db: Runner, count: number): Promise<void> {
    const build = () => ranks({ lt: checkCount(count) });
    return perform(db, this, "trimToFirst", { build, decode: nothing });
  }

  /** Keeps only the last `count` items. */
  trimToLast(db: Runner, count: number): Promise<void> {
    const build = () => (checkCount(count) === 0 ? ranks({ lt: 0 }) : [-count, -1]);
    return perform(db, this, "trimToLast", { build, decode: nothing });
  }

  /** How many items there are. */
  len(db: Runner): Promise<number> {
    return perform(db, this, "len", { decode: number, miss: () => 0 });
  }

  #push(db: Runner, name: string, items: Iterable<V>): Promise<number> {
    const build = () => {
      const encoded = checkItems(items).map((item) => encode(this.spec, item));
      return encoded.length > 0 ? encoded : start(this, rowOf(this.spec, "len"), []);
    };
    return perform(db, this, name, { creates: true, build, decode: number });
  }

  #pop(db: Runner, name: string): Promise<V | undefined> {
    const read = (reply: Reply) => this.#popped(reply);
    return perform(db, this, name, lookup(read));
  }

  #popped(reply: Reply): V | undefined {
    return removedOne(this.spec, reply, () => decode(this.spec, reply));
  }

  #popMany(db: Runner, name: string, count: number): Promise<(V | KeyplanError)[]> {
    const read = (item: Reply) => removed(this.spec, item, () => decode(this.spec, item));
    const build = () => [checkCount(count)];
    return perform(db, this, name, { build, decode: (reply) => list(reply).map(read) });
  }
}
