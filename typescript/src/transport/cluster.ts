import { setTimeout as sleep } from "node:timers/promises";
import { isOutage, KeyplanError } from "../error.js";
import { type Address, type Client, nameOf } from "./client.js";
import type { Command } from "./command.js";
import { Link } from "./link.js";
import { Redirect } from "./redirect.js";
import { asOutcome, lastReply, list, number, type Outcome, type Reply, text } from "./reply.js";
import { OneServer, type Router } from "./router.js";
import { SLOTS, slotOf } from "./slot.js";
import { withTimeout } from "./wait.js";

/** The slots are asked for no more often than this, and a slow node is waited for this long. */
const REFRESH_PAUSE = 100;
const RETRY_PAUSE = 20;
const MAX_REDIRECTS = 16;

export function routerFor(client: Client, timeout: number): Router {
  return client.cluster ? new Cluster(client, timeout) : new OneServer(client, timeout);
}

/**
 * Follows redirects and failovers. The clients' own routing resends after a lost reply, or does not
 * notice that a silent primary was replaced.
 */
class Cluster implements Router {
  readonly client: Client;
  readonly timeout: number;
  readonly #links = new Map<string, Link>();
  #owners: (Link | undefined)[] = [];
  /** The primaries, and then the replicas. */
  #nodes: Address[] = [];
  #refreshing: Promise<void> | undefined;
  #refreshedAt = -REFRESH_PAUSE;

  constructor(client: Client, timeout: number) {
    this.client = client;
    this.timeout = timeout;
  }

  send(command: Command): Promise<Reply> {
    return this.#route(command, (link, isAsking) => link.send(command, isAsking));
  }

