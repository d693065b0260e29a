// Knows which server is the primary of each slot. All connections of a `Db` share it.

import { isOutage, KeyplanError, unexpected } from "../error.js";
import { clearTimeout, now, setTimeout } from "./clock.js";
import { Connection, type ConnectionSettings } from "./connection.js";
import { type Address, addressOf, type HostAndPort } from "./endpoint.js";
import { asOutcome } from "./reply.js";

/** Nodes are asked no more often than this, and a slow one is waited for this long. */
export const REFRESH_PAUSE = 100;
/** So many nodes are asked in turn, so that one which is cut off does not mislead for long. */
const INFORMANTS = 3;

export interface Topology {
  /** Returns nothing for a slot whose primary is not known yet. */
  primaryOf(slot: number): Address | undefined;
  primaries(): readonly Address[];
  /** Asks again, unless that has just been done. It does not keep the process alive. */
  refresh(): Promise<void>;
  /** Keeps the knowledge up to date until `unwatch`, and calls `listener` when it may have changed. */
  watch(listener: () => void): void;
  unwatch(listener: () => void): void;
}

export function fixedTopology(server: HostAndPort): Topology {
  const address = addressOf(server);
  return {
    primaryOf: () => address,
    primaries: () => [address],
    async refresh() {},
    watch() {},
    unwatch() {},
  };
}

/** What one node has said. */
export interface Layout {
  /** The primary of each slot, or only the one that has them all. */
  readonly owners: (Address | undefined)[];
  readonly primaries: readonly Address[];
  /** The nodes that can be asked next time. */
  readonly informants: readonly Address[];
}

/** How the nodes of a cluster, or Sentinels, are asked. */
export interface LayoutSource {
  readonly pollInterval: number;
  /** Whether each poll asks another node. Otherwise only a `refresh` does. */
  readonly takesTurns: boolean;
  seeds(): readonly HostAndPort[];
  /** It fails for a node that knows nothing, so that another is asked. */
  ask(connection: Connection, known: Layout | undefined): Promise<Layout>;
}

export class TopologyWatcher implements Topology {
  /** Since when no node has answered, and why. */
  outage: { readonly since: number; readonly error: KeyplanError } | undefined;
  readonly #source: LayoutSource;
  readonly #settings: ConnectionSettings;
  readonly #listeners = new Set<() => void>();
  readonly #connections = new Map<string, Connection>();
  #layout: Layout | undefined;
  /** In the order to ask them. */
  #nodes: Address[] = [];
  #round: Promise<void> | undefined;
  #roundEndedAt = 0;
  #poll: NodeJS.Timeout | undefined;

  constructor(source: LayoutSource, settings: ConnectionSettings) {
    this.#source = source;
    this.#settings = settings;
  }

  primaryOf(slot: number): Address | undefined {
    const owners = this.#layout?.owners;
    return owners?.[owners.length === 1 ? 0 : slot];
  }

  primaries(): readonly Address[] {
    return this.#layout?.primaries ?? [];
  }

  /** Notes what a redirect has said. */
  move(slot: number, primary: Address): void {
    if (this.#layout) this.#layout.owners[slot] = primary;
    this.refresh().catch(asOutcome);
  }

  refresh(): Promise<void> {
    if (this.#round && now() - this.#roundEndedAt < REFRESH_PAUSE) return this.#round;
    return this.#startRound(true);
  }

  watch(listener: () => void): void {
    this.#listeners.add(listener);
  }

  unwatch(listener: () => void): void {
    if (this.#listeners.delete(listener) && this.#roundEndedAt !== Infinity) this.#rest();
  }

  #startRound(asksAnother: boolean): Promise<void> {
    clearTimeout(this.#poll);
    this.#poll = undefined;
    this.#roundEndedAt = Infinity;
    if (asksAnother) this.#nodes.splice(INFORMANTS - 1, 0, ...this.#nodes.splice(0, 1));
    this.#round = this.#discover().finally(() => {
      this.#roundEndedAt = now();
      for (const listener of [...this.#listeners]) listener();
      this.#rest();
    });
    return this.#round;
  }

  /** Plans the next poll. With nobody to watch for, it forgets what would go out of date. */
  #rest(): void {
    const isWatched = this.#listeners.size > 0;
    const kept = isWatched ? this.#nodes.slice(0, INFORMANTS).map(({ name }) => name) : [];
    for (const [name, connection] of this.#connections) {
      if (kept.includes(name)) continue;
      connection.close();
      this.#connections.delete(name);
    }
    if (isWatched) {
      const { pollInterval, takesTurns } = this.#source;
      const isNewOutage = this.outage && now() - this.outage.since < this.#settings.timeout;
      const poll = () => this.#startRound(takesTurns).catch(asOutcome);
      this.#poll ??= setTimeout(poll, isNewOutage ? REFRESH_PAUSE : pollInterval).unref();
    } else {
      clearTimeout(this.#poll);
      this.#layout = this.#round = this.#poll = this.outage = undefined;
    }
  }

  async #discover(): Promise<void> {
    try {
      const nodes = unique([...this.#nodes, ...this.#source.seeds().map(addressOf)]);
      const [informant, layout] = await this.#askInTurn(nodes);
      const named = new Set(layout.informants.map(({ name }) => name));
      const isUsable = ({ name }: Address) =>
        named.has(name) && !this.#connections.get(name)?.failure;
      const usable = this.#nodes.filter(isUsable);
      this.#nodes = unique([informant, ...usable, ...shuffled(layout.informants)]);
      this.#layout = layout;
      this.outage = undefined;
    } catch (cause) {
      const error = cause instanceof KeyplanError ? cause : unexpected(cause);
      const since = this.outage?.since ?? now();
      this.outage = { since, error: error.with({ isOutcomeUnknown: false }) };
      throw this.outage.error;
    }
  }

  /** Asks one node after another, without waiting long for any. Returns the first answer. */
  #askInTurn(nodes: readonly Address[]): Promise<[Address, Layout]> {
    return new Promise((resolve, reject) => {
      const errors: unknown[] = [];
      let asked = 0;
      let timer: NodeJS.Timeout | undefined;
      const askNext = () => {
        clearTimeout(timer);
        const node = nodes[asked];
        if (node === undefined) return;
        asked += 1;
        timer = setTimeout(askNext, REFRESH_PAUSE).unref();
        const answered = (layout: Layout) => {
          asked = nodes.length;
          clearTimeout(timer);
          resolve([node, layout]);
        };
        const failed = (error: unknown) => {
          if (errors.push(error) < nodes.length) askNext();
          else reject(errors.find(isRefusal) ?? errors[0]);
        };
        this.#source.ask(this.#connectionTo(node), this.#layout).then(answered, failed);
      };
      if (nodes.length === 0) reject(new KeyplanError("Connection", "no node is known"));
      askNext();
    });
  }

  #connectionTo(node: Address): Connection {
    let connection = this.#connections.get(node.name);
    if (connection === undefined || connection.failure) {
      connection = new Connection(this.#settings, node);
      this.#connections.set(node.name, connection);
    }
    return connection;
  }
}

/** A refusal, as of a password, says more than a node that is down. */
function isRefusal(error: unknown): boolean {
  return error instanceof KeyplanError && !isOutage(error);
}

export function unique(addresses: readonly Address[]): Address[] {
  return [...new Map(addresses.map((address) => [address.name, address])).values()];
}

/** So that the processes of a fleet do not all ask the same nodes. */
function shuffled(addresses: readonly Address[]): Address[] {
  return addresses.toSorted(() => Math.random() - 0.5);
}
