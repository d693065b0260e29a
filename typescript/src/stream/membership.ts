// What one consumer holds, and what it tells the server about that.

import type { Context } from "../context.js";
import { failure, isOutage } from "../error.js";
import type { Group, Spec } from "../key/spec.js";
import { type Logger, log, warn } from "../log.js";
import { CLAIM, JOIN, REPORT, TRIM_ON_OOM } from "../lua.js";
import { companion } from "../operations/companion.js";
import { type Argument, type Command, call, command, type Script } from "../transport/command.js";
import { flag, list, number, type Reply, text } from "../transport/reply.js";
import type { Router } from "../transport/router.js";
import { groupNames, original, type RawEntry, rawEntries, retention } from "./entries.js";

const VERDICTS_PER_CALL = 100;
const DAY = 86_400_000;

/** What a consumer has done. */
export interface ConsumerStats {
  /** Entries that were acknowledged. */
  handled: number;
  /** Attempts that failed and will be repeated. */
  failed: number;
  /** Entries that were moved to the dead letters. */
  deadLettered: number;
  /** Entries that were trimmed or deleted while they were pending. */
  lost: number;
}

/** A pending entry. */
export interface Pending {
  /** The key that it is pending in: the stream, or its dead letters. */
  readonly origin: string;
  /** Its id there. */
  readonly place: string;
  /** The id that it was appended with. */
  readonly id: string;
  readonly fields: readonly Reply[];
  /** From 1. */
  readonly attempt: number;
  /** Whether it may have crashed a consumer. Its attempt is then counted before it starts. */
  readonly isSuspect: boolean;
}

/** What `report.lua` is to do with an entry. */
interface Verdict {
  readonly entry: Pending;
  readonly action: "renew" | "release" | "release_suspect" | "retry" | "dead_letter" | "acknowledge";
  readonly attempts: number;
  readonly reason?: string;
}

export class Membership {
  readonly stats: ConsumerStats = { handled: 0, failed: 0, deadLettered: 0, lost: 0 };
  readonly stream: string;
  readonly dead: string;
  /** Whether the stream has filled the server, and is not yet trimmed to its retention. */
  wasFull = false;
  readonly #spec: Spec;
  readonly #group: Group;
  readonly #name: string;
  readonly #logger: Logger;
  /** Its own, since a read blocks. */
  readonly #router: Router;
  /** Handled, and not yet acknowledged on the server. */
  #acks: string[] = [];
  /** All else that the server is yet to be told, in order. */
  readonly #verdicts: Verdict[] = [];
  #settling = Promise.resolve();

  constructor(
    { connections, logger }: Context,
    spec: Spec,
    stream: string,
    group: Group,
    name: string,
  ) {
    this.stream = stream;
    this.dead = companion("dead", stream);
    this.#spec = spec;
    this.#group = group;
    this.#name = name;
    this.#logger = logger;
    this.#router = connections.createRouter({ failsFast: true });
  }

  /** Creates the group, if it does not exist. */
  async join(): Promise<void> {
    const { ttl = "", callerTtl } = this.#spec;
    // The first append sets the caller's TTL. Until then the empty stream must not be without one.
    const longest = callerTtl && (Number.isSafeInteger(callerTtl.max) ? callerTtl.max : DAY);
    const life = callerTtl?.optional ? "" : (longest ?? ttl);
    await this.#router.send(call(JOIN, [this.stream], [this.#group.name, life]));
  }

