// The adapter for node-redis 5 and 6. It imports neither, so any version that has these members fits.

import { Buffer } from "node:buffer";
import { Db, type DbOptions } from "./db.js";
import {
  type Address,
  type Client,
  emitted,
  keyPrefixError,
  type Socket,
  type SocketEvents,
} from "./transport/client.js";
import type { Reply } from "./transport/reply.js";

/** What `createClient` or `createCluster` of node-redis gives. */
export interface NodeRedis {
  readonly isOpen: boolean;
  readonly duplicate: unknown;
}

type Listener = (payload: Buffer, channel: Buffer) => void;
type Subscribe = (name: string, listener: Listener, asBytes: true) => Promise<void>;

interface Emitter {
  readonly _self?: Emitter;
  on(event: string, listener: (...args: never[]) => void): void;
}

interface Redis
  extends Emitter,
    Record<"SUBSCRIBE" | "PSUBSCRIBE" | "SSUBSCRIBE", Subscribe>,
    Record<"UNSUBSCRIBE" | "PUNSUBSCRIBE" | "SUNSUBSCRIBE", Subscribe> {
  readonly isOpen: boolean;
  readonly isReady: boolean;
  readonly options?: { keyPrefix?: unknown; socket?: object };
  duplicate(options: object): Redis;
  connect(): Promise<unknown>;
  sendCommand(args: readonly (string | Buffer)[]): Promise<Reply>;
  unref(): void;
  destroy(): void;
}

interface Node extends Address {
  readonly client?: Redis;
}

interface Cluster extends Emitter {
  readonly isOpen: boolean;
  readonly masters: Node[];
  readonly _options: {
    keyPrefix?: unknown;
    nodeAddressMap?: Record<string, Address> | ((name: string) => Address | undefined);
  };
  nodeClient(node: Node): Promise<Redis>;
}

/** By the first byte of their type in RESP. */
const TYPES = Object.fromEntries(
  Object.entries({ $: Buffer, "+": Buffer, ":": String }).map(([mark, type]) => [
    mark.charCodeAt(0),
    type,
  ]),
);

/**
 * Gives the `Db` that operations run on. It opens connections of its own with the client's
 * settings, and closes them when the client is closed.
 */
export function connect(redis: NodeRedis, options: DbOptions = {}): Db {
  const client = Object(redis) as Redis | Cluster;
  if (!("masters" in client || "isPubSubActive" in client)) {
    throw new TypeError("expected what `createClient` or `createCluster` of node-redis gives");
  }
  if (("masters" in client ? client._options : client.options)?.keyPrefix) throw keyPrefixError();
  const adapt = () => ("masters" in client ? cluster(client) : single(client));
  return Db.of(client._self ?? client, adapt, options);
}

function single(redis: Redis): Client {
  let selected: { database?: number } | undefined;
  /** Only the server can tell that the user has called `select`. */
  const settings = async () => {
    if (redis.isReady && selected === undefined) {
      const info = await redis.sendCommand(["CLIENT", "INFO"]).catch(() => "");
      const database = / db=(\d+)/.exec(String(info))?.[1];
      selected = database === undefined ? {} : { database: Number(database) };
    }
    return selected ?? {};
  };
  return {
    open: (_, events) => open(redis, settings(), undefined, events),
    onReset: (listener) => redis.on("end", listener),
  };
}

function cluster(client: Cluster): Client {
  let model: Redis | undefined;
  let announce = () => {};
  client.on("connect", () => announce());
  const translate = ({ host, port }: Address) => {
    const map = client._options.nodeAddressMap;
    const name = `${host}:${port}`;
    return (typeof map === "function" ? map(name) : map?.[name]) ?? { host, port };
  };
  return {
    cluster: {
      async seeds() {
        if (client.isOpen && client.masters.length === 0) {
          await new Promise<void>((resolve) => (announce = resolve));
        }
        const [first] = client.masters;
        model ??= first && (first.client ?? (await client.nodeClient(first)));
        return client.masters.map(translate);
      },
      translate,
    },
    open: (address, events) =>
      open(model as Redis, Promise.resolve({ url: undefined, readonly: false }), address, events),
    onReset: (listener) => client.on("disconnect", listener),
  };
}

function open(
  model: Redis,
  settings: Promise<object>,
  address: Address | undefined,
  events: SocketEvents,
): Socket {
  // This also ends a socket that is still connecting, which `destroy` does not.
  const closing = new AbortController();
  const socket = { reconnectStrategy: false, socketTimeout: undefined, signal: closing.signal };
  let redis: Redis | undefined;
  const connect = async () => {
    const own = await settings;
    if (closing.signal.aborted) return;
    redis = model.duplicate({
      ...own,
      socket: { ...model.options?.socket, ...address, ...socket },
      RESP: 2,
      commandOptions: { typeMapping: TYPES, timeout: undefined },
      commandsQueueMaxLength: undefined,
      clientSideCache: undefined,
      emitInvalidate: false,
      maintNotifications: "disabled",
    });
    redis.on("error", (error: Error) => events.failed(emitted(error)));
    redis.on("sharded-channel-moved", () => events.failed(new Error("a channel has moved")));
    await redis.connect();
    redis.unref();
    events.ready();
  };
  connect().catch(events.failed);
  const listeners = new Map<string | undefined, Listener>();
  /** node-redis tells subscriptions apart by their listeners. */
  const listenerOf = (pattern: string | undefined): Listener => {
    const listener: Listener =
      listeners.get(pattern) ?? ((payload, channel) => events.message(channel, payload, pattern));
    listeners.set(pattern, listener);
    return listener;
  };
  return {
    send(name, args) {
      const client = redis as Redis;
      if (!name.endsWith("SUBSCRIBE")) return client.sendCommand([name, ...args]);
      const target = String(args[0]);
      const listener = listenerOf(name.startsWith("P") ? target : undefined);
      return client[name as "SUBSCRIBE"](target, listener, true).then(() => null);
    },
    isRefusal: (error): error is Error => error instanceof Error && redis?.isReady === true,
    close() {
      if (redis?.isOpen) redis.destroy();
      closing.abort();
    },
  };
}
