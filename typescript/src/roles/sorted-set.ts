import type { Codec } from "../codec/codec.js";
import type { KeyplanError } from "../error.js";
import { type Connected, perform, type Runner } from "../operations/op.js";
import { type All, readAll } from "../operations/pages.js";
import type { Range } from "../operations/range.js";
import { popWithin, type WaitOptions } from "../operations/waiting.js";
import { type Absent, CollectionKey } from "./stored.js";

/** A member of a sorted set, with its score. */
export interface Scored<M> {
  readonly member: M;
  readonly score: number;
}

type Popped<M> = Promise<Scored<M> | undefined>;

/**
 * A sorted set. `M` is what a read returns: a `Member<V>` if `V` has more than one spelling. `Miss`
 * is `undefined` for a cache that is whole or missing.
 */
export class SortedSetKey<V, M = V, Miss = never> extends CollectionKey<
  Scored<M>[],
  Iterable<Scored<V | M>>,
  Codec<V>
> {
  /** Validates and adds a member, or changes its score. Returns whether it is new. */
  add(db: Runner, member: V | M, score: number): Promise<boolean> {
    return perform(db, this, "add", [member, score]);
  }

  /** Adds all the members or none, and returns how many are new. */
  addAll(db: Runner, members: Iterable<Scored<V | M>>): Promise<number> {
    return perform(db, this, "addAll", [members]);
  }

  /** Adds to a member's score, which counts as 0 if it is missing, and returns the sum. */
  increment(db: Runner, member: V | M, by: number): Promise<number> {
    return perform(db, this, "increment", [member, by]);
  }

  /** Like `add`, if the sorted set is cached. Otherwise it returns `undefined`. */
  addIfPresent(db: Runner, member: V | M, score: number): Promise<boolean | undefined> {
    return perform(db, this, "addIfPresent", [member, score]);
  }

  /** Like `addAll`, if the sorted set is cached. Otherwise it returns `undefined`. */
  addAllIfPresent(db: Runner, members: Iterable<Scored<V | M>>): Promise<number | undefined> {
    return perform(db, this, "addAllIfPresent", [members]);
  }

  /** Like `increment`, if the sorted set is cached. Otherwise it returns `undefined`. */
  incrementIfPresent(db: Runner, member: V | M, by: number): Promise<number | undefined> {
    return perform(db, this, "incrementIfPresent", [member, by]);
  }

  /** Removes a member, and returns whether it was there. */
  remove(db: Runner, member: V | M): Promise<boolean> {
    return perform(db, this, "remove", [member]);
  }

  /** A member's score. A whole cache returns `null` if it lacks the member. */
  score(db: Runner, member: V | M): Promise<number | Absent<Miss>> {
    return perform(db, this, "score", [member]);
  }

  /** The score of each of `members`, or `undefined` for one that is not there. */
  scores(db: Runner, members: Iterable<V | M>): Promise<(number | undefined)[] | Miss> {
    return perform(db, this, "scores", [members]);
  }

  /** A member's rank, from 0 at the lowest score. A whole cache returns `null` if it lacks it. */
  rank(db: Runner, member: V | M): Promise<number | Absent<Miss>> {
    return perform(db, this, "rank", [member]);
  }

  /** Like `rank`, from 0 at the highest score. */
  revRank(db: Runner, member: V | M): Promise<number | Absent<Miss>> {
    return perform(db, this, "revRank", [member]);
  }

  /** How many members there are. */
  len(db: Runner): Promise<number | Miss> {
    return perform(db, this, "len");
  }

  /** How many members have a score in the range. */
  countByScore(db: Runner, range: Range<number>): Promise<number | Miss> {
    return perform(db, this, "countByScore", [range]);
  }

  /** The members at the given ranks. Rank 0 has the lowest score. */
  rangeByRank(db: Runner, range: Range<number>): Promise<Scored<M>[] | Miss> {
    return perform(db, this, "rangeByRank", [range]);
  }

  /** The members at the given ranks. Rank 0 has the highest score. */
  revRangeByRank(db: Runner, range: Range<number>): Promise<Scored<M>[] | Miss> {
    return perform(db, this, "revRangeByRank", [range]);
  }

  /** At most `limit` members whose scores are in the range, lowest first. */
  rangeByScore(db: Runner, range: Range<number>, limit: number): Promise<Scored<M>[] | Miss> {
    return perform(db, this, "rangeByScore", [range, limit]);
  }

  /** All members, lowest first. */
  members(db: Connected): All<Scored<M>, Miss> {
    return readAll(db, this, "members");
  }

  /** Keeps only the `count` members with the highest scores, and returns how many it removed. */
  trimToHighest(db: Runner, count: number): Promise<number> {
    return perform(db, this, "trimToHighest", [count]);
  }

  /** Keeps only the `count` members with the lowest scores, and returns how many it removed. */
  trimToLowest(db: Runner, count: number): Promise<number> {
    return perform(db, this, "trimToLowest", [count]);
  }

  /** Removes the members whose scores are in the range, and returns how many there were. */
  removeByScore(db: Runner, range: Range<number>): Promise<number> {
    return perform(db, this, "removeByScore", [range]);
  }

  /** Removes and returns the lowest member. If it is invalid, the error keeps its bytes. */
  popLowest(db: Runner): Popped<M> {
    return perform(db, this, "popLowest");
  }

  /** Removes and returns the highest member. If it is invalid, the error keeps its bytes. */
  popHighest(db: Runner): Popped<M> {
    return perform(db, this, "popHighest");
  }

  /** Removes and returns the lowest member, and waits up to `timeout` milliseconds for one. */
  popLowestWithin(db: Connected, timeout: number, options?: WaitOptions): Popped<M> {
    return popWithin(db, this, "popLowestWithin", timeout, options);
  }

  /** Removes and returns the highest member, and waits up to `timeout` milliseconds for one. */
  popHighestWithin(db: Connected, timeout: number, options?: WaitOptions): Popped<M> {
    return popWithin(db, this, "popHighestWithin", timeout, options);
  }

  /** Removes and returns up to `count` lowest members. An invalid one is an error in its place. */
  popLowestMany(db: Runner, count: number): Promise<(Scored<M> | KeyplanError)[]> {
    return perform(db, this, "popLowestMany", [count]);
  }

  /** Removes and returns up to `count` highest members. An invalid one is an error in its place. */
  popHighestMany(db: Runner, count: number): Promise<(Scored<M> | KeyplanError)[]> {
    return perform(db, this, "popHighestMany", [count]);
  }
}
