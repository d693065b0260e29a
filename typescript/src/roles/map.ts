import { type Codec, utf8 } from "../codec/codec.js";
import { inside, MAP_VALUE } from "../invalid.js";
import { checkItems, checkPairs, checkText } from "../operations/arguments.js";
import { increment, sum } from "../operations/increment.js";
import type { Connected, Runner } from "../operations/op.js";
import { type Pages, pages } from "../operations/pages.js";
import { lookup, perform, rowOf, STRUCTURE, start } from "../operations/plan.js";
import { decode, decodeOptional, encode } from "../operations/values.js";
import { DECODE, READ } from "../operations/whole.js";
import type { Command } from "../transport/command.js";
import { bytes, flag, isMissing, number, pairs, type Reply } from "../transport/reply.js";
import { StoredKey } from "./stored.js";

const nameOf = (field: unknown) => checkText(field, "a field name");

/** A hash that holds a map. */
export class MapKey<V> extends StoredKey<Codec<V>> {
  get [STRUCTURE](): string {
    return "hash";
  }

  [READ](): Command {
    return start(this, rowOf(this.spec, "getMany"), []);
  }

  [DECODE](reply: Reply): Map<string, V> | undefined {
    return isMissing(reply) ? undefined : new Map(pairs(reply, (...pair) => this.#item(...pair)));
  }

  /** Reads one field. */
  get(db: Runner, field: string): Promise<V | undefined> {
    const decode = (reply: Reply) => decodeOptional(this.spec, reply);
    const build = () => [nameOf(field)];
    return perform(db, this, "get", lookup(decode, build));
  }

  /** Validates and stores one field, and returns whether it is new. */
  set(db: Runner, field: string, value: V): Promise<boolean> {
    const build = () => [nameOf(field), encode(this.spec, value)];
    return perform(db, this, "set", { creates: true, build, decode: flag });
  }

  /** Stores all the fields or none, and returns how many are new. */
  setAll(db: Runner, fields: Iterable<readonly [string, V]>): Promise<number> {
    const build = () =>
      checkPairs(fields).flatMap(([field, value]) => [nameOf(field), encode(this.spec, value)]);
    return perform(db, this, "setAll", { creates: true, build, decode: number, ifEmpty: 0 });
  }

  /** Removes one field, and returns whether it was there. */
  remove(db: Runner, field: string): Promise<boolean> {
    return perform(db, this, "remove", { build: () => [nameOf(field)], decode: flag });
  }

  /** Removes the fields, and returns how many were there. */
  removeAll(db: Runner, fields: Iterable<string>): Promise<number> {
    const build = () => checkItems(fields).map(nameOf);
    return perform(db, this, "removeAll", { build, decode: number, ifEmpty: 0 });
  }

  /**
   * Adds to a field, which counts as 0 if it is missing, and returns the sum. It fails and changes
   * nothing if the sum would not fit the type.
   */
  increment(db: Runner, field: string, by: number | bigint): Promise<V> {
    return perform(db, this, "increment", {
      creates: true,
      build: () => increment(this, by, 0, nameOf(field)),
      decode: (reply) => sum(this.spec, reply) as V,
    });
  }

  /** How many fields there are. */
  len(db: Runner): Promise<number> {
    return perform(db, this, "len", { decode: number, miss: () => 0 });
  }

  /** All names and values, in no order. */
  all(db: Connected): Pages<[string, V]> {
    return pages(db, this, "all", {
      by: "scan",
      stride: 2,
      read: (...pair) => this.#item(...pair),
    });
  }

  #item(name: Reply, value: Reply): [string, V] {
    return inside(MAP_VALUE, () => [utf8(bytes(name)), decode(this.spec, value)]);
  }
}
