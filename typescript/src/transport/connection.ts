import { Buffer } from "node:buffer";
import { clearInterval, setInterval } from "node:timers";
import { KeyplanError, serverError } from "../error.js";
import { type Place, Queue } from "../queue.js";
import { type Address, type Client, Refusal, type Socket, type SocketEvents } from "./client.js";
import type { Command, Script } from "./command.js";
import { refusal } from "./redirect.js";
import type { Reply } from "./reply.js";

/** Silence is counted in ticks, so that a busy event loop is not taken for a silent server. */
const TICK = 100;
/** A request gets a millisecond more for so many bytes. */
const BYTES_PER_MS = 1000;

interface Request {
  readonly verb: string | Script;
  readonly args: readonly (string | Buffer)[];
  /** How much longer than others it may take. */
  readonly allowance: number;
  readonly isAsking: boolean;
  resolve(reply: Reply): void;
  reject(error: KeyplanError): void;
}

interface ConnectionEvents {
  refused?(error: KeyplanError): void;
  closed?(error: KeyplanError): void;
  message?: SocketEvents["message"];
}

/** The life of one socket. A command is sent at most once, and fails if Redis stays silent. */
export class Connection {
  /** Whether the server has answered. Until then commands wait here. */
  hasAnswered = false;
  failure: KeyplanError | undefined;
  readonly #socket: Socket;
  readonly #timeout: number;
  readonly #events: ConnectionEvents;
  /** In the order of sending. */
  readonly #requests = new Queue<Request>();
  /** A script's first call has its source, since a repeat could only come out of order. */
  readonly #scripts = new Set<Script>();
  #watchdog: NodeJS.Timeout | undefined;
  #silence = 0;
  #isRetired = false;

  constructor(
    client: Client,
    address: Address | undefined,
    timeout: number,
    events: ConnectionEvents,
  ) {
    this.#timeout = timeout;
    this.#events = events;
    this.#socket = client.open(address, {
      ready: () => this.#greet(),
      failed: (cause) => this.close(describe(cause)),
      message: (...message) => events.message?.(...message),
    });
    this.#watch();
  }

  /** `isAsking` is for a key that is moving to this node. */
  send({ verb, args, blocks = 0 }: Command, isAsking = false): Promise<Reply> {
    if (this.failure) return Promise.reject(this.failure);
    let size = 0;
    const texts = args.map((arg) => {
      if (typeof arg === "number" || typeof arg === "bigint") return String(arg);
      size += arg.length;
      return typeof arg === "string" ? arg : Buffer.from(arg);
    });
    const allowance = blocks + size / BYTES_PER_MS;
    return new Promise((resolve, reject) => {
      this.#start({ verb, args: texts, allowance, isAsking, resolve, reject });
    });
  }

  /** Says that several commands are about to be sent. */
  cork(): void {
    this.#socket.cork?.();
  }

  /** Closes once every command has its reply. */
  retire(): void {
    this.#isRetired = true;
    if (!this.#requests.first) this.close();
  }

  close(error = new KeyplanError("Connection", "the connection was closed")): void {
    if (this.failure) return;
    this.failure = error;
    clearInterval(this.#watchdog);
    this.#socket.close();
    const outcome = error.with({ isOutcomeUnknown: this.hasAnswered });
    for (const place of this.#requests.places()) {
      this.#requests.remove(place);
      place.item.reject(outcome);
    }
    this.#events.closed?.(error);
  }

  /** The system accepts connections for a frozen server, and what they hold runs when it thaws. */
  #greet(): void {
    if (this.failure) return;
    const answered = () => {
      if (this.failure) return;
      this.hasAnswered = true;
      this.#silence = 0;
      for (const place of this.#requests.places()) this.#write(place);
    };
    this.#socket.send("PING", []).then(answered, (error) => {
      if (this.#socket.isRefusal(error)) answered();
      else this.close(describe(error));
    });
  }

  #start(request: Request): void {
    const place = this.#requests.push(request);
    this.#watch();
    if (this.hasAnswered) this.#write(place);
  }

  #write(place: Place<Request>): void {
    const request = place.item;
    const { verb, args } = request;
    if (place.previous) this.cork();
    if (request.isAsking) this.#socket.send("ASKING", []).catch(() => {});
    const sent = typeof verb === "string" ? this.#socket.send(verb, args) : this.#call(verb, args);
    sent.then(
      (reply) => {
        request.resolve(reply);
        this.#end(place);
      },
      (error) => {
        if (this.#socket.isRefusal(error)) this.#refused(place, refusal(error.message));
        else this.close(describe(error));
      },
    );
  }

  #call(script: Script, args: Request["args"]): Promise<Reply> {
    const isKnown = this.#scripts.has(script);
    this.#scripts.add(script);
    return this.#socket.send(script.verb(isKnown), [
      isKnown ? script.digest : script.source,
      ...args,
    ]);
  }

  #refused(place: Place<Request>, error: KeyplanError): void {
    const request = place.item;
    const { verb, args } = request;
    if (error.code === "NOSCRIPT" && typeof verb !== "string" && !this.failure) {
      this.#start({ ...request, verb: verb.verb(false), args: [verb.source, ...args] });
    } else {
      request.reject(error);
      this.#events.refused?.(error);
    }
    this.#end(place);
  }

  #end(place: Place<Request>): void {
    this.#silence = 0;
    this.#requests.remove(place);
    if (this.#isRetired && !this.#requests.first) this.close();
  }

  #watch(): void {
    this.#watchdog ??= setInterval(() => {
      const oldest = this.#requests.first?.item;
      if (this.hasAnswered && oldest === undefined) {
        clearInterval(this.#watchdog);
        this.#watchdog = undefined;
      } else if (this.#silence >= this.#timeout + (oldest?.allowance ?? 0)) {
        this.close(new KeyplanError("Timeout", `Redis did not answer within ${this.#timeout} ms`));
      } else {
        this.#silence += TICK;
      }
    }, TICK);
  }
}

/** The client's own error is not kept, since it may hold a command's arguments. */
function describe(cause: unknown): KeyplanError {
  if (cause instanceof Refusal) return serverError(cause.message);
  const { message, code } = Object(cause);
  return new KeyplanError("Connection", `the connection failed (${message || code})`);
}
