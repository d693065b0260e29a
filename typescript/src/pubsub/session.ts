import type { Buffer } from "node:buffer";
import { isOutage, KeyplanError } from "../error.js";
import { type Command, command, keyless } from "../transport/command.js";
import { Connection } from "../transport/connection.js";
import type { Connections } from "../transport/connections.js";
import type { Address } from "../transport/endpoint.js";
import { Redirect } from "../transport/redirect.js";
import { asOutcome, bytes, type Reply, text } from "../transport/reply.js";
import { SLOTS, slotOf } from "../transport/slot.js";

/** What the commands to subscribe and unsubscribe begin with: a channel, a pattern or a shard. */
export type Family = "" | "P" | "S";

/** `glob` is that of the subscription, if it is to a pattern. */
export type MessageListener = (channel: Buffer, payload: Buffer, glob?: string) => void;

const moved = () => new KeyplanError("Connection", "a channel has moved to another node");

/** A subscriber's connections, from one gap to the next. When one of them fails, all do. */
export class Session {
  failure: KeyplanError | undefined;
  readonly #shared: Connections;
  readonly #onMessage: MessageListener;
  readonly #onFailure: () => void;
  readonly #located: Promise<void>;
  /** By the name of the node. */
  readonly #connections = new Map<string, Connection>();
  /** The node that each slot with a subscription was on. */
  readonly #nodes = new Map<number, Address>();
  /** Any primary hears the channels that are not sharded. */
  readonly #anySlot = Math.floor(Math.random() * SLOTS);

  constructor(shared: Connections, onMessage: MessageListener, onFailure: () => void) {
    this.#shared = shared;
    this.#onMessage = onMessage;
    this.#onFailure = onFailure;
    shared.topology.watch(this.#follow);
    // What was known before may still hold.
    this.#located = shared.topology.refresh().catch((error) => {
      if (shared.topology.primaries().length === 0) this.close(asOutcome(error));
    });
  }

  /** Returns the server's refusal, if there is one. Any other failure closes the session. */
  async send(
    family: Family,
    verb: "SUBSCRIBE" | "UNSUBSCRIBE",
    name: string,
  ): Promise<KeyplanError | undefined> {
    await this.#located;
    if (this.failure) return undefined;
    try {
      await this.#connection(family, name).ask(command(family + verb, name));
    } catch (caught) {
      const error = asOutcome(caught);
      if (!this.failure && !isOutage(error) && !(error instanceof Redirect)) return error;
      this.close(error);
    }
    return undefined;
  }

  /** A connection that stays silent then fails, which closes the session. */
  ping(): void {
    for (const connection of this.#connections.values()) {
      connection.ask(keyless("PING")).catch(asOutcome);
    }
  }

  close(error: KeyplanError): void {
    if (this.failure) return;
    this.failure = error;
    this.#shared.topology.unwatch(this.#follow);
    for (const connection of this.#connections.values()) connection.close(error);
    this.#onFailure();
  }

  #connection(family: Family, name: string): Connection {
    const { router, settings, topology } = this.#shared;
    const slot = family === "S" && router.isCluster ? slotOf(name) : this.#anySlot;
    const node = this.#nodes.get(slot) ?? topology.primaryOf(slot);
    if (node === undefined)
      throw new KeyplanError("Connection", "no node serves the channel's slot");
    const connection =
      this.#connections.get(node.name) ??
      new Connection(settings, node, {
        push: (items, waiting) => this.#receive(items, waiting),
        failed: (error, unsent) => {
          for (const request of unsent) request.reject(error);
          this.close(error);
        },
      });
    this.#nodes.set(slot, node);
    this.#connections.set(node.name, connection);
    return connection;
  }

  /** Returns `false` for the reply to the command that is `waiting`. */
  #receive([kind, first, second, third]: readonly Reply[], waiting: Command | undefined): boolean {
    const buffer = (reply: Reply | undefined) => bytes(reply) as Buffer;
    switch (text(kind)) {
      case "message":
      case "smessage":
        this.#onMessage(buffer(first), buffer(second));
        return true;
      case "pmessage":
        this.#onMessage(buffer(second), buffer(third), text(first));
        return true;
      case "sunsubscribe":
        if (waiting?.verb === "SUNSUBSCRIBE" && waiting.key === text(first)) return false;
        throw moved();
      default:
        return false;
    }
  }

  readonly #follow = (): void => {
    const { topology } = this.#shared;
    for (const [slot, node] of this.#nodes) {
      if (topology.primaryOf(slot)?.name !== node.name) this.close(moved());
    }
  };
}
