import { KeyplanError } from "../error.js";
import type { Command } from "./command.js";
import type { Address } from "./endpoint.js";
import { Link, type LinkSettings, type State } from "./link.js";
import { asOutcome, type Outcome, type Reply } from "./reply.js";
import type { Topology } from "./topology.js";

/** Takes each command to the server that has its key. Nothing is resent after a lost reply. */
export interface Router {
  readonly isCluster: boolean;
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
  primaries(): Link[];
  /** The worst state of any primary. */
  state(): State;
  /** Lets each connection end after its commands. A later command gets a new one. */
  reset(): void;
}

/** The way to a single server, or to the primary that Sentinel names. */
export class OneServer implements Router {
  readonly isCluster = false;
  readonly timeout: number;
  readonly #topology: Topology;
  readonly #link: Link;
  /** Where the link was last told to connect. */
  #primary: Address | undefined;

  constructor(settings: LinkSettings, topology: Topology) {
    this.timeout = settings.timeout;
    this.#topology = topology;
    this.#link = new Link(settings, {
      locate: () => this.#locate(),
      requestRefresh: () => topology.refresh().catch(asOutcome),
    });
  }

  send(command: Command): Promise<Reply> {
    return this.#link.send(command);
  }

  pipeline(commands: readonly Command[]): Promise<Outcome[]> {
    return Promise.all(commands.map((command) => this.#link.send(command).catch(asOutcome)));
  }

  sendAfter(before: readonly Command[], command: Command): Promise<Reply> {
    return this.#link.send(command, before);
  }

  transact(commands: readonly Command[]): Promise<Outcome[]> {
    return this.#link.transact(commands);
  }

  async refresh(): Promise<void> {}

  primaries(): Link[] {
    return [this.#link];
  }

  state(): State {
    return this.#link.state();
  }

  reset(): void {
    this.#topology.unwatch(this.#follow);
    this.#link.reset();
  }

  async #locate(): Promise<Address> {
    this.#topology.watch(this.#follow);
    this.#primary = undefined;
    if (this.#topology.primaryOf(0) === undefined) await this.#topology.refresh();
    this.#primary = this.#topology.primaryOf(0);
    if (this.#primary === undefined) throw new KeyplanError("Connection", "no primary is known");
    return this.#primary;
  }

  readonly #follow = (): void => {
    const named = this.#topology.primaryOf(0);
    if (this.#primary === undefined || named === undefined) return;
    if (named.name === this.#primary.name) return;
    this.#primary = undefined;
    this.#link.reset();
  };
}
