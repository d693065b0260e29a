import type { Context } from "../context.js";
import { failure } from "../error.js";
import { Invalid } from "../invalid.js";
import type { Selection } from "../key/entry.js";
import type { Key } from "../key/key.js";
import { warn } from "../log.js";
import type { Runner } from "../operations/op.js";
import { decode } from "../operations/values.js";
import { GAP, Inbox } from "./inbox.js";
import { type Received, Subscriptions, type Target } from "./subscriptions.js";

/** A channel of any entry. */
export interface Channel extends Key<string, object> {
  publish(db: Runner, message: never): Promise<number>;
}

/** A valid message. With several entries, `entry` tells them apart. */
export type Message<K extends Channel> = K extends unknown
  ? {
      readonly kind: "message";
      readonly entry: K["entry"];
      readonly channel: K;
      readonly message: Parameters<K["publish"]>[1];
    }
  : never;

/**
 * Messages may have been missed, because the connection was lost or the queue was full. The
 * subscriptions stand again, so catch up from the source now.
 */
export interface Gap {
  readonly kind: "gap";
}

/** Settings of a `Subscriber`. */
export interface SubscriberOptions {
  /** Closes the subscriber. */
  readonly signal?: AbortSignal | undefined;
  /** How many bytes of messages may wait for the reader. The default is 16 MiB. */
  readonly maxQueuedBytes?: number;
}

/** What a `Subscriber` has seen. */
export interface SubscriberStats {
  /** Valid messages given to the reader. */
  readonly messages: number;
  /** Invalid messages, which were logged and dropped. */
  readonly invalid: number;
  /** Gaps given to the reader. */
  readonly gaps: number;
  /** Messages dropped because the queue was full. */
  readonly overflowed: number;
  /** The bytes that wait for the reader now. */
  readonly queuedBytes: number;
}

/** A channel, what an entry's `all` returns, or several of them. */
export type Channels<K> = K | Selection<K> | readonly (K | Selection<K>)[];

const listed = (channels: unknown) => (Array.isArray(channels) ? channels : [channels]) as Target[];

/** Read it with `for await`. That ends when it is closed, and leaving the loop closes it. */
export class Subscriber<K extends Channel> implements AsyncIterableIterator<Message<K> | Gap> {
  readonly #inbox: Inbox<Received>;
  readonly #subscriptions: Subscriptions;
  readonly #context: Context;
  readonly #signal: AbortSignal | undefined;
  readonly #leaveDb: () => void;
  readonly #counts = { messages: 0, invalid: 0, gaps: 0 };

  private constructor(context: Context, { signal, maxQueuedBytes = 16 << 20 }: SubscriberOptions) {
    if (!(maxQueuedBytes > 0)) throw new Invalid("a `maxQueuedBytes` above 0");
    signal?.addEventListener("abort", this.close);
    this.#inbox = new Inbox(maxQueuedBytes);
    this.#subscriptions = new Subscriptions(context, this.#inbox);
    this.#context = context;
    this.#signal = signal;
    this.#leaveDb = context.lifecycle.onClosing(this.close);
    if (signal?.aborted || context.closing.aborted) this.close();
  }

  /** @internal */
  static async start<K extends Channel>(
    context: Context,
    channels: Channels<K>,
    options: SubscriberOptions,
  ): Promise<Subscriber<K>> {
    const subscriber = new Subscriber<K>(context, options);
    await subscriber.subscribe(channels).catch((error) => {
      subscriber.close();
      throw error;
    });
    return subscriber;
  }

  /** Listens to more channels. If Redis forbids one, this fails and the others live on. */
  async subscribe(channels: Channels<K>): Promise<void> {
    await Promise.all(listed(channels).map((target) => this.#subscriptions.add(target)));
  }

  /** Stops listening. Messages that have come already are still delivered. */
  async unsubscribe(channels: Channels<K>): Promise<void> {
    await Promise.all(listed(channels).map((target) => this.#subscriptions.remove(target)));
  }

  /** Closes its connections. */
  readonly close = (): void => {
    this.#signal?.removeEventListener("abort", this.close);
    this.#leaveDb();
    this.#subscriptions.close();
    this.#inbox.changed.notify();
  };

  /** The counts so far. */
  get stats(): SubscriberStats {
    return { ...this.#counts, overflowed: this.#inbox.dropped, queuedBytes: this.#inbox.bytes };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.close();
  }

  async next(): Promise<IteratorResult<Message<K> | Gap, undefined>> {
    while (!this.#subscriptions.isClosed) {
      const item = this.#inbox.take();
      if (item === undefined) {
        await this.#inbox.changed.wait();
        continue;
      }
      const value = this.#eventOf(item);
      if (value) return { done: false, value };
    }
    return { done: true, value: undefined };
  }

  async return(): Promise<IteratorReturnResult<undefined>> {
    this.close();
    return { done: true, value: undefined };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  #eventOf(item: Received | typeof GAP): Message<K> | Gap | undefined {
    if (item === GAP) {
      this.#counts.gaps += 1;
      return { kind: "gap" };
    }
    const { channel, payload } = item;
    try {
      const message = decode(channel.spec, payload);
      this.#counts.messages += 1;
      return { kind: "message", entry: channel.entry, channel, message } as unknown as Message<K>;
    } catch (error) {
      this.#counts.invalid += 1;
      const { logger, stats } = this.#context;
      const cause = stats.countFailure(failure(error, channel.entry));
      warn(logger, "an invalid message was dropped", cause);
      return undefined;
    }
  }
}
