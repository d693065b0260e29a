// The way to one server, across its connections.
//
// A link connects when it is needed. A request that finds no ready connection waits for the attempt
// to connect. If that fails, an outage has begun:
//
// - For its first `timeout`, attempts follow each other and requests wait, except optional ones.
// - After that, a request waits for one attempt at most, which a dead server refuses at once.
// - While the server is silent, requests fail at once, and attempts go on in the background.

import { isOutage, KeyplanError, unexpected } from "../error.js";
import { clearTimeout, now, setTimeout } from "./clock.js";
import { type Command, keyless } from "./command.js";
import { Connection, type ConnectionSettings, silenceError } from "./connection.js";
import type { Address } from "./endpoint.js";
import { Fence, writtenSlots } from "./fence.js";
import type { Greeting } from "./handshake.js";
import { refusal } from "./redirect.js";
import type { Outcome, Reply } from "./reply.js";
import { Request } from "./request.js";
import { ErrorReply } from "./resp.js";
import { startTimeout } from "./wait.js";

/** The milliseconds between two attempts to connect. */
const PAUSE = 50;
/** A connection to a replica is replaced no more often than this. */
const SHORTEST_LIFE = 1000;

export const ASKING = keyless("ASKING");

/** `connecting` until the server has answered, and `down` while it cannot be reached. */
export type State = "connecting" | "up" | "down";

export interface LinkSettings extends ConnectionSettings {
  /** Whether no request waits for a reconnect or a fence, since the caller repeats them itself. */
  readonly failsFast: boolean;
  /** Whether a server that says it is a replica counts as down. */
  readonly needsPrimary: boolean;
}

/** What a link needs to know about the deployment. */
export interface Locator {
  locate(): Address | Promise<Address>;
  /** Says that the server may have been replaced. */
  requestRefresh(): void;
}

export class Link {
  readonly #settings: LinkSettings;
  readonly #locator: Locator;
  /** The requests that wait for a connection or a fence, each with what cancels its timeout. */
  readonly #waiting = new Map<Request, () => void>();
  readonly #fences = new Set<Fence>();
  #connection: Connection | undefined;
  #openedAt = 0;
  #pause: NodeJS.Timeout | undefined;
  #outage: { readonly since: number; readonly error: KeyplanError } | undefined;
  /** Whether the current attempt follows a timeout, so that nobody waits for it. */
  #isProbing = false;
  /** Whether a request has come since the last attempt began. */
  #isWanted = false;

  constructor(settings: LinkSettings, locator: Locator) {
    this.#settings = settings;
    this.#locator = locator;
  }

  /** Where the current connection leads. */
  get address(): Address | undefined {
    return this.#connection?.address;
  }

