// Keeps a near cache's copies current.
//
// It is *tracking* from when the servers have confirmed that on a session until there is any doubt
// about the session. Then it is *empty* until a new session is confirmed.
//
// - A copy is read on the connection that tracks it, and outlives neither its key's TTL nor `max_age`.
// - A generation is a copy too. A value in its scope is served only while that has the same token.
// - An invalidation that comes before a reply is older than it. One that comes later, and any write
//   through the `Db`, keeps the reply from becoming a copy.

import type { Context } from "../context.js";
import { isOutage, KeyplanError } from "../error.js";
import type { BaseKey } from "../key/key.js";
import { warn } from "../log.js";
import { unpack } from "../operations/compression.js";
import { ALL, Checks } from "../operations/currency.js";
import { graceOf } from "../operations/expiry.js";
import { get, read } from "../operations/fills.js";
import { decodeFound } from "../operations/miss.js";
import { clearTimeout, now, setTimeout } from "../transport/clock.js";
import type { Command } from "../transport/command.js";
import {
  asOutcome,
  isMissing,
  number,
  type Outcome,
  type Reply,
  text,
} from "../transport/reply.js";
import { Request } from "../transport/request.js";
import { backoff } from "../transport/wait.js";
import { Copies, type Copy } from "./copies.js";
import { Session, type Tracking } from "./session.js";
import type { NearSpec } from "./spec.js";

/** What a near cache has done, and what it holds. */
export interface NearStats {
  /** Reads that were served from memory, and reads that were not. */
  readonly hits: number;
  readonly misses: number;
  /** Keys that Redis has reported as changed, and those of them that evicted a copy. */
  readonly invalidations: number;
  readonly relevantInvalidations: number;
  /** How often the cache has emptied itself. */
  readonly flushes: number;
  /** The copies that it holds, and an estimate of their memory. */
  readonly entries: number;
  readonly bytes: number;
  /** Whether tracking is confirmed now, so that reads can be served from memory. */
  readonly isTracking: boolean;
}

/** A read in flight, which concurrent callers share. */
interface Read {
  isAnswered: boolean;
  replies: Promise<Reply[] | undefined> | undefined;
}

/** What a key held when it was `asked` for, and for how long it was to live. */
interface Answer {
  readonly key: string;
  readonly contents: Reply;
  readonly asked: number;
  readonly life: number;
}

type Hold = (replies: readonly Reply[], answer: Answer) => void;

export class Tracker {
  readonly counts = { hits: 0, misses: 0, invalidations: 0, relevantInvalidations: 0, flushes: 0 };
  readonly #context: Context;
  readonly #spec: NearSpec;
  readonly #tracking: Tracking;
  /** The reads whose replies may still become copies. */
  readonly #reads = new Map<string, Read>();
  #copies: Copies;
  #session: Session | undefined;
  #timer: NodeJS.Timeout | undefined;
  #failures = 0;
  #isClosed = false;

  constructor(context: Context, spec: NearSpec, tracking: Tracking) {
    this.#context = context;
    this.#spec = spec;
    this.#tracking = tracking;
    this.#copies = new Copies(spec.maxSize);
  }

  /** Opens the first session. It succeeds while Redis is down. */
  async start(): Promise<void> {
    const error = await this.#open();
    if (error && !isOutage(error)) throw error;
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.#session?.close(new KeyplanError("Connection", "the near cache is closed"));
  }

  get stats(): NearStats {
    const { count, bytes } = this.#copies;
    return { ...this.counts, entries: count, bytes, isTracking: now() < this.#trustedUntil };
  }

  /** The copy of a key, if it can be served. */
  copyOf(key: string): Copy | undefined {
    const time = now();
    const copy = time < this.#trustedUntil ? this.#copies.get(key) : undefined;
    return copy && this.#isCurrent(copy, time) ? copy : undefined;
  }

  /** Reads a key and holds the reply. It returns nothing if the `Db` has to read the key. */
  async fetch(key: BaseKey): Promise<Outcome | undefined> {
    const checks = Checks.of(key, ALL);
    const { generations = [], commands = [] } = checks ?? {};
    const own = [...commands.slice(generations.length), read(key)];
    const answers = await Promise.all([
      ...generations.map((name) =>
        this.#read(name, [get(name)], (_, held) => this.#holdGeneration(held)),
      ),
      this.#read(key.key, own, ([stamp], held) => this.#hold(key, held, generations, stamp)),
    ]);
    if (answers.includes(undefined)) return undefined;
    const replies = (answers as Reply[][]).flat();
    const contents = replies.pop() ?? null;
    return checks ? checks.filter(replies, contents) : contents;
  }

  /** Returns whether there was a copy. */
  evict(key: string): boolean {
    this.#reads.delete(key);
    return this.#copies.remove(key);
  }

  async sync(): Promise<void> {
    const session = this.#session;
    // The server can queue an invalidation behind a reply of the same cycle, but not behind two.
    if (session?.trustedUntil && (await passes(session))) await passes(session);
  }

  get #trustedUntil(): number {
    return this.#session?.trustedUntil ?? 0;
  }

