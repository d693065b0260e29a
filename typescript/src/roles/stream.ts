import type { FlatCodec } from "../codec/codec.js";
import { about, Invalid } from "../invalid.js";
import type { Group as Rules } from "../key/spec.js";
import { APPEND, BACKLOG, REVIVE } from "../lua.js";
import { checkCount } from "../operations/arguments.js";
import { companion } from "../operations/companion.js";
import { expiryOf } from "../operations/expiry.js";
import type { Connected, Runner } from "../operations/op.js";
import { contextOf, perform, STRUCTURE, scripted } from "../operations/plan.js";
import type { Range } from "../operations/range.js";
import { encodeFlat } from "../operations/values.js";
import type { ConsumerStats } from "../stream/client.js";
import { Consumer, type ConsumerOptions } from "../stream/consumer.js";
import {
  checkId,
  type DeadLetter,
  deadLetter,
  eventOf,
  groupNames,
  idRange,
  rawEntries,
  retention,
  type StreamEntry,
} from "../stream/entries.js";
import type { Handler } from "../stream/handler.js";
import { call, command } from "../transport/command.js";
import { flag, list, number, optionalNumber, text } from "../transport/reply.js";
import { StoredKey } from "./stored.js";

/** A script can pass on fewer than 8,000 values. */
const MAX_FIELDS = 3500;

/** The entries that a group has not finished. */
export interface Backlog {
  /** Entries that no consumer has been given yet. Redis may not know, after a deletion by hand. */
  readonly lag: number | undefined;
  /** Entries that are being handled, or that wait for a retry. */
  readonly pending: number;
}

/** A stream. `Group` names the declared consumer groups. */
export class StreamKey<V, Group extends string = never> extends StoredKey<FlatCodec<V>> {
  get [STRUCTURE](): string {
    return "stream";
  }

  /** Validates and appends an event, trims the stream as the registry says, and returns the new id. */
  append(db: Runner, event: V): Promise<string> {
    const { spec } = this;
    const build = () => {
      const fields = encodeFlat(spec, event);
      if (fields.length === 0 || fields.length > 2 * MAX_FIELDS) {
        throw new Invalid(`a stream entry of 1 to ${MAX_FIELDS} fields`);
      }
      if (spec.retain === undefined && expiryOf(this) === "") {
        return command("XADD", this.key, ["*", ...fields]);
      }
      const groups = groupNames(spec);
      const rules = [...retention(spec), spec.lossy ? "lossy" : "", groups.length, ...groups];
      return scripted(this, APPEND, [...rules, ...fields]);
    };
    return perform(db, this, "append", { creates: true, build, decode: text });
  }

  /** At most `limit` entries whose ids are in the range, oldest first. */
  range(db: Runner, ids: Range<string>, limit: number): Promise<StreamEntry<V>[]> {
    return this.#range(db, "range", () => idRange(ids), limit);
  }

  /** The same, newest first. */
  revRange(db: Runner, ids: Range<string>, limit: number): Promise<StreamEntry<V>[]> {
    return this.#range(db, "revRange", () => idRange(ids).reverse(), limit);
  }

  /** How many entries the stream holds. */
  len(db: Runner): Promise<number> {
    return perform(db, this, "len", { decode: number });
  }

  /** How far behind a group is. One that does not exist yet has the whole stream before it. */
  backlog(db: Runner, group: Group): Promise<Backlog> {
    return perform(db, this, "backlog", {
      build: () => call(BACKLOG, [this.key], [this.#rules(group).name]),
      decode: (reply) => ({ lag: optionalNumber(list(reply)[0]), pending: number(list(reply)[1]) }),
    });
  }

  /**
   * Joins `group` and calls `handler` with each event, until `options.signal` aborts.
   *
   * An entry is acknowledged once its handler has succeeded. If that throws, or passes the group's
   * `timeout`, the entry comes again after its backoff. One that is invalid or out of attempts goes
   * to the dead letters. A lost connection is mended, so this fails only if Redis denies access,
   * if the key is no stream, or if the last acknowledgements cannot be sent.
   */
  async consume(
    db: Connected,
    group: Group,
    options: ConsumerOptions,
    handler: Handler<V>,
  ): Promise<ConsumerStats> {
    try {
      return new Consumer(contextOf(db), this, this.#rules(group), options ?? {}, handler).run();
    } catch (error) {
      throw about(error, this.entry);
    }
  }

  /** At most `limit` dead letters whose own ids are in the range, oldest first. */
  deadLetters(db: Runner, ids: Range<string>, limit: number): Promise<DeadLetter<V>[]> {
    const dead = companion("dead", this.key);
    return perform(db, this, "deadLetters", {
      build: () => command("XRANGE", dead, [...idRange(ids), "COUNT", checkCount(limit)]),
      decode: (reply) => rawEntries(reply).map((letter) => deadLetter(this.spec, letter)),
    });
  }

  /**
   * Hands a dead letter back to the group that failed, and to no other, with fresh attempts. It
   * stays listed until it has been handled. Returns whether there is such a letter.
   */
  retryDeadLetter(db: Runner, id: string): Promise<boolean> {
    return this.#revive(db, "retry", id);
  }

  /** Deletes a dead letter, and returns whether there was one. */
  discardDeadLetter(db: Runner, id: string): Promise<boolean> {
    return this.#revive(db, "discard", id);
  }

  #range(db: Runner, name: string, ids: () => string[], limit: number): Promise<StreamEntry<V>[]> {
    return perform(db, this, name, {
      build: () => [...ids(), "COUNT", checkCount(limit)],
      decode: (reply) =>
        rawEntries(reply).map(([id, fields]) => ({ id, event: eventOf(this.spec, fields) })),
    });
  }

  #revive(db: Runner, action: "retry" | "discard", id: string): Promise<boolean> {
    const build = () => call(REVIVE, [companion("dead", this.key)], [action, checkId(id)]);
    return perform(db, this, `${action}DeadLetter`, { build, decode: flag });
  }

  #rules(group: string): Rules {
    const rules = this.spec.groups?.find(({ name }) => name === group);
    if (rules === undefined) throw new Invalid("the name of a declared group");
    return rules;
  }
}
