import { KeyplanError, unexpected } from "../error.js";
import type { Address, Client } from "./client.js";
import type { Command } from "./command.js";
import { Connection } from "./connection.js";
import { Redirect, refusal } from "./redirect.js";
import { asOutcome, type Outcome, type Reply } from "./reply.js";

/** After a failure to connect, commands fail at once for this long. */
const PAUSE = 100;
/** A connection to a replica is replaced no more often than this. */
const SHORTEST_LIFE = 1000;

const word = (verb: string): Command => ({ verb, key: "", args: [] });

/** In a transaction, a script that the server lacks could not be sent again. */
function withSource(command: Command): Command {
  const { verb, args } = command;
  if (typeof verb === "string") return command;
  return { ...command, verb: verb.verb(false), args: [verb.source, ...args] };
}

/** The way to one server. It connects when it is needed, and does not wait for a silent server. */
export class Link {
  readonly address: Address | undefined;
  readonly #client: Client;
  readonly #timeout: number;
  #connection: Connection | undefined;
  #changedAt = 0;
  /** The timeout that the current connection is trying to recover from. */
  #silence: KeyplanError | undefined;
  #isWanted = false;

  constructor(client: Client, address: Address | undefined, timeout: number) {
    this.#client = client;
    this.address = address;
    this.#timeout = timeout;
  }

  /** `isAsking` is for a key that is moving to this node. */
  send(command: Command, isAsking = false): Promise<Reply> {
    const connection = this.#connect();
    if (connection instanceof KeyplanError) return Promise.reject(connection);
    return connection.send(command, isAsking);
  }

  /** Says that several commands are about to be sent. */
  cork(): void {
    this.#connection?.cork();
  }

  /** Runs the commands with nothing in between. */
  async transact(commands: readonly Command[], isAsking = false): Promise<Outcome[]> {
    const connection = this.#connect();
    if (connection instanceof KeyplanError) throw connection;
    const all = [word("MULTI"), ...commands.map(withSource), word("EXEC")];
    connection.cork();
    const outcomes = await Promise.all(
      all.map((command, place) =>
        connection.send(command, isAsking && place === 0).catch(asOutcome),
      ),
    );
    const replies = outcomes.at(-1);
    const errors = outcomes.filter((outcome) => outcome instanceof KeyplanError);
    const error = errors.find((error) => error instanceof Redirect) ?? errors[0];
    if (error) throw error;
    if (!Array.isArray(replies) || replies.length !== commands.length) throw unexpected();
    return replies.map((reply) => (reply instanceof Error ? refusal(reply.message) : reply));
  }

  /** Lets the connection end after its commands. A later command gets a new one. */
  reset(): void {
    const connection = this.#connection;
    this.#connection = this.#silence = undefined;
    connection?.retire();
  }

  /** After a failover, a new connection finds the primary by its name or through Sentinel. */
  #mind({ code }: KeyplanError): void {
    const isReplica = code === "READONLY" || code === "MASTERDOWN";
    if (isReplica && performance.now() - this.#changedAt > SHORTEST_LIFE) this.reset();
  }

  #connect(): Connection | KeyplanError {
    const current = this.#connection;
    this.#isWanted = true;
    if (current?.hasAnswered) return current.failure ? this.#open() : current;
    if (this.#silence) return this.#silence;
    if (current && (!current.failure || performance.now() - this.#changedAt < PAUSE))
      return current;
    return this.#open();
  }

  #open(silence?: KeyplanError): Connection {
    const closed = (error: KeyplanError) => {
      if (this.#connection !== connection) return;
      this.#changedAt = performance.now();
      this.#silence = undefined;
      if (error.kind !== "Timeout" || !this.#isWanted) return;
      this.#isWanted = false;
      this.#open(error);
    };
    const refused = (error: KeyplanError) => this.#mind(error);
    const connection = new Connection(this.#client, this.address, this.#timeout, {
      closed,
      refused,
    });
    this.#connection = connection;
    this.#changedAt = performance.now();
    this.#silence = silence;
    return connection;
  }
}
