// Where the next page of a collection begins.
//
// Ranks shift as items come and go. So a page by rank begins with the last items of the page
// before, and if it does not find them, it looks further back.

import { Buffer } from "node:buffer";
import type { Kind } from "../key/spec.js";
import type { Argument } from "../transport/command.js";
import { bytes, list, number, type Reply, text } from "../transport/reply.js";

const PAGE = 500;
/** A list can hold an item twice, so it takes a run of them to recognise a place. */
const LIST_OVERLAP = 16;

const compare = (a: Reply = null, b: Reply = null) => Buffer.compare(bytes(a), bytes(b));

export class Cursor {
  readonly #kind: Kind;
  /** A scan's cursor, or a rank. There is none after the last page. */
  #next: string | number | undefined = 0;
  /** The values of the last items that were given. */
  #tail: readonly Reply[] = [];
  /** Whether a list has changed so much that it is being read from its start again. */
  hasRestarted = false;

  constructor(kind: Kind) {
    this.#kind = kind;
  }

  get #isScan(): boolean {
    return this.#kind === "Map" || this.#kind === "Set";
  }

  /** The arguments for the next page, if there is one. */
  request(): Argument[] | undefined {
    if (this.#next === undefined) return undefined;
    if (this.#isScan) return [this.#next, "COUNT", PAGE];
    const ranks = [this.#next, Number(this.#next) + PAGE - 1];
    return this.#kind === "List" ? ranks : [...ranks, "WITHSCORES"];
  }

  /** Takes the reply to those, and returns the values of its new items. */
  advance(values: readonly Reply[]): readonly Reply[] {
    if (this.#isScan) {
      const [next, found] = values;
      this.#next = text(next) === "0" ? undefined : text(next);
      return list(found);
    }
    const rank = Number(this.#next);
    const isList = this.#kind === "List";
    const given = isList ? this.#endOfTail(values) : this.#endOfLower(values);
    if (given === undefined && rank > 0) {
      this.#next = Math.max(rank - PAGE / 2, 0);
      return [];
    }
    this.hasRestarted ||= given === undefined && isList;
    const [stride, overlap] = isList ? [1, LIST_OVERLAP] : [2, 1];
    this.#next = values.length === PAGE * stride ? rank + PAGE - overlap : undefined;
    if (given !== values.length) this.#tail = values.slice(-overlap * stride);
    return values.slice(given);
  }

  /** How many of a list's `values` reach to the end of the tail, if that is among them. */
  #endOfTail(values: readonly Reply[]): number | undefined {
    const tail = this.#tail;
    for (let at = 0; at + tail.length <= values.length; at++) {
      if (tail.every((item, n) => compare(item, values[at + n]) === 0)) return at + tail.length;
    }
    return undefined;
  }

  /** How many of a sorted set's `values` sort no later than the tail, if any do. */
  #endOfLower(values: readonly Reply[]): number | undefined {
    const [member, last] = this.#tail;
    if (last === undefined) return undefined;
    const isLower = (at: number) =>
      (number(values[at + 1]) - number(last) || compare(values[at], member)) <= 0;
    let end = 0;
    while (end < values.length && isLower(end)) end += 2;
    return end || undefined;
  }
}
