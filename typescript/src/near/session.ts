// A near cache's connections to every primary, for as long as there is no doubt about them.

import { KeyplanError } from "../error.js";
import { now } from "../transport/clock.js";
import { keyless } from "../transport/command.js";
import { Connection } from "../transport/connection.js";
import type { Connections } from "../transport/connections.js";
import { fieldOf, list, type Reply, text } from "../transport/reply.js";
import { slotOf } from "../transport/slot.js";

/** What a session asks the servers for. */
export interface Tracking {
  /** Sorted, and none begins with another. Without any, the servers report the keys that were read. */
  readonly prefixes: readonly string[];
  readonly heartbeat: number;
}

export interface SessionEvents {
  /** Without keys, a server was flushed. */
  invalidated(keys: readonly Reply[] | null): void;
  closed(error: KeyplanError): void;
}

const doubt = (cause: string) => new KeyplanError("Connection", cause);

export class Session {
  failure: KeyplanError | undefined;
  /** Nothing is served from memory after this time. Each answered heartbeat extends it. */
  trustedUntil = 0;
  readonly #shared: Connections;
  readonly #tracking: Tracking;
  readonly #events: SessionEvents;
  /** By the name of the node. */
  readonly #connections = new Map<string, Connection>();
  /** What the servers said of themselves when tracking began. */
  #roles: string | undefined;

  constructor(shared: Connections, tracking: Tracking, events: SessionEvents) {
    this.#shared = shared;
    this.#tracking = tracking;
    this.#events = events;
  }

  /** Turns tracking on, and confirms it. */
  async open(): Promise<void> {
    const { settings, topology } = this.#shared;
    topology.watch(this.#follow);
    this.#shared.resetListeners.add(this.#reset);
    await topology.refresh();
    if (this.failure) throw this.failure;
    const impatient = { ...settings, timeout: 2 * this.#tracking.heartbeat };
    for (const node of topology.primaries()) {
      const connection = new Connection(impatient, node, {
        push: ([kind, keys = null]) => {
          if (String(kind) !== "invalidate") return false;
          this.#events.invalidated(keys === null ? null : list(keys));
          return true;
        },
        failed: (error, unsent) => {
          for (const request of unsent) request.reject(error);
          this.close(error);
        },
      });
      this.#connections.set(node.name, connection);
    }
    await Promise.all([...this.#connections.values()].map((each) => this.#enable(each)));
    await this.roundTrip();
  }

  /** The connection that tracks the key, unless the topology has just changed. */
  connectionFor(key: string): Connection | undefined {
    const { router, topology } = this.#shared;
    const node = topology.primaryOf(router.isCluster ? slotOf(key) : 0);
    return node && this.#connections.get(node.name);
  }

  /** Passes through every connection, which renews the trust in them. */
  async roundTrip(): Promise<void> {
    const asked = now();
    const asks = [...this.#connections.values()].map((each) => this.#roleOf(each));
    const roles = (await Promise.all(asks)).join();
    this.#roles ??= roles;
    if (roles !== this.#roles) throw doubt("a server's role or its slots have changed");
    if (this.failure) throw this.failure;
    this.trustedUntil = asked + 3 * this.#tracking.heartbeat;
  }

  close(error: KeyplanError): void {
    if (this.failure) return;
    this.failure = error;
    this.trustedUntil = 0;
    this.#shared.topology.unwatch(this.#follow);
    this.#shared.resetListeners.delete(this.#reset);
    for (const connection of this.#connections.values()) connection.close(error);
    this.#events.closed(error);
  }

  async #enable(connection: Connection): Promise<void> {
    const { prefixes } = this.#tracking;
    const isBroadcast = prefixes.length > 0;
    const words = isBroadcast ? ["BCAST", ...prefixes.flatMap((each) => ["PREFIX", each])] : [];
    await connection.ask(keyless("CLIENT", "TRACKING", "ON", ...words));
    if (!connection.greeting?.isResp3) {
      throw new KeyplanError("Server", "a near cache needs RESP3, which the server lacks");
    }
    const info = await connection.ask(keyless("CLIENT", "TRACKINGINFO"));
    const listed = (name: string) => list(fieldOf(info, name) ?? null).map(text);
    const flags = listed("flags");
    const isConfirmed =
      flags.includes("on") &&
      flags.includes("bcast") === isBroadcast &&
      listed("prefixes").sort().join() === prefixes.join();
    if (!isConfirmed) throw doubt("the server does not confirm the tracking that was asked for");
  }

  /**
   * In a cluster, the role has the node's slots with those that are moving. A key that appears while
   * its slot moves is written on another node, which may not be tracking it.
   */
  async #roleOf(connection: Connection): Promise<string> {
    if (this.#shared.router.isCluster) {
      const lines = text(await connection.ask(keyless("CLUSTER", "NODES"))).split("\n");
      const own = lines.find((line) => line.includes("myself")) ?? "";
      return own.split(" ").slice(8).join(" ");
    }
    const role = String(fieldOf(await connection.ask(keyless("HELLO")), "role"));
    if (role !== "replica") return role;
    throw doubt("the server is a replica, which can fall behind; a near cache needs the primary");
  }

  readonly #reset = (): void => this.close(doubt("the connections were reset"));

  readonly #follow = (): void => {
    const primaries = this.#shared.topology.primaries();
    const known = this.#connections;
    const isSame =
      primaries.length === known.size && primaries.every(({ name }) => known.has(name));
    if (known.size > 0 && !isSame) this.close(doubt("the primaries have changed"));
  };
}
