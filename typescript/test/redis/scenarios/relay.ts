import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import type { TestContext } from "node:test";
import type { Target } from "../servers.js";

/** Starts a proxy, and returns its port with a function for each fault that a step can name. */
export async function relayFor(t: TestContext, server: Target) {
  const links = new Map<Socket, Socket>();
  let state: "up" | "stalled" | "down" | "losing" = "up";
  const listener = createServer({ noDelay: true }, (client) => {
    if (state === "down") return void client.destroy();
    const upstream = connect({ port: server.port, host: "127.0.0.1", noDelay: true });
    links.set(client, upstream);
    client.on("data", (data) => upstream.write(data));
    upstream.on("data", (data) => {
      if (state !== "losing") return void client.write(data);
      state = "up";
      client.destroy();
    });
    if (state === "stalled") upstream.pause();
    client.on("error", () => {}).on("close", () => upstream.destroy());
    upstream.on("error", () => {}).on("close", () => client.destroy());
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  const cut = () => links.forEach((_, client) => void client.destroy());
  const faults: Record<string, () => void> = {
    cut,
    "lose reply"() {
      state = "losing";
    },
    stall() {
      state = "stalled";
      for (const upstream of links.values()) upstream.pause();
    },
    delay() {
      for (const client of links.keys()) client.pause();
    },
    down() {
      state = "down";
      cut();
    },
    resume() {
      state = "up";
      for (const socket of [...links].flat()) socket.resume();
    },
  };
  t.after(() => [listener.close(), cut()]);
  return { port: (listener.address() as AddressInfo).port, faults };
}
