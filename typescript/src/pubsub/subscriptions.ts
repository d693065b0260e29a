import { Buffer } from "node:buffer";
import { exactUtf8 } from "../codec/bytes.js";
import type { Codec } from "../codec/codec.js";
import { type Context, checkLayout } from "../context.js";
import { failure, isDenial, KeyplanError } from "../error.js";
import { Invalid } from "../invalid.js";
import type { Selection } from "../key/entry.js";
import type { BaseKey } from "../key/key.js";
import { warn } from "../log.js";
import { formOf } from "../operations/form.js";
import { backoff, Notify } from "../transport/wait.js";
import type { Inbox } from "./inbox.js";
import { type Family, Session } from "./session.js";

/** How often the connections are checked, in milliseconds. */
const HEARTBEAT = 1000;

type ChannelKey = BaseKey<Codec<unknown>>;
export type Target = ChannelKey | Selection<ChannelKey>;

/** A message that is not decoded yet. */
export interface Received {
  readonly channel: ChannelKey;
  readonly payload: Uint8Array;
}

interface Subscription {
  readonly target: Target;
  readonly family: Family;
  /** The channel, or the glob. */
  name: string;
  /** Of those that cover a channel, the oldest delivers its messages. */
  readonly age: number;
  isRefused: boolean;
  /** Whether it may have missed messages, and no gap has said so yet. */
  owesGap: boolean;
}

/** Whether a refusal will not pass by itself, as that of a busy or a full server does. */
function isLasting(refusal: KeyplanError): boolean {
  return isDenial(refusal) || refusal.code === "ERR";
}

/** Keeps a session subscribed to what is wanted, across failures. */
export class Subscriptions {
  isClosed = false;
  readonly #context: Context;
  readonly #inbox: Inbox<Received>;
  /** By name. */
  readonly #channels = new Map<string, Subscription>();
  /** By the entry and its fixed parts, since different selections can have one glob. */
  readonly #patterns = new Map<string, Subscription>();
  readonly #changed = new Notify();
  #session: Session;
  #count = 0;
  #restoring = 0;
  /** Whether the inbox has the gap for the subscriptions that are being restored. */
  #hasHeldGap = false;

  constructor(context: Context, inbox: Inbox<Received>) {
    this.#context = context;
    this.#inbox = inbox;
    this.#session = this.#open();
    void this.#supervise();
  }

