import type { Codec } from "../codec/codec.js";
import { KeyplanError } from "../error.js";
import { Invalid } from "../invalid.js";
import { checkCount, checkItems } from "../operations/arguments.js";
import type { Connected, Runner } from "../operations/op.js";
import { type Pages, pages } from "../operations/pages.js";
import { lookup, perform, STRUCTURE } from "../operations/plan.js";
import { type Range, ranks, scores } from "../operations/range.js";
import { removed } from "../operations/values.js";
import { popWithin, type WaitOptions } from "../operations/waiting.js";
import type { Argument } from "../transport/command.js";
import { flag, list, number, optionalNumber, pairs, type Reply } from "../transport/reply.js";
import { Member } from "./member.js";
import { StoredKey } from "./stored.js";

/** A member of a sorted set, with its score. */
export interface Scored<M> {
  readonly member: M;
  readonly score: number;
}

/** A sorted set. `M` is what a read returns: a `Member<V>` if `V` has more than one spelling. */
export class SortedSetKey<V, M = V> extends StoredKey<Codec<V>> {
  get [STRUCTURE](): string {
    return "zset";
  }

  /** Validates and adds a member, or changes its score. Returns whether it is new. */
  add(db: Runner, member: V | M, score: number): Promise<boolean> {
    const build = () => this.#write({ member, score });
    return perform(db, this, "add", { creates: true, build, decode: flag });
  }