  /** Sends the waiting acknowledgements and reads new entries, in one round trip. */
  async readNew(count: number, blocks: number): Promise<Pending[]> {
    const args: Argument[] = ["GROUP", this.#group.name, this.#name, "COUNT", count];
    if (blocks > 0) args.push("BLOCK", Math.ceil(blocks));
    args.push("STREAMS", this.stream, ">");
    this.acknowledge().catch(() => {});
    const [found] = list(
      await this.#router.send({ verb: "XREADGROUP", key: this.stream, args, blocks }),
    );
    const origin = this.stream;
    return rawEntries(list(found ?? null)[1] ?? null).map(([id, fields]) => {
      return { origin, place: id, id, fields, attempt: 1, isSuspect: false };
    });
  }

  /** Claims entries whose wait is over, and says how long to wait before the next search. */
  async claimDue(origin: string, count: number, takesSuspect: boolean, mostHeld: number) {
    // An entry whose acknowledgement still waits must not look abandoned.
    await this.acknowledge();
    const isDead = origin === this.dead;
    const args = [count, takesSuspect ? "suspect" : "", isDead ? "dead" : "", mostHeld];
    const reply = await this.#router.send(this.#call(CLAIM, [origin], args));
    const [pause, isSuspect, claimed, lost] = list(reply);
    this.#reportLost(lost);
    const entries = list(claimed).map((entry): Pending => {
      const [place, attempt, stored] = list(entry);
      const raw: RawEntry = [text(place), list(stored)];
      const [id, fields] = isDead ? original(raw) : raw;
      return {
        origin,
        place: raw[0],
        id,
        fields,
        attempt: number(attempt),
        isSuspect: flag(isSuspect),
      };
    });
    return { pause: number(pause), entries };
  }

  finish(entry: Pending): void {
    this.stats.handled += 1;
    if (entry.origin === this.stream) this.#acks.push(entry.place);
    else this.decide({ entry, action: "acknowledge", attempts: 0 });
  }

  decide(verdict: Verdict): void {
    this.#verdicts.push(verdict);
  }

  /** Acknowledgements that fail are kept for the next time. */
  async acknowledge(): Promise<void> {
    const ids = this.#acks;
    if (ids.length === 0) return;
    this.#acks = [];
    try {
      await this.#router.send(command("XACK", this.stream, [this.#group.name, ...ids]));
    } catch (error) {
      this.#acks = ids.concat(this.#acks);
      throw error;
    }
  }

  /** Sends the verdicts that wait. Each is tried once: an entry that stays pending comes again. */
  settle(): Promise<void> {
    const keysOf = ({ entry, action }: Verdict) => `${action === "dead_letter"} ${entry.origin}`;
    this.#settling = this.#settling.then(async () => {
      for (const verdicts = this.#verdicts.splice(0); verdicts[0]; ) {
        const keys = keysOf(verdicts[0]);
        const end = verdicts.findIndex(
          (next, at) => at === VERDICTS_PER_CALL || keysOf(next) !== keys,
        );
        try {
          await this.apply(verdicts.splice(0, end < 0 ? verdicts.length : end));
        } catch (caught) {
          const error = failure(caught, this.#spec.name);
          warn(this.#logger, "entries could not be settled, and stay pending", error);
          if (isOutage(error)) return;
        }
      }
    });
    return this.#settling;
  }

  /** Sends verdicts that have the same keys, and returns whether each entry was still held. */
  async apply(verdicts: readonly Verdict[]): Promise<boolean[]> {
    const [first] = verdicts;
    if (first === undefined) return [];
    const keys = [first.entry.origin, ...(first.action === "dead_letter" ? [this.dead] : [])];
    const args = verdicts.flatMap(({ entry, action, attempts, reason = "" }) => {
      return [action, entry.place, attempts, reason];
    });
    const [settled, lost] = list(await this.#router.send(this.#call(REPORT, keys, args)));
    this.#reportLost(lost);
    const done = list(settled).map(flag);
    for (const [place, { entry, action, reason }] of verdicts.entries()) {
      if (action !== "dead_letter" || !done[place]) continue;
      this.stats.deadLettered += 1;
      this.log("error", entry.id, `entry ${entry.id} was moved to the dead letters: ${reason}`);
    }
    return done;
  }

  /** Trims the stream if it has filled the server. */
  async relieve(): Promise<void> {
    if (this.#spec.retain === undefined) return;
    const state = [this.#group.name, this.#name, this.wasFull ? "was_oom" : ""];
    const args = [...state, ...retention(this.#spec), ...groupNames(this.#spec)];
    try {
      this.wasFull = flag(await this.#router.send(call(TRIM_ON_OOM, [this.stream], args)));
    } catch (error) {
      const message = "the consumer could not check the stream's retention";
      warn(this.#logger, message, failure(error, this.#spec.name));
    }
  }

  disconnect(): void {
    this.#router.reset();
  }

  log(level: keyof Logger, id: string | undefined, message: string): void {
    const fields = { entry: this.#spec.name, group: this.#group.name, id };
    log(this.#logger, level, `${fields.entry}, group ${fields.group}: ${message}`, fields);
  }

  /** A call of a script that begins with `queues.lua`. */
  #call(script: Script, keys: readonly string[], args: readonly Argument[]): Command {
    return call(script, keys, [this.#group.name, this.#name, this.#group.retryAfter, ...args]);
  }

  #reportLost(ids: Reply | undefined): void {
    for (const id of list(ids)) {
      this.stats.lost += 1;
      this.log(
        "error",
        text(id),
        `the pending entry ${text(id)} was trimmed or deleted, and is lost`,
      );
    }
  }
}
