// Keeps a near cache's copies current.
//
// It is *tracking* from when the servers have confirmed that on a session until there is any doubt
// about the session. Then it is *empty* until a new session is confirmed.
//
// - A copy is read on the connection that tracks it, and outlives neither its key's TTL nor `max_age`.
// - An invalidation that comes before a reply is older than it. One that comes later, and any write
//   through the `Db`, keeps the reply from becoming a copy.

import type { Context } from "../context.js";
import { isOutage, KeyplanError } from "../error.js";
import type { BaseKey } from "../key/key.js";
import { warn } from "../log.js";
import { decodeFound } from "../operations/cache-fill.js";
import { unpack } from "../operations/compression.js";
import { get, read } from "../operations/fills.js";
import { clearTimeout, now, setTimeout } from "../transport/clock.js";
import type { Command } from "../transport/command.js";
import type { Connection } from "../transport/connection.js";
import { asOutcome, isMissing, number, type Reply, text } from "../transport/reply.js";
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
  contents?: Promise<Reply | undefined>;
}

export class Tracker {
  readonly #counts = { hits: 0, misses: 0, invalidations: 0, relevantInvalidations: 0, flushes: 0 };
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
    return { ...this.#counts, entries: count, bytes, isTracking: now() < this.#trustedUntil };
  }

  /** The copy of a key, if it can be served. */
  copyOf(key: string): Copy | undefined {
    const copy = this.#copies.get(key);
    const isHit = copy !== undefined && now() < Math.min(copy.deadline, this.#trustedUntil);
    if (isHit) this.#counts.hits += 1;
    else this.#counts.misses += 1;
    return isHit ? copy : undefined;
  }

  /** Reads a key and holds the reply. It returns nothing if the `Db` has to read the key. */
  fetch(key: BaseKey): Promise<Reply | undefined> | undefined {
    const { prefixes } = this.#tracking;
    const isCovered = prefixes.length === 0 || prefixes.some((each) => key.key.startsWith(each));
    const connection = this.#trustedUntil > 0 && isCovered && this.#session?.connectionFor(key.key);
    if (!connection) return undefined;
    const shared = this.#reads.get(key.key) ?? { isAnswered: false };
    this.#reads.set(key.key, shared);
    shared.contents ??= this.#readAndHold(connection, key, shared);
    return shared.contents;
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

  async #readAndHold(connection: Connection, key: BaseKey, own: Read): Promise<Reply | undefined> {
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
    const replies = await Promise.all([send(read(key)), send(get(key.key, "PTTL"))]).catch(
      asOutcome,
    );
    const isCurrent = this.#reads.get(key.key) === own && this.#reads.delete(key.key);
    // The slot may be moving, or the connection may have failed. The `Db` copes with both.
    if (replies instanceof KeyplanError) return undefined;
    const [contents, ttl] = replies;
    // The server reports an expiry only once it notices it, so the copy has its own deadline.
    const isLasting = number(ttl) === -1 || (number(ttl) === -2 && isMissing(contents));
    const life = Math.min(isLasting ? Infinity : number(ttl), this.#spec.maxAge);
    if (isCurrent && life > 0) this.#hold(key, contents, asked + life);
    return contents;
  }

  #hold(key: BaseKey, contents: Reply, deadline: number): void {
    if (decodeFound(key, contents) instanceof KeyplanError) return;
    const plain = contents instanceof Uint8Array ? unpack(key.spec, contents) : contents;
    if (this.#copies.insert(key.key, plain, deadline)) return;
    const message = `${key.entry}: the value takes more than half of the near cache's \`max_size\``;
    warn(this.#context.logger, "a value is read from Redis each time", {
      message,
      entry: key.entry,
    });
  }

  #invalidate(keys: readonly Reply[]): void {
    this.#counts.invalidations += keys.length;
    for (const key of keys.map(text)) {
      if (this.#reads.get(key)?.isAnswered) this.#reads.delete(key);
      if (this.#copies.remove(key)) this.#counts.relevantInvalidations += 1;
    }
  }

  #flush(): void {
    this.#counts.flushes += 1;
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