  /** Adds all the members or none, and returns how many are new. */
  addAll(db: Runner, members: Iterable<Scored<V | M>>): Promise<number> {
    const build = () => checkItems(members).flatMap((scored) => this.#write(scored));
    return perform(db, this, "addAll", { creates: true, build, decode: number, ifEmpty: 0 });
  }

  /** Adds to a member's score, which counts as 0 if it is missing, and returns the sum. */
  increment(db: Runner, member: V | M, by: number): Promise<number> {
    const build = () => this.#write({ member, score: by });
    return perform(db, this, "increment", { creates: true, build, decode: number });
  }

  /** Removes a member, and returns whether it was there. */
  remove(db: Runner, member: V | M): Promise<boolean> {
    return perform(db, this, "remove", { build: this.#each([member]), decode: flag });
  }

  /** A member's score. */
  score(db: Runner, member: V | M): Promise<number | undefined> {
    return perform(db, this, "score", lookup(optionalNumber, this.#each([member])));
  }

  /** The score of each of `members`, or `undefined` for one that is not there. */
  scores(db: Runner, members: Iterable<V | M>): Promise<(number | undefined)[]> {
    const decode = (reply: Reply) => list(reply).map(optionalNumber);
    return perform(db, this, "scores", { build: this.#each(members), decode, ifEmpty: [] });
  }

  /** A member's rank. Rank 0 has the lowest score. */
  rank(db: Runner, member: V | M): Promise<number | undefined> {
    return perform(db, this, "rank", lookup(optionalNumber, this.#each([member])));
  }

  /** The same, with rank 0 at the highest score. */
  revRank(db: Runner, member: V | M): Promise<number | undefined> {
    return perform(db, this, "revRank", lookup(optionalNumber, this.#each([member])));
  }

  /** How many members there are. */
  len(db: Runner): Promise<number> {
    return perform(db, this, "len", { decode: number, miss: () => 0 });
  }

  /** How many members have a score in the range. */
  countByScore(db: Runner, range: Range<number>): Promise<number> {
    const build = () => scores(range);
    return perform(db, this, "countByScore", { build, decode: number, miss: () => 0 });
  }

  /** The members at the given ranks. Rank 0 has the lowest score. */
  rangeByRank(db: Runner, range: Range<number>): Promise<Scored<M>[]> {
    return this.#range(db, "rangeByRank", () => ranks(range));
  }

  /** The same, with rank 0 at the highest score. */
  revRangeByRank(db: Runner, range: Range<number>): Promise<Scored<M>[]> {
    return this.#range(db, "revRangeByRank", () => [...ranks(range), "REV"]);
  }

  /** At most `limit` members whose scores are in the range, lowest first. */
  rangeByScore(db: Runner, range: Range<number>, limit: number): Promise<Scored<M>[]> {
    const bounds = () => [...scores(range), "BYSCORE", "LIMIT", 0, checkCount(limit)];
    return this.#range(db, "rangeByScore", bounds);
  }

  /** All members, lowest first. */
  members(db: Connected): Pages<Scored<M>> {
    const read = (member: Reply, score: Reply) => this.#read(member, score);
    return pages(db, this, "members", { by: "sortedSet", stride: 2, read });
  }

  /** Keeps only the `count` members with the highest scores, and returns how many it removed. */
  trimToHighest(db: Runner, count: number): Promise<number> {
    const build = () => [0, -1 - checkCount(count)];
    return perform(db, this, "trimToHighest", { build, decode: number });
  }

  /** Keeps only the `count` members with the lowest scores, and returns how many it removed. */
  trimToLowest(db: Runner, count: number): Promise<number> {
    const build = () => [checkCount(count), -1];
    return perform(db, this, "trimToLowest", { build, decode: number });
  }

  /** Removes the members whose scores are in the range, and returns how many there were. */
  removeByScore(db: Runner, range: Range<number>): Promise<number> {
    return perform(db, this, "removeByScore", { build: () => scores(range), decode: number });
  }

  /** Removes and returns the member with the lowest score. If it is invalid, the error keeps its bytes. */
  popLowest(db: Runner): Promise<Scored<M> | undefined> {
    return this.#pop(db, "popLowest");
  }

  /** The same, for the highest score. */
  popHighest(db: Runner): Promise<Scored<M> | undefined> {
    return this.#pop(db, "popHighest");
  }

  /** Removes and returns the lowest member, and waits up to `timeout` milliseconds for one to come. */
  popLowestWithin(
    db: Connected,
    timeout: number,
    options: WaitOptions = {},
  ): Promise<Scored<M> | undefined> {
    return popWithin(db, this, "popLowestWithin", timeout, options, (reply) => this.#one(reply));
  }

  /** The same, for the highest score. */
  popHighestWithin(
    db: Connected,
    timeout: number,
    options: WaitOptions = {},
  ): Promise<Scored<M> | undefined> {
    return popWithin(db, this, "popHighestWithin", timeout, options, (reply) => this.#one(reply));
  }

  /** Removes and gives up to `count` members, lowest first. An invalid one is an error in its place. */
  popLowestMany(db: Runner, count: number): Promise<(Scored<M> | KeyplanError)[]> {
    return this.#popMany(db, "popLowestMany", count);
  }

  /** The same, highest first. */
  popHighestMany(db: Runner, count: number): Promise<(Scored<M> | KeyplanError)[]> {
    return this.#popMany(db, "popHighestMany", count);
  }

  #range(db: Runner, name: string, bounds: () => Argument[]): Promise<Scored<M>[]> {
    return perform(db, this, name, {
      build: () => [...bounds(), "WITHSCORES"],
      decode: (reply) => pairs(reply, (member, score) => this.#read(member, score)),
      miss: () => [],
    });
  }

  #pop(db: Runner, name: string): Promise<Scored<M> | undefined> {
    const decode = (reply: Reply) => this.#one(reply);
    return perform(db, this, name, lookup(decode));
  }

  #one(reply: Reply): Scored<M> | undefined {
    const [popped] = this.#popped(reply);
    if (popped instanceof KeyplanError) throw popped;
    return popped;
  }

  #popMany(db: Runner, name: string, count: number): Promise<(Scored<M> | KeyplanError)[]> {
    const build = () => [checkCount(count)];
    return perform(db, this, name, { build, decode: (reply) => this.#popped(reply) });
  }

  #popped(reply: Reply): (Scored<M> | KeyplanError)[] {
    return pairs(reply, (member, score) =>
      removed(this.spec, member, () => this.#read(member, score)),
    );
  }

  #each(members: Iterable<V | M>) {
    return () => checkItems(members).map((member) => Member.write(this.spec, member));
  }

  #write(scored: Scored<V | M>): Argument[] {
    if (!Number.isFinite(scored?.score)) throw new Invalid("a finite score");
    return [scored.score, Member.write(this.spec, scored.member)];
  }

  #read(member: Reply, score: Reply): Scored<M> {
    return { member: Member.read(this.spec, member), score: number(score) };
  }
}
