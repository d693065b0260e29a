import type { FlatCodec } from "../codec/codec.js";
import { about } from "../invalid.js";
import { type Connected, contextOf, perform, type Runner } from "../operations/op.js";
import { groupOf } from "../operations/params.js";
import type { Range } from "../operations/range.js";
import type { ConsumerStats } from "../stream/client.js";
import { Consumer, type ConsumerOptions } from "../stream/consumer.js";
import type { DeadLetter, StreamEntry } from "../stream/entries.js";
import type { Handler } from "../stream/handler.js";
import { StoredKey } from "./stored.js";

/** The entries that a group has not finished. */
export interface Backlog {
  /** Entries that no consumer has been given yet. Redis may not know, after a deletion by hand. */
  readonly lag: number | undefined;
  /** Entries that are being handled, or that wait for a retry. */
  readonly pending: number;
  /** The stream's dead letters, of all its groups. */
  readonly deadLetters: number;
  /** How many milliseconds ago the oldest entry was appended that is unread or pending, if any. */
  readonly oldestAge: number | undefined;
}

/** A stream. `Group` names the declared consumer groups. */
export class StreamKey<V, Group extends string = never> extends StoredKey<FlatCodec<V>> {
  /** Validates and appends an event, trims the stream as the registry says, and returns the new id. */
  append(db: Runner, event: V): Promise<string> {
    return perform(db, this, "append", [event]);
  }

  /** At most `limit` entries whose ids are in the range, oldest first. */
  range(db: Runner, ids: Range<string>, limit: number): Promise<StreamEntry<V>[]> {
    return perform(db, this, "range", [ids, limit]);
  }

  /** At most `limit` entries whose ids are in the range, newest first. */
  revRange(db: Runner, ids: Range<string>, limit: number): Promise<StreamEntry<V>[]> {
    return perform(db, this, "revRange", [ids, limit]);
  }

  /** How many entries the stream holds. */
  len(db: Runner): Promise<number> {
    return perform(db, this, "len");
  }

  /** How far behind a group is. One that does not exist yet has the whole stream before it. */
  backlog(db: Runner, group: Group): Promise<Backlog> {
    return perform(db, this, "backlog", [group]);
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
      return new Consumer(
        contextOf(db, this.spec),
        this,
        groupOf(this.spec, group),
        options ?? {},
        handler,
      ).run();
    } catch (error) {
      throw about(error, this.entry);
    }
  }

  /** At most `limit` dead letters whose own ids are in the range, oldest first. */
  deadLetters(db: Runner, ids: Range<string>, limit: number): Promise<DeadLetter<V>[]> {
    return perform(db, this, "deadLetters", [ids, limit]);
  }

  /**
   * Hands a dead letter back to the group that failed, and to no other, with fresh attempts. It
   * stays listed until it has been handled. Returns whether there is such a letter.
   */
  retryDeadLetter(db: Runner, id: string): Promise<boolean> {
    return perform(db, this, "retryDeadLetter", [id]);
  }

  /** Deletes a dead letter, and returns whether there was one. */
  discardDeadLetter(db: Runner, id: string): Promise<boolean> {
    return perform(db, this, "discardDeadLetter", [id]);
  }
}
