import type { Address, Client } from "./client.js";
import type { Command } from "./command.js";
import { Link } from "./link.js";
import { asOutcome, type Outcome, type Reply } from "./reply.js";

/** Takes each command to the server that has its key. Nothing is resent after a lost reply. */
export interface Router {
  readonly client: Client;
  readonly timeout: number;
  send(command: Command): Promise<Reply>;
  /** Sends the commands together. Those in one slot take effect in order. */
  pipeline(commands: readonly Command[]): Promise<Outcome[]>;
  /** Runs `command` behind the repeatable ones `before` it. It fails if one of them does. */
  sendAfter(before: readonly Command[], command: Command): Promise<Reply>;
  /** Runs commands of one slot with nothing in between. */
  transact(commands: readonly Command[]): Promise<Outcome[]>;
  /** Asks a cluster which primary has which slot. */
  refresh(): Promise<void>;
  /** Where the slot was at the last `refresh`. One server needs no address. */
  addressOf(slot: number): Address | undefined;
  primaries(): Link[];
  /** Lets each connection end after its commands. */
  reset(): void;
}

export class OneServer implements Router {
  readonly client: Client;
  readonly timeout: number;
  readonly #link: Link;

  constructor(client: Client, timeout: number) {
    this.client = client;
    this.timeout = timeout;
    this.#link = new Link(client, undefined, timeout);
  }

  send(command: Command): Promise<Reply> {
    return this.#link.send(command);
  }

  pipeline(commands: readonly Command[]): Promise<Outcome[]> {
    this.#link.cork();
    return Promise.all(commands.map((command) => this.#link.send(command).catch(asOutcome)));
  }

  sendAfter(before: readonly Command[], command: Command): Promise<Reply> {
    this.#link.cork();
    const sent = before.map((earlier) => this.#link.send(earlier));
    sent.push(this.#link.send(command));
    return Promise.all(sent).then((replies) => replies[before.length] as Reply);
  }

  transact(commands: readonly Command[]): Promise<Outcome[]> {
    return this.#link.transact(commands);
  }

  async refresh(): Promise<void> {}

  addressOf(): undefined {}

  primaries(): Link[] {
    return [this.#link];
  }

  reset(): void {
    this.#link.reset();
  }
}
