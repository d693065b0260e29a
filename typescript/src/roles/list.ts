import type { Codec } from "../codec/codec.js";
import type { KeyplanError } from "../error.js";
import { type Connected, perform, type Runner } from "../operations/op.js";
import { type All, readAll } from "../operations/pages.js";
import type { Range } from "../operations/range.js";
import { popWithin, type WaitOptions } from "../operations/waiting.js";
import { CollectionKey } from "./stored.js";

/** A list. `Miss` is `undefined` for a cache that is whole or missing. */
export class ListKey<V, Miss = never> extends CollectionKey<V[], Iterable<V>, Codec<V>> {
  /** Validates an item, adds it at the end, and returns the new length. */
  pushBack(db: Runner, item: V): Promise<number> {
    return perform(db, this, "pushBack", [item]);
  }

  /** Validates an item, adds it at the start, and returns the new length. */
  pushFront(db: Runner, item: V): Promise<number> {
    return perform(db, this, "pushFront", [item]);
  }

  /** Adds all the items at the end or none, and returns the new length. */
  pushBackAll(db: Runner, items: Iterable<V>): Promise<number> {
    return perform(db, this, "pushBackAll", [items]);
  }

  /** Like `pushBack`, if the list is cached. Otherwise it returns `undefined`. */
  pushBackIfPresent(db: Runner, item: V): Promise<number | undefined> {
    return perform(db, this, "pushBackIfPresent", [item]);
  }

  /** Like `pushFront`, if the list is cached. Otherwise it returns `undefined`. */
  pushFrontIfPresent(db: Runner, item: V): Promise<number | undefined> {
    return perform(db, this, "pushFrontIfPresent", [item]);
  }

  /** Like `pushBackAll`, if the list is cached. Otherwise it returns `undefined`. */
  pushBackAllIfPresent(db: Runner, items: Iterable<V>): Promise<number | undefined> {
    return perform(db, this, "pushBackAllIfPresent", [items]);
  }

  /** Removes and returns the first item. If it is invalid, the error keeps its bytes. */
  popFront(db: Runner): Promise<V | undefined> {
    return perform(db, this, "popFront");
  }

  /** Removes and returns the last item. If it is invalid, the error keeps its bytes. */
  popBack(db: Runner): Promise<V | undefined> {
    return perform(db, this, "popBack");
  }

  /** Removes and returns the first item, and waits up to `timeout` milliseconds for one to come. */
  popFrontWithin(db: Connected, timeout: number, options?: WaitOptions): Promise<V | undefined> {
    return popWithin(db, this, "popFrontWithin", timeout, options);
  }

  /** Removes and returns the last item, and waits up to `timeout` milliseconds for one to come. */
  popBackWithin(db: Connected, timeout: number, options?: WaitOptions): Promise<V | undefined> {
    return popWithin(db, this, "popBackWithin", timeout, options);
  }

  /** Removes and returns up to `count` first items. An invalid one is an error in its place. */
  popFrontMany(db: Runner, count: number): Promise<(V | KeyplanError)[]> {
    return perform(db, this, "popFrontMany", [count]);
  }

  /** Like `popFrontMany` from the end, with the last item first. */
  popBackMany(db: Runner, count: number): Promise<(V | KeyplanError)[]> {
    return perform(db, this, "popBackMany", [count]);
  }

  /** The items at the given positions, from 0. */
  range(db: Runner, positions: Range<number>): Promise<V[] | Miss> {
    return perform(db, this, "range", [positions]);
  }

  /** All items, in order. */
  items(db: Connected): All<V, Miss> {
    return readAll(db, this, "items");
  }

  /** Keeps only the first `count` items. */
  trimToFirst(db: Runner, count: number): Promise<void> {
    return perform(db, this, "trimToFirst", [count]);
  }

  /** Keeps only the last `count` items. */
  trimToLast(db: Runner, count: number): Promise<void> {
    return perform(db, this, "trimToLast", [count]);
  }

  /** How many items there are. */
  len(db: Runner): Promise<number | Miss> {
    return perform(db, this, "len");
  }
}