  async pipeline(commands: readonly Command[]): Promise<Outcome[]> {
    /** For each slot, the last command so far, which returns whether one up to it was redirected. */
    const lasts = new Map<number, Promise<boolean>>();
    return Promise.all(
      commands.map((command) => {
        const slot = slotOf(command.key);
        const earlier = lasts.get(slot);
        let attempts = 0;
        const outcome = this.#route(command, async (link, isAsking) => {
          if (attempts++ > 0) await earlier;
          link.cork();
          return link.send(command, isAsking);
        })
          .then(async (reply) => {
            // It has overtaken a command that was redirected, so it runs once more behind that.
            if (attempts === 1 && (await earlier) && command.isRepeatable) await this.send(command);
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

  async sendAfter(before: readonly Command[], command: Command): Promise<Reply> {
    if (command.isRepeatable) return lastReply(await this.pipeline([...before, command]));
    // It could overtake a command that is redirected, and could not be repeated behind it.
    lastReply(await this.pipeline(before));
    return this.send(command);
  }

  async transact(commands: readonly Command[]): Promise<Outcome[]> {
    const first = commands.find(({ key }) => key !== "") ?? commands[0];
    return first ? this.#route(first, (link, isAsking) => link.transact(commands, isAsking)) : [];
  }

  refresh(): Promise<void> {
    if (this.#refreshing && performance.now() - this.#refreshedAt < REFRESH_PAUSE) {
      return this.#refreshing;
    }
    this.#refreshedAt = Number.POSITIVE_INFINITY;
    this.#refreshing = this.#discover().finally(() => {
      this.#refreshedAt = performance.now();
    });
    return this.#refreshing;
  }

  addressOf(slot: number): Address | undefined {
    return this.#owner(slot).address;
  }

  primaries(): Link[] {
    return [...new Set(this.#owners)].filter((link) => link !== undefined);
  }

  reset(): void {
    for (const link of this.#links.values()) link.reset();
  }

  /** Repeats only what is known not to have run. */
  async #route<T>(
    { key, isOptional }: Command,
    send: (link: Link, isAsking: boolean) => Promise<T>,
  ): Promise<T> {
    const slot = slotOf(key);
    if (this.#owners[slot] === undefined) await this.refresh();
    const deadline = performance.now() + this.timeout;
    let asked: Link | undefined;
    for (let redirects = 0; ; ) {
      const link = asked ?? this.#owner(slot);
      try {
        return await send(link, asked !== undefined);
      } catch (caught) {
        const error = asOutcome(caught);
        asked = undefined;
        if (error instanceof Redirect && redirects++ < MAX_REDIRECTS) {
          const target = this.#link(this.#translate(error.host, error.port, link));
          if (error.code === "ASK") asked = target;
          else this.#move(slot, target);
        } else if (error.code === "TRYAGAIN" && !isOptional && performance.now() < deadline) {
          redirects = 0;
          await sleep(RETRY_PAUSE);
        } else {
          if (!isOutage(error) || error.code === "TRYAGAIN") throw error;
          const refreshed = this.refresh().catch(asOutcome);
          if (error.isOutcomeUnknown || performance.now() > deadline) throw error;
          await withTimeout(REFRESH_PAUSE, refreshed, () => undefined);
          if (this.#owners[slot] === link) throw error;
        }
      }
    }
  }

  #owner(slot: number): Link {
    const link = this.#owners[slot];
    if (link === undefined) throw new KeyplanError("Connection", "no node serves the key's slot");
    return link;
  }

  #move(slot: number, target: Link): void {
    this.#owners[slot] = target;
    this.refresh().catch(asOutcome);
  }

  #link(address: Address): Link {
    const link = this.#links.get(nameOf(address)) ?? new Link(this.client, address, this.timeout);
    this.#links.set(nameOf(address), link);
    return link;
  }

  /** A node that announces no host is on that of the node that answered. */
  #translate(host: string, port: number, answering: Link): Address {
    const announced = { host: host || (answering.address?.host ?? ""), port };
    return this.client.cluster?.translate(announced) ?? announced;
  }

  /** Asks one node after another, without waiting long for any. */
  async #discover(): Promise<void> {
    const seeds = this.client.cluster?.seeds().catch(() => []) ?? Promise.resolve([]);
    const patience = this.#nodes.length > 0 ? 0 : this.timeout;
    const addresses = [...this.#nodes, ...(await withTimeout(patience, seeds, () => []))];
    const answers: Promise<[Link, Reply]>[] = [];
    for (const link of new Set(addresses.map((address) => this.#link(address)))) {
      const slots = link.send({ verb: "CLUSTER", key: "", args: ["SLOTS"] });
      answers.push(slots.then((reply) => [link, reply]));
      const answer = Promise.any(answers).catch(() => undefined);
      const refused = slots.then(
        () => answer,
        () => undefined,
      );
      if (await withTimeout(REFRESH_PAUSE, Promise.race([answer, refused]), () => undefined)) break;
    }
    const answer = await Promise.any(answers).catch(({ errors: [error] }: AggregateError) => {
      if (error instanceof KeyplanError) throw error.with({ isOutcomeUnknown: false });
      throw new KeyplanError("Connection", "the cluster client knows no node; is it connected?");
    });
    this.#adopt(...answer);
  }

  #adopt(answering: Link, ranges: Reply): void {
    const owners = new Array<Link | undefined>(SLOTS).fill(undefined);
    const primaries = new Map<string, Address>();
    const replicas = new Map<string, Address>();
    for (const range of list(ranges)) {
      const [first, last, ...nodes] = list(range);
      for (const [rank, node] of nodes.entries()) {
        const [host, port] = list(node);
        const address = this.#translate(text(host ?? ""), number(port), answering);
        (rank === 0 ? primaries : replicas).set(nameOf(address), address);
        if (rank === 0) owners.fill(this.#link(address), number(first), number(last) + 1);
      }
    }
    this.#owners = owners;
    // Asking in another order each time keeps one node that is cut off from misleading for long.
    const shuffled = [...primaries.values()].sort(() => Math.random() - 0.5);
    this.#nodes = [...shuffled, ...replicas.values()];
    for (const [name, link] of this.#links) {
      if (primaries.has(name)) continue;
      link.reset();
      this.#links.delete(name);
    }
  }
}
