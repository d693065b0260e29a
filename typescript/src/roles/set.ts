import type { Codec } from "../codec/codec.js";
import type { KeyplanError } from "../error.js";
import { type Connected, perform, type Runner } from "../operations/op.js";
import { type All, readAll } from "../operations/pages.js";
import { CollectionKey } from "./stored.js";

/**
 * A set. `M` is what a read returns: a `Member<V>` if `V` has more than one spelling. `Miss` is
 * `undefined` for a cache that is whole or missing.
 */
export class SetKey<V, M = V, Miss = never> extends CollectionKey<M[], Iterable<V | M>, Codec<V>> {
  /** Validates and adds a member, and returns whether it is new. */
  add(db: Runner, member: V | M): Promise<boolean> {
    return perform(db, this, "add", [member]);
  }

  /** Adds all the members or none, and returns how many are new. */
  addAll(db: Runner, members: Iterable<V | M>): Promise<number> {
    return perform(db, this, "addAll", [members]);
  }

  /** Like `add`, if the set is cached. Otherwise it returns `undefined`. */
  addIfPresent(db: Runner, member: V | M): Promise<boolean | undefined> {
    return perform(db, this, "addIfPresent", [member]);
  }

  /** Like `addAll`, if the set is cached. Otherwise it returns `undefined`. */
  addAllIfPresent(db: Runner, members: Iterable<V | M>): Promise<number | undefined> {
    return perform(db, this, "addAllIfPresent", [members]);
  }

  /** Removes a member, and returns whether it was there. */
  remove(db: Runner, member: V | M): Promise<boolean> {
    return perform(db, this, "remove", [member]);
  }

  /** Removes the members, and returns how many were there. */
  removeAll(db: Runner, members: Iterable<V | M>): Promise<number> {
    return perform(db, this, "removeAll", [members]);
  }

  /** Removes and returns any one member. If it is invalid, the error keeps its bytes. */
  pop(db: Runner): Promise<M | undefined> {
    return perform(db, this, "pop");
  }

  /** Removes and returns up to `count` members. An invalid one is an error in its place. */
  popMany(db: Runner, count: number): Promise<(M | KeyplanError)[]> {
    return perform(db, this, "popMany", [count]);
  }

  /** Whether `member` is in the set. */
  contains(db: Runner, member: V | M): Promise<boolean | Miss> {
    return perform(db, this, "contains", [member]);
  }

  /** For each of `members`, whether it is in the set. */
  containsEach(db: Runner, members: Iterable<V | M>): Promise<boolean[] | Miss> {
    return perform(db, this, "containsEach", [members]);
  }

  /** How many members there are. */
  len(db: Runner): Promise<number | Miss> {
    return perform(db, this, "len");
  }

  /** All members, in no order. */
  members(db: Connected): All<M, Miss> {
    return readAll(db, this, "members");
  }
}