  /** It throws a lasting refusal. After any other failure, it is tried until it stands. */
  async add(target: Target): Promise<void> {
    const [known, id, family] = this.#placeOf(target);
    checkLayout(this.#context, target.spec);
    const name = "glob" in target ? target.glob : target.key;
    const { age = this.#count++, owesGap = false } = known.get(id) ?? {};
    const subscription = { target, family, name, age, isRefused: false, owesGap };
    known.set(id, subscription);
    const session = this.#session;
    const refusal = await this.#subscribe(session, subscription);
    const error = session.failure && isDenial(session.failure) ? session.failure : refusal;
    if (error === undefined || !isLasting(error)) return;
    if (known.get(id) === subscription) known.delete(id);
    throw failure(error, target.spec.name);
  }

  async remove(target: Target): Promise<void> {
    const [known, id] = this.#placeOf(target);
    const { family, name } = known.get(id) ?? {};
    known.delete(id);
    if (family === undefined || name === undefined) return;
    if (family === "P" && [...known.values()].some((other) => other.name === name)) return;
    await this.#session.send(family, "UNSUBSCRIBE", name);
  }

  close(): void {
    this.isClosed = true;
    this.#session.close(new KeyplanError("Connection", "the subscriber is closed"));
    this.#changed.notify();
  }

  #placeOf(target: Target): [Map<string, Subscription>, string, Family] {
    if (target?.spec === undefined) throw new Invalid("a channel, or what an entry's `all` gives");
    const command = formOf(target.spec, "glob" in target ? "subscribeAll" : "subscribe").row.words;
    const family = command.slice(0, -"SUBSCRIBE".length) as Family;
    return "glob" in target
      ? [this.#patterns, JSON.stringify([target.spec.name, ...target.fixed]), family]
      : [this.#channels, target.key, family];
  }

  #all(): Subscription[] {
    return [...this.#channels.values(), ...this.#patterns.values()];
  }

  #open(): Session {
    const receive = (name: Buffer, payload: Buffer, glob?: string) =>
      this.#receive(name, payload, glob);
    return new Session(this.#context.connections, receive, () => this.#changed.notify());
  }

  async #supervise(): Promise<void> {
    for (let failures = 0; ; failures++) {
      const session = this.#session;
      while (!session.failure) {
        await this.#changed.wait(HEARTBEAT);
        if (session.failure) break;
        session.ping();
        if (this.#restoring > 0) continue;
        failures = 0;
        const broken = this.#all().filter(({ isRefused, owesGap }) => isRefused || owesGap);
        void this.#restore(session, broken);
      }
      if (this.isClosed) return;
      warn(this.#context.logger, "the subscriber is reconnecting", session.failure);
      await this.#changed.wait(backoff(failures));
      if (this.isClosed) return;
      this.#session = this.#open();
      void this.#restore(this.#session, this.#all());
    }
  }

  /**
   * The gap comes once the subscriptions stand, so that catching up then misses nothing. It also
   * comes before their messages, which wait behind it.
   */
  async #restore(session: Session, wanted: readonly Subscription[]): Promise<void> {
    this.#restoring += 1;
    this.#hasHeldGap = false;
    for (const subscription of wanted) subscription.owesGap = true;
    await Promise.all(
      wanted.map(async (subscription) => {
        const refusal = await this.#subscribe(session, subscription);
        if (refusal === undefined) return;
        const error = failure(refusal, subscription.target.spec.name);
        warn(
          this.#context.logger,
          "a subscription is refused, and is tried until it stands",
          error,
        );
      }),
    );
    this.#restoring -= 1;
    if (session.failure) return;
    const standing = wanted.filter(({ isRefused }) => !isRefused);
    for (const subscription of standing) subscription.owesGap = false;
    if (standing.length > 0 && !this.#hasHeldGap) this.#inbox.pushGap();
    this.#hasHeldGap = false;
    this.#inbox.releaseGap();
  }

  /** An ACL admits only the glob that has the prefix's parts and no others, so wider ones are tried. */
  async #subscribe(session: Session, subscription: Subscription) {
    const { family, name, target } = subscription;
    let refusal = await session.send(family, "SUBSCRIBE", name);
    const fixed = "fixed" in target ? [...target.fixed] : [];
    while (refusal?.code === "NOPERM" && fixed.pop()) {
      subscription.name = target.spec.pattern.glob(new Map(fixed));
      refusal = await session.send(family, "SUBSCRIBE", subscription.name);
    }
    subscription.isRefused = refusal !== undefined;
    subscription.owesGap ||= subscription.isRefused;
    return refusal;
  }

  /** Redis sends a copy for each subscription that covers the channel, and one of them is kept. */
  #receive(bytes: Buffer, payload: Buffer, glob: string | undefined): void {
    const name = exactUtf8(bytes);
    if (name === undefined) return;
    let oldest = this.#channels.get(name);
    let channel = oldest?.target as ChannelKey | undefined;
    for (const pattern of this.#patterns.values()) {
      if (pattern.isRefused || (oldest && !oldest.isRefused && oldest.age < pattern.age)) continue;
      const match = (pattern.target as Selection<ChannelKey>).match(name);
      if (match) [oldest, channel] = [pattern, match];
    }
    if (!channel || glob !== (oldest?.family === "P" ? oldest.name : undefined)) return;
    if (oldest?.owesGap && !this.#hasHeldGap) {
      this.#hasHeldGap = true;
      this.#inbox.holdGap();
    }
    // A copy, since the bytes keep alive all that was read with them.
    this.#inbox.push({ channel, payload: Buffer.from(payload) }, bytes.length + payload.length);
  }
}
