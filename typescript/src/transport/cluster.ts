// Follows the redirects and failovers of a cluster.

import { isOutage, KeyplanError } from "../error.js";
import { now, sleep } from "./clock.js";
import type { Command } from "./command.js";
import { silenceError } from "./connection.js";
import type { Address, Deployment } from "./endpoint.js";
import { announced } from "./layouts.js";
import { ASKING, Link, type LinkSettings, type State } from "./link.js";
import { Redirect } from "./redirect.js";
import { asOutcome, lastReply, type Outcome, type Reply } from "./reply.js";
import type { Router } from "./router.js";
import { slotOf } from "./slot.js";
import { REFRESH_PAUSE, type TopologyWatcher } from "./topology.js";
import { Notify, withTimeout } from "./wait.js";

const RETRY_PAUSE = 20;
const MAX_REDIRECTS = 16;

type Attempt<T> = (link: Link, isAsking: boolean) => Promise<T>;

export class Cluster implements Router {
  readonly isCluster = true;
  readonly timeout: number;
  readonly #settings: LinkSettings;
  readonly #deployment: Deployment;
  readonly #topology: TopologyWatcher;
  /** By the name of the address. */
  readonly #links = new Map<string, Link>();
  /** For a slot in which a command is not sent yet: when the commands behind it may go. */
  readonly #turns = new Map<number, Promise<unknown>>();
  readonly #refreshed = new Notify();

  constructor(settings: LinkSettings, deployment: Deployment, topology: TopologyWatcher) {
    this.timeout = settings.timeout;
    this.#settings = settings;
    this.#deployment = deployment;
    this.#topology = topology;
  }

  send(command: Command): Promise<Reply> {
    return this.#inTurn(command, () => this.#send(command));
  }

