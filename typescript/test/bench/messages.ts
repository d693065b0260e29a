// Consuming and subscribing, against the faster client with `JSON.parse` and the fastest validator.

import { once } from "node:events";
import { createConnection } from "node:net";
import { connect, type Db, type Schema } from "keyplan-runtime";
import type { StreamKey } from "keyplan-runtime/generated";
import { Server } from "keyplan-runtime/testing";
import * as k from "../generated/speed.js";
import { byClient, type ServerClient, serverClients } from "./clients.js";
import * as peers from "./peers.js";
import { events, orders, sessions } from "./samples.js";
import { compare, heading, type Side, sink, stopwatch, type Timing } from "./timing.js";

const ROUNDS = 5;
const EVENTS = 10_000;
const MESSAGES = 1000;

type Fields = Record<string, string>;

const fastest = <V>(schema: Schema<V>, checks: peers.Peers, value: V) =>
  peers.fastest(checks, JSON.parse(schema.toJson(value)));

/** Each round starts a consumer, and ends when that has acknowledged the whole stream. */
async function consume<V>(
  db: Db,
  clients: ServerClient[],
  size: string,
  stream: Pick<StreamKey<V, "readers">, "key" | "append" | "consume">,
  values: V[],
  read: (fields: Fields) => unknown,
) {
  const { call } = clients[0] as ServerClient;
  await call("UNLINK", stream.key);
  await Promise.all(
    Array.from({ length: EVENTS }, (_, n) => stream.append(db, values[n % values.length] as V)),
  );
  const round = (work: () => Promise<unknown>) => async () => {
    await call("XGROUP", "DESTROY", stream.key, "readers");
    await call("XGROUP", "CREATE", stream.key, "readers", "0");
    const stop = stopwatch();
    await work();
    return stop(EVENTS);
  };
  const ours = round(() => {
    const done = new AbortController();
    let left = EVENTS;
    return stream.consume(db, "readers", done, async (event) => {
      sink[0] = event;
      if (--left === 0) done.abort();
    });
  });
  const handle = async (event: unknown) => {
    sink[0] = event;
  };
  const byHand = ({ call, readGroup }: ServerClient) =>
    round(async () => {
      for (let left = EVENTS; left > 0; ) {
        const entries = await readGroup(stream.key);
        for (const { message } of entries) await handle(read(message));
        await call("XACK", stream.key, "readers", ...entries.map(({ id }) => id));
        left -= entries.length;
      }
    });
  await compare(`Consume, ${size}`, 1.5, ours, byClient(clients, byHand), ROUNDS);
}

/** The messages are published as prepared bytes, so that publishing costs this process nothing. */
async function subscribe<V>(
  db: Db,
  clients: ServerClient[],
  { port, host }: Server,
  size: string,
  entry: typeof k.sessionChanged | typeof k.orderChanged,
  [schema, checks, values]: [Schema<V>, peers.Peers, V[]],
) {
  const check = fastest(schema, checks, values[0] as V);
  const channel = entry({ id: 1n });
  const publisher = createConnection(port, host).resume();
  await once(publisher, "connect");
  let hear = (_: unknown) => {};
  const round = ({ key }: { key: string }) => {
    const commands = Array.from({ length: MESSAGES }, (_, n) => {
      const words = ["PUBLISH", key, schema.toJson(values[n % values.length] as V)];
      return `*3\r\n${words.map((word) => `$${word.length}\r\n${word}\r\n`).join("")}`;
    });
    const bytes = Buffer.from(commands.join(""));
    return () =>
      new Promise<Timing>((resolve) => {
        const stop = stopwatch();
        let left = MESSAGES;
        hear = (message) => {
          sink[0] = message;
          if (--left === 0) resolve(stop(MESSAGES));
        };
        publisher.write(bytes);
      });
  };
  const subscriber = await db.subscribe(channel);
  const reading = (async () => {
    for await (const event of subscriber) hear(event);
  })();
  const byHand: Record<string, Side> = {};
  const stops = [subscriber.close];
  for (const { name: key, subscribe } of clients) {
    stops.push(await subscribe(key, (message) => hear(check(JSON.parse(message)))));
    byHand[key] = round({ key });
  }
  await compare(`Subscribe, ${size}`, 1.5, round(channel), byHand, 5 * ROUNDS);
  for (const stop of stops) stop();
  publisher.destroy();
  await reading;
}

export async function messages(): Promise<void> {
  const server = await Server.start();
  const checkEvent = fastest(k.Event, peers.event, events[0] as k.Event);
  const checkOrder = fastest(k.Order, peers.order, orders[0] as k.Order);
  const placed = orders.map((order) => ({ orderId: order.id, order }));
  const [db, clients] = [connect(server.url), await serverClients(server.url)];
  heading("Each message", true);
  await consume(
    db,
    clients,
    "130 B",
    k.events(),
    events,
    ({ type, id, at, orderId, cents, userId, attempts }) =>
      checkEvent(
        type === "paid"
          ? { type, id, at, orderId: Number(orderId), cents: Number(cents) }
          : { type, id, at, userId, attempts: Number(attempts) },
      ),
  );
  await consume(db, clients, "1.6 KB", k.placements(), placed, ({ orderId, order = "" }) => ({
    orderId: Number(orderId),
    order: checkOrder(JSON.parse(order)),
  }));
  await subscribe(db, clients, server, "120 B", k.sessionChanged, [
    k.Session,
    peers.session,
    sessions,
  ]);
  await subscribe(db, clients, server, "1.6 KB", k.orderChanged, [k.Order, peers.order, orders]);
  for (const each of [db, ...clients]) await each.close();
  await server.stop();
}
