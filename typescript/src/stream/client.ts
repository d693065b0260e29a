// What one consumer holds, and what it tells the server about that.

import type { Context } from "../context.js";
import { failure, isOutage } from "../error.js";
import type { Group, Spec } from "../key/spec.js";
import { type Logger, log, warn } from "../log.js";
import { CLAIM, JOIN, LEAVE, REPORT, TRIM_ON_OOM } from "../lua.js";
import { companion } from "../operations/companion.js";
import { type Argument, type Command, call, command, type Script } from "../transport/command.js";
import { flag, list, number, type Reply, text } from "../transport/reply.js";
import type { Router } from "../transport/router.js";
import { groupNames, original, type RawEntry, rawEntries, retention } from "./entries.js";

const REPORTS_PER_CALL = 100;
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
  readonly idInOrigin: string;
  /** The id that it was appended with. */
  readonly id: string;
  readonly fields: readonly Reply[];
  /** From 1. */
  readonly attempt: number;
  /** Whether it may have crashed a consumer. Its attempt is then counted before it starts. */
  readonly isSuspect: boolean;
}

/** What `report.lua` is to do with an entry. */
interface Report {
  readonly entry: Pending;
  readonly action:
    | "renew"
    | "release"
    | "release_suspect"
    | "retry"
    | "dead_letter"
    | "acknowledge"
    | "delete";
  readonly attempts: number;
  /** The reason for a dead letter, or the delay of a retry. */
  readonly detail?: string | undefined;
}

export class GroupClient {
  readonly stats: ConsumerStats = { handled: 0, failed: 0, deadLettered: 0, lost: 0 };
  readonly stream: string;
  readonly dead: string;
  /** Whether the stream has filled the server, and is not yet trimmed to its retention. */
  wasOom = false;
  hasEverJoined = false;
  /** Whether an entry has ended since the last search, in a way that can make one due soon. */
  needsSearch = false;
  readonly #spec: Spec;
  readonly #totals: Context["stats"];
  readonly #group: Group;
  readonly #name: string;
  readonly #logger: Logger;
  /** Its own, since a read blocks. */
  readonly #router: Router;
  /** Handled, and not yet acknowledged on the server. */
  #acks: string[] = [];
  /** All else that the server is yet to be told, in order. */
  readonly #reports: Report[] = [];
  #flushing = Promise.resolve();

  constructor(
    { connections, logger, stats }: Context,
    spec: Spec,
    stream: string,
    group: Group,
    name: string,
  ) {
    this.stream = stream;
    this.dead = companion("dead", stream);
    this.#spec = spec;
    this.#totals = stats;
    this.#group = group;
    this.#name = name;
    this.#logger = logger;
    this.#router = connections.createRouter({ failsFast: true });
  }

  /** Whether the server has nothing more to hear about entries that have ended. */
  get isFlushed(): boolean {
    return this.#acks.length === 0 && this.#reports.length === 0;
  }

  /** Creates the group, if it does not exist. */
  async join(): Promise<void> {
    const { ttl = "", callerTtl } = this.#spec;
    // The first append sets the caller's TTL. Until then the empty stream must not be without one.
    const longest = callerTtl && (Number.isSafeInteger(callerTtl.max) ? callerTtl.max : DAY);
    const life = callerTtl?.optional ? "" : (longest ?? ttl);
    // A group that has vanished with its stream has not seen what the new stream holds.
    const start = this.#group.startsAtNew && !this.hasEverJoined ? "$" : "0";
    await this.#router.send(call(JOIN, [this.stream], [this.#group.name, life, start]));
    this.hasEverJoined = true;
  }

