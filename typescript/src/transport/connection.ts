// The life of one socket: it opens, logs in, becomes ready, and at last fails or is closed.
//
// A command is written at most once. Those that start in one tick share a write.

import type { Buffer } from "node:buffer";
import type { Socket } from "node:net";
import { KeyplanError, unexpected } from "../error.js";
import { type Logger, warn } from "../log.js";
import { clearInterval, setImmediate, setInterval } from "./clock.js";
import type { Command } from "./command.js";
import type { Renewal } from "./credentials.js";
import { type Access, type Address, openSocket } from "./endpoint.js";
import { auth, type Greeting, handshake } from "./handshake.js";
import { Redirect, refusal } from "./redirect.js";
import type { Reply } from "./reply.js";
import { type Encoded, Request } from "./request.js";
import { ErrorReply, type Frame, RespReader } from "./resp.js";
import { ScriptCache } from "./script-cache.js";

/** Time is counted in ticks, so that a busy event loop is not taken for a silent server. */
const TICK = 100;
/** A request gets a millisecond more for so many bytes. */
const BYTES_PER_MS = 1000;
/** A reply that keeps arriving may take so many timeouts. */
const SLOWEST_REPLY = 30;
/** Text is written in pieces of about this length. V8 is slower to allocate and join longer ones. */
const LONGEST_WRITE = 1 << 13;

/** What all connections to the same kind of server have in common. */
export interface ConnectionSettings {
  readonly access: Access;
  readonly timeout: number;
  readonly logger: Logger;
}

export interface ConnectionEvents {
  ready?(greeting: Greeting): void;
  /** The server has refused a request. */
  refused?(error: KeyplanError): void;
  /** The `unanswered` requests have been rejected. The `unsent` ones are left to this listener. */
  failed?(error: KeyplanError, unsent: readonly Request[], unanswered: readonly Request[]): void;
  /**
   * Asks for RESP3, and gets its pushes. On a server without it, this gets every array. It returns
   * `false` for what is the reply to `waiting`, the oldest command, after all.
   */
  push?(items: readonly Reply[], waiting: Command | undefined): boolean;
}

export class Connection {
  address: Address | undefined;
  /** Present once the server has answered. Until then requests wait here. */
  greeting: Greeting | undefined;
  failure: KeyplanError | undefined;
  readonly #settings: ConnectionSettings;
  readonly #events: ConnectionEvents;
  readonly #scripts = new ScriptCache();
  readonly #reader = new RespReader((frame, isPush) => this.#receive(frame, isPush));
  readonly #closeListeners: (() => void)[] = [];
  #socket: Socket | undefined;
  #unsent: Request[] = [];
  #isFlushDue = false;
  /** The ends of the list of requests that are written, and wait for their replies. */
  #oldest: Request | undefined;
  #newest: Request | undefined;
  #watchdog: NodeJS.Timeout | undefined;
  /** Milliseconds since the last byte came, and since the last reply was complete. */
  #silence = 0;
  #wait = 0;
  #isRetired = false;
  #lingerListener: ((hasAnswered: boolean) => void) | undefined;

  constructor(
    settings: ConnectionSettings,
    address: Address | Promise<Address>,
    events: ConnectionEvents = {},
  ) {
    this.#settings = settings;
    this.#events = events;
    this.#watch();
    this.#open(address).catch((cause) => this.close(this.#describe(cause)));
  }

  /** Sends a command of keyplan's own, which does not keep the process alive. */
  ask(command: Command): Promise<Reply> {
    if (this.failure) return Promise.reject(this.failure);
    return new Promise((resolve, reject) => {
      this.#enqueue(new Request(command, undefined, resolve, reject));
    });
  }

  /** Sends a request that a caller waits for. The connection must not have failed. */
  send(request: Request): void {
    this.#enqueue(request);
    if (request.command.blocks !== Infinity) this.#watchdog?.ref();
  }

