import { isOutage, KeyplanError } from "../error.js";
import { type Address, nameOf, type SocketEvents } from "../transport/client.js";
import { command } from "../transport/command.js";
import { Connection } from "../transport/connection.js";
import { Redirect } from "../transport/redirect.js";
import { asOutcome } from "../transport/reply.js";
import type { Router } from "../transport/router.js";
import { SLOTS, slotOf } from "../transport/slot.js";

/** What the commands to subscribe and unsubscribe begin with: a channel, a pattern or a shard. */
export type Family = "" | "P" | "S";

/** A subscriber's connections, from one gap to the next. When one of them fails, all do. */
export class Session {
  failure: KeyplanError | undefined;
  readonly #router: Router;
  readonly #onMessage: SocketEvents["message"];
  readonly #onFailure: () => void;
  readonly #located: Promise<void>;
  /** Sharded channels have their own, since the clients confuse the two counts of subscriptions. */
  readonly #connections = new Map<string, Connection>();
  /** The node that each slot with a subscription was on. */
  readonly #nodes = new Map<number, Address | undefined>();
  /** Any primary hears the channels that are not sharded. */
  readonly #anySlot = Math.floor(Math.random() * SLOTS);

  constructor(router: Router, onMessage: SocketEvents["message"], onFailure: () => void) {
    this.#router = router;
    this.#onMessage = onMessage;
    this.#onFailure = onFailure;
    this.#located = router.refresh().catch((error) => this.close(asOutcome(error)));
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
      await this.#connection(family, name).send(command(family + verb, name));
    } catch (caught) {
      const error = asOutcome(caught);
      if (!this.failure && !isOutage(error) && !(error instanceof Redirect)) return error;
      this.close(error);
    }
    return undefined;
  }

  /** Closes the session if a connection is silent, or if a slot is on another node now. */
  async check(): Promise<void> {
    try {
      // A connection that fails closes the session by itself.
      for (const connection of this.#connections.values()) {
        connection.send({ verb: "PING", key: "", args: [] }).catch(asOutcome);
      }
      await this.#router.refresh().catch(asOutcome);
      for (const [slot, node] of this.#nodes) {
        if (nameOf(this.#router.addressOf(slot)) === nameOf(node)) continue;
        throw new KeyplanError("Connection", "a slot has moved to another node");
      }
    } catch (error) {
      this.close(asOutcome(error));
    }
  }

  close(error: KeyplanError): void {
    if (this.failure) return;
    this.failure = error;
    for (const connection of this.#connections.values()) connection.close(error);
    this.#onFailure();
  }

  #connection(family: Family, name: string): Connection {
    const { client, timeout } = this.#router;
    const slot = family === "S" && client.cluster ? slotOf(name) : this.#anySlot;
    const node = this.#nodes.get(slot) ?? this.#router.addressOf(slot);
    const id = `${family === "S"} ${nameOf(node)}`;
    const events = { message: this.#onMessage, closed: (error: KeyplanError) => this.close(error) };
    const connection = this.#connections.get(id) ?? new Connection(client, node, timeout, events);
    this.#nodes.set(slot, node);
    this.#connections.set(id, connection);
    return connection;
  }
}