  /** Sends the waiting acknowledgements and reads new entries, in one round trip. */
  async readNew(count: number, blocks: number): Promise<Pending[]> {
    const owner = this.#group.orderedBy === undefined ? this.#name : "keyplan:new";
    const args: Argument[] = ["GROUP", this.#group.name, owner, "COUNT", count];
    if (blocks > 0) args.push("BLOCK", Math.ceil(blocks));
    args.push("STREAMS", this.stream, ">");
    this.acknowledge().catch(() => {});
    const [found] = list(
      await this.#router.send({ verb: "XREADGROUP", key: this.stream, args, blocks }),
    );
    const origin = this.stream;
    return rawEntries(list(found ?? null)[1] ?? null).map(([id, fields]) => {
      return { origin, idInOrigin: id, id, fields, attempt: 1, isSuspect: false };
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
    this.#countLost(lost);
    const entries = list(claimed).map((entry): Pending => {
      const [idInOrigin, attempt, stored] = list(entry);
      const raw: RawEntry = [text(idInOrigin), list(stored)];
      const [id, fields] = isDead ? original(raw) : raw;
      return {
        origin,
        idInOrigin: raw[0],
        id,
        fields,
        attempt: number(attempt),
        isSuspect: flag(isSuspect),
      };
    });
    return { pause: number(pause), entries };
  }

  /** Counts an event, for this consumer and for the `Db`. */
  count(what: keyof ConsumerStats): void {
    this.stats[what] += 1;
    this.#totals.of(this.#spec.name)[what === "failed" ? "retried" : what] += 1;
  }

  countInvalid(): void {
    this.#totals.of(this.#spec.name).invalidValues += 1;
  }

  finish(entry: Pending): void {
    this.count("handled");
    if (entry.origin === this.dead) this.queue({ entry, action: "delete", attempts: 0 });
    else if (this.#group.orderedBy === undefined) this.#acks.push(entry.id);
    else this.queue({ entry, action: "acknowledge", attempts: 0 });
  }

  queue(report: Report): void {
    const { action, detail } = report;
    const hasOwnDelay = action === "retry" && detail !== undefined;
    this.needsSearch ||= hasOwnDelay || (this.#group.orderedBy !== undefined && action !== "renew");
    this.#reports.push(report);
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

  /** Sends the reports that wait. Each is tried once: an entry that stays pending comes again. */
  flush(): Promise<void> {
    const keysOf = ({ entry, action }: Report) => `${action === "dead_letter"} ${entry.origin}`;
    this.#flushing = this.#flushing.then(async () => {
      for (const reports = this.#reports.splice(0); reports[0]; ) {
        const keys = keysOf(reports[0]);
        const end = reports.findIndex(
          (next, at) => at === REPORTS_PER_CALL || keysOf(next) !== keys,
        );
        try {
          await this.report(reports.splice(0, end < 0 ? reports.length : end));
        } catch (caught) {
          const error = failure(caught, this.#spec.name);
          warn(this.#logger, "entries could not be reported, and stay pending", error);
          if (isOutage(error)) return;
        }
      }
    });
    return this.#flushing;
  }

  /** Sends reports that have the same keys, and returns whether each entry was still held. */
  async report(reports: readonly Report[]): Promise<boolean[]> {
    const [first] = reports;
    if (first === undefined) return [];
    const keys = [first.entry.origin, ...(first.action === "dead_letter" ? [this.dead] : [])];
    const args = reports.flatMap(({ entry, action, attempts, detail = "" }) => {
      return [action, entry.idInOrigin, attempts, detail];
    });
    const [wereHeld, lost] = list(await this.#router.send(this.#call(REPORT, keys, args)));
    this.#countLost(lost);
    const done = list(wereHeld).map(flag);
    for (const [index, { entry, action, detail }] of reports.entries()) {
      if (action !== "dead_letter" || !done[index]) continue;
      this.count("deadLettered");
      this.log("error", entry.id, `entry ${entry.id} was moved to the dead letters: ${detail}`);
    }
    return done;
  }

  /** Trims the stream if it has filled the server. */
  async trimOnOom(): Promise<void> {
    if (this.#spec.retain === undefined) return;
    const state = [this.#group.name, this.#name, this.wasOom ? "was_oom" : ""];
    const args = [...state, ...retention(this.#spec), ...groupNames(this.#spec)];
    try {
      this.wasOom = flag(await this.#router.send(call(TRIM_ON_OOM, [this.stream], args)));
    } catch (caught) {
      const error = failure(caught, this.#spec.name);
      if (isOutage(error)) return;
      warn(this.#logger, "the consumer could not check the stream's retention", error);
    }
  }

  /** Hands back what a read was given as it was cut off. If this fails, that is taken over later. */
  async leave(): Promise<void> {
    await this.#router.send(this.#call(LEAVE, [this.stream], [])).catch(() => {});
  }

  /** Closes the connection, which ends a read that blocks. A later command opens a new one. */
  disconnect(): void {
    this.#router.reset();
  }

  log(level: keyof Logger, id: string | undefined, message: string): void {
    const fields = { entry: this.#spec.name, group: this.#group.name, id };
    log(this.#logger, level, `${fields.entry}, group ${fields.group}: ${message}`, fields);
  }

  /** A call of a script that includes `queues.lua`. */
  #call(script: Script, keys: readonly string[], args: readonly Argument[]): Command {
    const { name, retryAfter, orderedBy = "" } = this.#group;
    // A dead letter that is retried has left the order.
    const order = keys[0] === this.stream ? orderedBy : "";
    return call(script, keys, [name, this.#name, retryAfter, order, ...args]);
  }

  #countLost(ids: Reply | undefined): void {
    for (const id of list(ids)) {
      this.count("lost");
      this.log(
        "error",
        text(id),
        `the pending entry ${text(id)} was trimmed or deleted, and is lost`,
      );
    }
  }
}