  /** It connects if it is not connected, so that the answer does not stay the same for ever. */
  state(): State {
    if (this.#connection === undefined && this.#pause === undefined) this.#open();
    if (this.#connection?.greeting) return "up";
    return this.#outage ? "down" : "connecting";
  }

  /** Sends the command right behind those `before` it. It fails if one of them does. */
  send(command: Command, before?: readonly Command[]): Promise<Reply> {
    return new Promise((resolve, reject) => {
      this.#dispatch(new Request(command, before, resolve, reject));
    });
  }

  /** Runs the commands with nothing in between. `isAsking` is for a slot that is moving here. */
  async transact(commands: readonly Command[], isAsking = false): Promise<Outcome[]> {
    const before = [...(isAsking ? [ASKING] : []), keyless("MULTI"), ...commands];
    const replies = await this.send(keyless("EXEC"), before);
    if (!Array.isArray(replies) || replies.length !== commands.length) throw unexpected();
    return replies.map((reply) => (reply instanceof ErrorReply ? refusal(reply.line) : reply));
  }

  /**
   * Lets the connection end after its requests, or at once if the link fails fast. Requests that
   * still wait get a new one.
   */
  reset(): void {
    const connection = this.#connection;
    clearTimeout(this.#pause);
    this.#connection = this.#pause = undefined;
    this.#isProbing = false;
    if (this.#settings.failsFast) connection?.close();
    else connection?.retire();
    if (this.#waiting.size > 0) this.#open();
  }

  /** Like `reset`, but the requests that wait fail with `error`. */
  abort(error: KeyplanError): void {
    for (const request of this.#waiting.keys()) this.#reject(request, error);
    this.reset();
  }

  #dispatch(request: Request): void {
    const connection = this.#connection;
    this.#isWanted = true;
    if (connection?.greeting && !this.#isHeld(request)) {
      connection.send(request);
      return;
    }
    if (connection === undefined && this.#pause === undefined) this.#open();
    const outage = this.#outage;
    if (outage && (this.#isProbing || (this.#pause && !this.#mayWait(request)))) {
      request.reject(outage.error);
      return;
    }
    const { timeout } = this.#settings;
    const expire = () => this.#reject(request, this.#outage?.error ?? this.#lateError());
    this.#waiting.set(request, startTimeout(timeout, expire));
  }

  #lateError(): KeyplanError {
    if (!this.#connection?.greeting) return silenceError(this.#settings.timeout);
    return new KeyplanError(
      "Timeout",
      "an earlier write got no reply, and may still be on its way",
    );
  }

  #isHeld(request: Request): boolean {
    return this.#fences.size > 0 && [...this.#fences].some((fence) => fence.holds(request));
  }

  /** Whether the request waits for another attempt to connect. */
  #mayWait({ command }: Request): boolean {
    const { timeout, failsFast } = this.#settings;
    const outage = this.#outage;
    if (outage === undefined) return true;
    const isPassing = outage.error.kind === "Connection" && now() - outage.since < timeout;
    return isPassing && !command.isOptional && !failsFast;
  }

  #reject(request: Request, error: KeyplanError): void {
    this.#stopWaiting(request);
    request.reject(error);
  }

  #stopWaiting(request: Request): void {
    this.#waiting.get(request)?.();
    this.#waiting.delete(request);
  }

  #sendWaiting(): void {
    const connection = this.#connection;
    if (!connection?.greeting) return;
    for (const request of this.#waiting.keys()) {
      if (this.#isHeld(request)) continue;
      this.#stopWaiting(request);
      connection.send(request);
    }
  }

  #open(): void {
    const connection: Connection = new Connection(this.#settings, this.#locator.locate(), {
      ready: (greeting) => this.#onReady(connection, greeting),
      refused: (error) => this.#onRefusal(connection, error),
      failed: (error, unsent, unanswered) => {
        this.#raiseFence(connection, unanswered);
        if (this.#connection === connection) this.#onFailure(connection, error);
        for (const request of unsent) this.#dispatch(request);
      },
    });
    this.#connection = connection;
    this.#openedAt = now();
  }

  #onReady(connection: Connection, { isReplica }: Greeting): void {
    if (isReplica && this.#settings.needsPrimary) {
      connection.greeting = undefined;
      connection.close(
        new KeyplanError("Connection", "the server that Sentinel names is a replica"),
      );
      return;
    }
    this.#outage = undefined;
    this.#isProbing = false;
    for (const fence of this.#fences) void fence.enforce(connection);
    this.#sendWaiting();
  }

  /** After a failover, a new connection finds the primary by its name or through Sentinel. */
  #onRefusal(connection: Connection, { code }: KeyplanError): void {
    if (connection !== this.#connection || (code !== "READONLY" && code !== "MASTERDOWN")) return;
    this.#locator.requestRefresh();
    if (now() - this.#openedAt > SHORTEST_LIFE) this.reset();
  }

  #onFailure(connection: Connection, error: KeyplanError): void {
    this.#connection = undefined;
    this.#isProbing = false;
    if (isOutage(error)) this.#locator.requestRefresh();
    const isSilent = error.kind === "Timeout";
    if (connection.greeting && !isSilent) {
      if (this.#waiting.size > 0) this.#open();
      return;
    }
    this.#outage = { since: this.#outage?.since ?? now(), error };
    for (const request of this.#waiting.keys()) {
      if (!this.#mayWait(request)) this.#reject(request, error);
    }
    if (!isSilent) {
      this.#pause = setTimeout(() => this.#endPause(), PAUSE).unref();
    } else if (this.#isWanted) {
      this.#isWanted = false;
      this.#isProbing = true;
      this.#open();
    }
  }

  #endPause(): void {
    this.#pause = undefined;
    if (this.#waiting.size > 0) this.#open();
  }

  #raiseFence(old: Connection, unanswered: readonly Request[]): void {
    const slots = this.#settings.failsFast ? [] : unanswered.flatMap(writtenSlots);
    if (slots.length === 0) return;
    const fence = new Fence(old, slots, () => {
      if (this.#fences.delete(fence)) this.#sendWaiting();
    });
    this.#fences.add(fence);
    const current = this.#connection;
    if (current !== old && current?.greeting) void fence.enforce(current);
  }
}