  pipeline(commands: readonly Command[]): Promise<Outcome[]> {
    return this.#pipeline(commands, (command, attempt) =>
      this.#inTurn(command, () => this.#route(command, attempt)),
    );
  }

  async sendAfter(before: readonly Command[], command: Command): Promise<Reply> {
    if (command.isRepeatable) return lastReply(await this.pipeline([...before, command]));
    // It could overtake a command that is redirected, and could not be repeated behind it.
    const slot = slotOf(command.key);
    const earlier = this.#pipeline(before, (each, attempt) => this.#route(each, attempt));
    const turn = Promise.all([earlier, this.#turns.get(slot)]);
    const reply = turn.then(([outcomes]) => {
      lastReply(outcomes);
      return this.#send(command);
    });
    this.#extendTurn(slot, turn);
    return reply;
  }

  async transact(commands: readonly Command[]): Promise<Outcome[]> {
    const first = commands.find(({ key }) => key !== "") ?? commands[0];
    if (first === undefined) return [];
    const attempt: Attempt<Outcome[]> = (link, isAsking) => link.transact(commands, isAsking);
    return this.#inTurn(first, () => this.#route(first, attempt));
  }

  async refresh(): Promise<void> {
    this.#topology.watch(this.#follow);
    const refreshed = this.#topology.refresh().then(() => true);
    if (!(await withTimeout(this.timeout, refreshed, () => false)))
      throw silenceError(this.timeout);
  }

  primaries(): Link[] {
    return this.#topology.primaries().map((address) => this.#link(address));
  }

  state(): State {
    this.#topology.watch(this.#follow);
    const states = this.primaries().map((link) => link.state());
    if (states.length === 0) this.#topology.refresh().catch(asOutcome);
    if (states.includes("down") || this.#topology.outage) return "down";
    return states.length === 0 || states.includes("connecting") ? "connecting" : "up";
  }

  reset(): void {
    if (!this.#refreshed.hasWaiters) this.#topology.unwatch(this.#follow);
    for (const link of this.#links.values()) link.reset();
  }

  #send(command: Command): Promise<Reply> {
    return this.#route(command, (link, isAsking) =>
      link.send(command, isAsking ? [ASKING] : undefined),
    );
  }

  /** Starts `send` now, or behind the commands of its slot that are still held back. */
  #inTurn<T>({ key }: Command, send: () => Promise<T>): Promise<T> {
    const turn = this.#turns.size > 0 ? this.#turns.get(slotOf(key)) : undefined;
    if (turn === undefined) return send();
    const result = turn.then(send);
    this.#extendTurn(slotOf(key), turn);
    return result;
  }

  /** Call it after what waits for `turn` has been attached, so that the next in line follows that. */
  #extendTurn(slot: number, turn: Promise<unknown>): void {
    const end = () => {
      if (this.#turns.get(slot) === next) this.#turns.delete(slot);
    };
    const next = turn.then(end, end);
    this.#turns.set(slot, next);
  }

  #pipeline(
    commands: readonly Command[],
    route: (command: Command, attempt: Attempt<Reply>) => Promise<Reply>,
  ): Promise<Outcome[]> {
    /** For each slot, the last command so far, which tells whether one up to it was redirected. */
    const lasts = new Map<number, Promise<boolean>>();
    return Promise.all(
      commands.map((command) => {
        const slot = slotOf(command.key);
        const earlier = lasts.get(slot);
        let attempts = 0;
        const outcome = route(command, async (link, isAsking) => {
          if (attempts++ > 0) await earlier;
          return link.send(command, isAsking ? [ASKING] : undefined);
        })
          .then(async (reply) => {
            // It has overtaken a command that was redirected, so it runs once more behind that.
            if (attempts === 1 && (await earlier) && command.isRepeatable)
              await this.#send(command);
            return reply;
          })
          .catch(asOutcome);
        lasts.set(
          slot,
          outcome.then(async () => (await earlier) || attempts > 1),
        );
        return outcome;
      }),
    );
  }

  /** Repeats only what is known not to have run. */
  async #route<T>({ key, isOptional = false }: Command, attempt: Attempt<T>): Promise<T> {
    const slot = slotOf(key);
    const deadline = now() + this.timeout;
    let asked: Link | undefined;
    for (let redirects = 0; ; ) {
      if (this.#topology.primaryOf(slot) === undefined)
        await this.#locate(slot, isOptional, deadline);
      const link = asked ?? this.#owner(slot);
      try {
        return await attempt(link, asked !== undefined);
      } catch (caught) {
        const error = asOutcome(caught);
        asked = undefined;
        if (error instanceof Redirect && redirects++ < MAX_REDIRECTS) {
          const target = announced(this.#deployment, error.host, error.port, link.address);
          if (error.code === "ASK") asked = this.#link(target);
          else this.#topology.move(slot, target);
        } else if (error.code === "TRYAGAIN" && !isOptional && now() < deadline) {
          redirects = 0;
          await sleep(RETRY_PAUSE);
        } else {
          if (!isOutage(error) || error.code === "TRYAGAIN") throw error;
          const refreshed = this.#topology.refresh().catch(asOutcome);
          if (error.isOutcomeUnknown || now() > deadline) throw error;
          const isOwner = () => this.#owner(slot) === link;
          if (isOwner() && !isOptional)
            await withTimeout(REFRESH_PAUSE, refreshed, () => undefined);
          if (isOwner()) throw error;
        }
      }
    }
  }

  /** Waits for the slot's primary to be known, by the rules of a `Link` that connects. */
  async #locate(slot: number, isOptional: boolean, deadline: number): Promise<void> {
    const topology = this.#topology;
    topology.watch(this.#follow);
    topology.refresh().catch(asOutcome);
    while (topology.primaryOf(slot) === undefined && topology.primaries().length === 0) {
      const { outage } = topology;
      const isPassing = outage?.error.kind === "Connection" && now() - outage.since < this.timeout;
      if (outage && (!isPassing || isOptional || this.#settings.failsFast)) throw outage.error;
      if (now() >= deadline) throw outage?.error ?? silenceError(this.timeout);
      await this.#refreshed.wait(deadline - now());
    }
  }

  #owner(slot: number): Link {
    const primary = this.#topology.primaryOf(slot);
    if (primary === undefined)
      throw new KeyplanError("Connection", "no node serves the key's slot");
    return this.#link(primary);
  }

  #link(address: Address): Link {
    let link = this.#links.get(address.name);
    if (link === undefined) {
      link = new Link(this.#settings, {
        locate: () => {
          this.#topology.watch(this.#follow);
          return address;
        },
        requestRefresh: () => this.#topology.refresh().catch(asOutcome),
      });
      this.#links.set(address.name, link);
    }
    return link;
  }

  /** Drops the links to nodes that are no longer primaries. What waits there is routed again. */
  readonly #follow = (): void => {
    this.#refreshed.notify();
    const primaries = new Set(this.#topology.primaries().map(({ name }) => name));
    for (const [name, link] of this.#links) {
      if (primaries.has(name) || this.#topology.outage) continue;
      this.#links.delete(name);
      link.abort(new KeyplanError("Connection", "the node is no longer a primary"));
    }
  };
}