  #isCurrent({ deadline, generations }: Copy, time: number): boolean {
    for (const [name, token] of generations) {
      const generation = this.#copies.get(name);
      if (!generation || generation.contents !== token || time >= generation.deadline) return false;
    }
    return time < deadline;
  }

  /** Sends commands whose last reads the key. Concurrent callers share them. */
  #read(key: string, commands: readonly Command[], hold: Hold): Read["replies"] {
    const { prefixes } = this.#tracking;
    const isCovered = prefixes.length === 0 || prefixes.some((each) => key.startsWith(each));
    const connection = this.#trustedUntil > 0 && isCovered && this.#session?.connectionFor(key);
    if (!connection) return undefined;
    const known = this.#reads.get(key);
    if (known) return known.replies;
    const own: Read = { isAnswered: false, replies: undefined };
    const asked = now();
    const send = (command: Command) =>
      new Promise<Reply>((resolve, reject) => {
        // This runs in the order of the wire, which a promise's continuation would not.
        const onReply = (reply: Reply) => {
          own.isAnswered = true;
          resolve(reply);
        };
        connection.send(new Request(command, undefined, onReply, reject));
      });
    const end = (replies: Reply[] | KeyplanError) => {
      const isCurrent = this.#reads.get(key) === own && this.#reads.delete(key);
      // The slot may be moving, or the connection may have failed. The `Db` copes with both.
      if (replies instanceof KeyplanError) return undefined;
      const ttl = number(replies.pop());
      const contents = replies.at(-1) ?? null;
      // The server reports an expiry only once it notices it, so the copy has its own deadline.
      const isLasting = ttl === -1 || (ttl === -2 && isMissing(contents));
      if (isCurrent) hold(replies, { key, contents, asked, life: isLasting ? Infinity : ttl });
      return replies;
    };
    own.replies = Promise.all([...commands, get(key, "PTTL")].map(send))
      .catch(asOutcome)
      .then(end);
    this.#reads.set(key, own);
    return own.replies;
  }

  #hold(key: BaseKey, answer: Answer, names: readonly string[], stamp: Reply = null): void {
    const { contents, asked } = answer;
    const life = Math.min(answer.life - graceOf(key.spec), this.#spec.maxAge);
    if (life <= 0 || decodeFound(key, contents) instanceof KeyplanError) return;
    const tokens = names.length > 0 && stamp !== null ? text(stamp).split(" ") : [];
    const isHeld = this.#copies.insert({
      key: key.key,
      contents: contents instanceof Uint8Array ? unpack(key.spec, contents) : contents,
      deadline: asked + life,
      // A missing key is missing in any generation.
      generations: isMissing(contents) ? [] : names.map((name, place) => [name, tokens[place]]),
    });
    if (isHeld) return;
    const message = `${key.entry}: the value takes more than half of the near cache's \`max_size\``;
    warn(this.#context.logger, "a value is read from Redis each time", {
      message,
      entry: key.entry,
    });
  }

  #holdGeneration({ key, contents, asked, life }: Answer): void {
    if (contents === null) return;
    const deadline = asked + Math.min(life, this.#spec.maxAge);
    this.#copies.insert({ key, contents: text(contents), deadline, generations: [] });
  }

  #invalidate(keys: readonly Reply[]): void {
    this.counts.invalidations += keys.length;
    for (const key of keys.map(text)) {
      if (this.#reads.get(key)?.isAnswered) this.#reads.delete(key);
      if (this.#copies.remove(key)) this.counts.relevantInvalidations += 1;
    }
  }

  #flush(): void {
    this.counts.flushes += 1;
    this.#reads.clear();
    this.#copies = new Copies(this.#spec.maxSize);
  }

  /** Returns why it failed, if it did. */
  async #open(): Promise<KeyplanError | undefined> {
    let isConfirmed = false;
    const session = new Session(this.#context.connections, this.#tracking, {
      invalidated: (keys) => (keys ? this.#invalidate(keys) : this.#flush()),
      closed: (error) => {
        if (isConfirmed) this.#flush();
        if (this.#isClosed) return;
        warn(this.#context.logger, "the near cache is empty until it can track", error);
        this.#later(backoff(this.#failures++), () => this.#open());
      },
    });
    this.#session = session;
    try {
      await session.open();
    } catch (error) {
      session.close(asOutcome(error));
      return asOutcome(error);
    }
    isConfirmed = true;
    this.#failures = 0;
    this.#keepChecking(session);
    return undefined;
  }

  #keepChecking(session: Session): void {
    if (session.failure) return;
    this.#later(this.#tracking.heartbeat, async () => {
      if (await passes(session)) this.#keepChecking(session);
    });
  }

  #later(ms: number, work: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(work, ms).unref();
  }
}

/** Checks a session, and closes it if there is any doubt. */
async function passes(session: Session): Promise<boolean> {
  await session.roundTrip().catch((error) => session.close(asOutcome(error)));
  return session.failure === undefined;
}
