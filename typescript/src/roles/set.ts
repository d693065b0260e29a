import type { Codec } from "../codec/codec.js";
import type { KeyplanError } from "../error.js";
import { checkCount, checkItems } from "../operations/arguments.js";
import type { Connected, Runner } from "../operations/op.js";
import { type Pages, pages } from "../operations/pages.js";
import { lookup, perform, STRUCTURE } from "../operations/plan.js";
import { removed, removedOne } from "../operations/values.js";
import { flag, list, number, type Reply } from "../transport/reply.js";
import { Member } from "./member.js";
import { StoredKey } from "./stored.js";

/** A set. `M` is what a read returns: a `Member<V>` if `V` has more than one spelling. */
export class SetKey<V, M = V> extends StoredKey<Codec<V>> {
  get [STRUCTURE](): string {
    return "set";
  }

  /** Validates and adds a member, and returns whether it is new. */
  add(db: Runner, member: V | M): Promise<boolean> {
    return perform(db, this, "add", { creates: true, build: this.#each([member]), decode: flag });
  }

  /** Adds all the members or none, and returns how many are new. */
  addAll(db: Runner, members: Iterable<V | M>): Promise<number> {
    const build = this.#each(members);
    return perform(db, this, "addAll", { creates: true, build, decode: number, ifEmpty: 0 });
  }

  /** Removes a member, and returns whether it was there. */
  remove(db: Runner, member: V | M): Promise<boolean> {
    return perform(db, this, "remove", { build: this.#each([member]), decode: flag });
  }

  /** Removes the members, and returns how many were there. */
  removeAll(db: Runner, members: Iterable<V | M>): Promise<number> {
    const build = this.#each(members);
    return perform(db, this, "removeAll", { build, decode: number, ifEmpty: 0 });
  }

  /** Removes and returns any one member. If it is invalid, the error keeps its bytes. */
  pop(db: Runner): Promise<M | undefined> {
    const decode = (reply: Reply) => removedOne(this.spec, reply, () => this.#read(reply));
    return perform(db, this, "pop", lookup(decode));
  }

  /** Removes and gives up to `count` members. An invalid one is an error in its place. */
  popMany(db: Runner, count: number): Promise<(M | KeyplanError)[]> {
    return perform(db, this, "popMany", {
      build: () => [checkCount(count)],
      decode: (reply) =>
        list(reply).map((item) => removed(this.spec, item, () => this.#read(item))),
    });
  }

  /** Whether `member` is in the set. */
  contains(db: Runner, member: V | M): Promise<boolean> {
    const build = this.#each([member]);
    return perform(db, this, "contains", { build, decode: flag, miss: () => false });
  }

  /** For each of `members`, whether it is in the set. */
  containsEach(db: Runner, members: Iterable<V | M>): Promise<boolean[]> {
    const decode = (reply: Reply) => list(reply).map(flag);
    return perform(db, this, "containsEach", { build: this.#each(members), decode, ifEmpty: [] });
  }

  /** How many members there are. */
  len(db: Runner): Promise<number> {
    return perform(db, this, "len", { decode: number, miss: () => 0 });
  }

  /** All members, in no order. */
  members(db: Connected): Pages<M> {
    return pages(db, this, "members", { by: "scan", stride: 1, read: (item) => this.#read(item) });
  }

  #each(members: Iterable<V | M>) {
    return () => checkItems(members).map((member) => Member.write(this.spec, member));
  }

  #read(reply: Reply): M {
    return Member.read(this.spec, reply);
  }
}
