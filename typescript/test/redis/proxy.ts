// A proxy in front of a server, for the faults of a network.

import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Target } from "./servers.js";

const TICK = 10;

class Relay {
  port = 0;
  /** How many it has accepted. */
  connections = 0;
  /** The connection of the next request with this text is cut in place of the reply. */
  losesReplyTo: string | undefined;
  /** How many milliseconds each reply is late. */
  delay = 0;
  /** How many bytes of replies, and of requests, pass in ten milliseconds. */
  bytesPerTick = Infinity;
  requestBytesPerTick = Infinity;
  #heldReplies: { place: number; chunks: Buffer[] } | undefined;
  readonly #toClients: ((data: Buffer, delay: number) => void)[] = [];
  readonly #pairs = new Set<{ upstream: Socket; held?: Buffer[] }>();

  accept(client: Socket, server: Target): void {
    const upstream = connect({ port: server.port, host: "127.0.0.1", noDelay: true });
    const pair: { upstream: Socket; held?: Buffer[] } = { upstream };
    const toServer = paced(upstream, () => this.requestBytesPerTick);
    const toClient = paced(client, () => this.bytesPerTick);
    let losesReply = false;
    this.connections += 1;
    this.#pairs.add(pair);
    client.on("data", (data) => {
      if (this.losesReplyTo !== undefined && data.includes(this.losesReplyTo)) {
        losesReply = true;
        this.losesReplyTo = undefined;
      }
      if (pair.held) pair.held.push(data);
      else toServer(data, 0);
    });
    const place = this.#toClients.push(toClient) - 1;
    upstream.on("data", (data) => {
      if (losesReply) client.destroy();
      else if (this.#heldReplies?.place === place) this.#heldReplies.chunks.push(data);
      else toClient(data, this.delay);
    });
    client.on("error", () => {}).on("close", () => pair.held || upstream.destroy());
    upstream.on("error", () => {}).on("close", () => client.destroy());
  }

  /**
   * Keeps back what the open connections send, even after their client has gone. Returns the
   * function that delivers it, and ends when the server has answered or hung up.
   */
  holdRequests(): () => Promise<void> {
    const pairs = [...this.#pairs];
    for (const pair of pairs) pair.held = [];
    return async () => {
      for (const { upstream, held = [] } of pairs) {
        if (upstream.destroyed || held.length === 0) continue;
        upstream.write(Buffer.concat(held));
        await new Promise((resolve) => upstream.once("data", resolve).once("close", resolve));
      }
    };
  }

  /** Keeps back the replies on one connection. Returns the function that delivers them at once. */
  holdReplies(place: number): () => void {
    const chunks: Buffer[] = [];
    this.#heldReplies = { place, chunks };
    return () => {
      this.#heldReplies = undefined;
      this.#toClients[place]?.(Buffer.concat(chunks), 0);
    };
  }

  heldReplies(): string {
    return this.#heldReplies?.chunks.join("") ?? "";
  }

  cut(): void {
    for (const { upstream } of this.#pairs) upstream.destroy();
  }
}

/** Returns a function that writes in order, after a delay and at a limited rate. */
function paced(socket: Socket, rate: () => number): (data: Buffer, delay: number) => void {
  let queue = Promise.resolve();
  return (data, delay) => {
    const due = delay > 0 && sleep(delay);
    queue = queue.then(async () => {
      await due;
      for (let rest = data; rest.length > 0 && !socket.destroyed; ) {
        const size = rate();
        socket.write(rest.subarray(0, size));
        rest = rest.subarray(size);
        if (size < Infinity) await sleep(TICK);
      }
    });
  };
}

export async function proxyFor(t: TestContext, server: Target): Promise<Relay> {
  const relay = new Relay();
  const listener = createServer({ noDelay: true }, (client) => relay.accept(client, server));
  await once(listener.listen(0, "127.0.0.1"), "listening");
  relay.port = (listener.address() as AddressInfo).port;
  t.after(() => {
    listener.close();
    relay.cut();
  });
  return relay;
}