  /** Closes once every request has its reply. */
  retire(): void {
    this.#isRetired = true;
    if (this.#isIdle) this.close();
  }

  close(error = new KeyplanError("Connection", "the connection was closed")): void {
    this.#socket?.destroy();
    this.#fail(error);
    this.#endLingering(false);
  }

  /**
   * Keeps the socket open after a timeout, to learn whether the server still runs what it was sent.
   * Call it when the connection fails. `listener` is told whether every reply came in the end.
   */
  linger(listener: (hasAnswered: boolean) => void): void {
    if (this.#socket?.destroyed) listener(false);
    else this.#lingerListener = listener;
  }

  get #isIdle(): boolean {
    return this.#oldest === undefined && this.#unsent.length === 0;
  }

  async #open(located: Address | Promise<Address>): Promise<void> {
    const { access } = this.#settings;
    const address = await located;
    if (this.failure) return;
    this.address = address;
    await new Promise<void>((resolve) => {
      this.#socket = openSocket(address, access, resolve, (chunk) => this.#read(chunk))
        .on("error", (cause) => this.close(this.#describe(cause)))
        .on("end", () => this.close(this.#describe({ message: "closed by the server" })));
    });
    const sendNow = (command: Command) =>
      new Promise<Reply>((resolve, reject) => {
        if (this.failure) return reject(this.failure);
        // A full server closes the socket at once. A second write would fail before its reason is read.
        this.#socket?.cork();
        this.#write([new Request(command, undefined, resolve, reject)]);
        void Promise.resolve().then(() => this.#socket?.uncork());
      });
    const greeting = await handshake(sendNow, access, this.#events.push ? 3 : 2, this.#renewal());
    if (this.failure) return;
    this.greeting = greeting;
    this.#flushSoon();
    this.#events.ready?.(greeting);
  }

  #renewal(): Renewal {
    const fail = (error: KeyplanError) => {
      if (!this.failure) warn(this.#settings.logger, "a connection could not log in again", error);
    };
    return {
      renew: (credentials) => {
        const command = auth(credentials);
        if (command) this.ask(command).catch(fail);
      },
      fail,
      onClose: (listener) => (this.failure ? listener() : this.#closeListeners.push(listener)),
    };
  }

  #enqueue(request: Request): void {
    this.#unsent.push(request);
    this.#watch();
    this.#flushSoon();
  }

  #flushSoon(): void {
    if (this.#isFlushDue || this.greeting === undefined || this.#unsent.length === 0) return;
    this.#isFlushDue = true;
    // A busy connection gathers all that this turn of the event loop starts.
    if (this.#oldest) setImmediate(this.#flush);
    else void Promise.resolve().then(this.#flush);
  }

  readonly #flush = (): void => {
    const requests = this.#unsent;
    this.#isFlushDue = false;
    if (requests.length === 0 || this.#scripts.mustWait(requests)) return;
    this.#unsent = [];
    this.#write(requests);
  };

  #write(requests: readonly Request[]): void {
    const socket = this.#socket as Socket;
    const withSource = this.#scripts.prepare(requests);
    const pieces: Encoded[] = [];
    let text = "";
    for (const request of requests) {
      this.#awaitReply(request);
      const encoded = request.encode(withSource.size > 0 && withSource.has(request));
      if (typeof encoded === "string" && text.length + encoded.length < LONGEST_WRITE) {
        text += encoded;
      } else {
        pieces.push(text, encoded);
        text = "";
      }
    }
    if (pieces.length === 0) {
      socket.write(text);
      return;
    }
    socket.cork();
    for (const piece of [...pieces, text]) socket.write(piece);
    socket.uncork();
  }

  #awaitReply(request: Request): void {
    request.repliesToSkip = request.before.length;
    if (this.#newest) this.#newest.next = request;
    this.#oldest ??= request;
    this.#newest = request;
  }

  #read(chunk: Buffer): void {
    this.#silence = 0;
    try {
      this.#reader.read(chunk);
    } catch (cause) {
      this.close(this.#describe(cause));
    }
    if (this.#isRetired && this.#isIdle) this.close();
    // Requests may have waited for one of these replies.
    this.#flushSoon();
  }

  #receive(frame: Frame, isPush: boolean): void {
    const request = this.#oldest;
    const mayBePush = isPush || (this.greeting?.isResp3 === false && Array.isArray(frame));
    if (mayBePush && this.#events.push?.(frame as Reply[], request?.command)) return;
    const error = frame instanceof ErrorReply ? refusal(frame.line) : undefined;
    if (request === undefined) throw error ?? unexpected();
    this.#wait = 0;
    if (request.repliesToSkip > 0) {
      request.repliesToSkip -= 1;
      if (error instanceof Redirect || !request.refusal) request.refusal = error;
      return;
    }
    this.#oldest = request.next;
    request.next = undefined;
    if (this.#oldest === undefined) this.#newest = undefined;
    if (!this.failure) this.#complete(request, frame, request.refusal ?? error);
    else if (this.#oldest === undefined) this.#endLingering(true);
  }

  #complete(request: Request, frame: Frame, error: KeyplanError | undefined): void {
    const isScript = typeof request.command.verb !== "string";
    if (isScript) this.#scripts.confirm(request);
    if (error === undefined) {
      request.resolve(frame as Reply);
    } else if (isScript && error.code === "NOSCRIPT") {
      this.#scripts.clear();
      this.#write([request]);
    } else {
      request.reject(error);
      this.#events.refused?.(error);
    }
  }

  #watch(): void {
    this.#watchdog ??= setInterval(this.#tick, TICK).unref();
  }

  readonly #tick = (): void => {
    const { timeout } = this.#settings;
    const allowance =
      (this.#oldest?.command.blocks ?? 0) + (this.#oldest?.size ?? 0) / BYTES_PER_MS;
    if (this.greeting && this.#isIdle) {
      clearInterval(this.#watchdog);
      this.#watchdog = undefined;
    } else if (allowance === Infinity) {
      this.#watchdog?.unref();
    } else if (this.#silence >= timeout + Math.floor(allowance)) {
      this.#fail(silenceError(timeout));
    } else if (this.#wait >= SLOWEST_REPLY * timeout + allowance) {
      const text = `a reply was still arriving after ${SLOWEST_REPLY * timeout} ms`;
      this.#fail(new KeyplanError("Timeout", text));
    } else {
      this.#silence += TICK;
      this.#wait += TICK;
    }
  };

  #fail(error: KeyplanError): void {
    if (this.failure) return;
    this.failure = error;
    clearInterval(this.#watchdog);
    for (const listener of this.#closeListeners) listener();
    const unsent = this.#unsent.splice(0);
    const unanswered = [];
    for (let request = this.#oldest; request; request = request.next) unanswered.push(request);
    const unknown = error.with({ isOutcomeUnknown: this.greeting !== undefined });
    for (const request of unanswered) request.reject(unknown);
    if (this.#events.failed) this.#events.failed(error, unsent, this.greeting ? unanswered : []);
    else for (const request of unsent) request.reject(error);
    if (this.#lingerListener === undefined) this.#socket?.destroy();
  }

  #endLingering(hasAnswered: boolean): void {
    const listener = this.#lingerListener;
    if (listener === undefined) return;
    this.#lingerListener = undefined;
    this.#socket?.destroy();
    listener(hasAnswered);
  }

  #describe(cause: unknown): KeyplanError {
    if (cause instanceof KeyplanError) return cause;
    const { message, code } = Object(cause);
    const isTurnedAway =
      !this.greeting && /closed by the server|ECONNRESET|EPIPE/.test(code ?? message);
    const hint = isTurnedAway ? "; Redis may have reached `maxclients`, or differ about TLS" : "";
    return new KeyplanError("Connection", `the connection failed (${message || code})${hint}`);
  }
}

export function silenceError(timeout: number): KeyplanError {
  return new KeyplanError("Timeout", `Redis did not answer within ${timeout} ms`);
}
