// The adapter for node-redis 5 and 6. It imports neither, so any version that has these members fits.

import { Buffer } from "node:buffer";
import { Db, type DbOptions } from "./db.js";
import {
  type Address,
  type Client,
  emitted,
  keyPrefixError,
  nameOf,
  Refusal,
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
  readonly options?: { keyPrefix?: unknown; socket?: object; database?: number };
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
 * Returns the `Db` that operations run on. It opens connections of its own with the client's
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
  let selected: Promise<string | undefined> | undefined;
  /** Only the server can tell that the user has called `select`. It is asked until it answers. */
  const ask = () =>
    redis.sendCommand(["CLIENT", "INFO"]).then(
      (info) => / db=(\d+)/.exec(String(info))?.[1],
      (error) => {
        if (emitted(error) instanceof Refusal) return undefined;
        selected = undefined;
        throw error;
      },
    );
  const select = async (own: Redis) => {
    if (redis.isOpen) selected ??= ask();
    const database = await selected;
    if (database === undefined || Number(database) === (redis.options?.database ?? 0)) return;
    await own.sendCommand(["SELECT", database]);
  };
  return {
    open: (_, events) => open(redis, undefined, events, select),
    onReset: (listener) => redis.on("end", listener),
  };
}

function cluster(client: Cluster): Client {
  let model: Redis | undefined;
  let announce = () => {};
  client.on("connect", () => announce());
  const translate = ({ host, port }: Address) => {
    const map = client._options.nodeAddressMap;
    const name = nameOf({ host, port });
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
    open: (address, events) => open(model as Redis, address, events),
    onReset: (listener) => client.on("disconnect", listener),
  };
}

function open(
  model: Redis,
  address: Address | undefined,
  events: SocketEvents,
  prepare?: (own: Redis) => Promise<void>,
): Socket {
  // This also ends a socket that is still connecting, which `destroy` does not.
  const closing = new AbortController();
  const socket = { reconnectStrategy: false, socketTimeout: undefined, signal: closing.signal };
  const redis = model.duplicate({
    ...(address && { url: undefined, readonly: false }),
    socket: { ...model.options?.socket, ...address, ...socket },
    RESP: 2,
    commandOptions: { typeMapping: TYPES, timeout: undefined },
    commandsQueueMaxLength: undefined,
    clientSideCache: undefined,
    emitInvalidate: false,
    maintNotifications: "disabled",
  });
  const fail = (error: Error) => events.failed(emitted(error));
  redis.on("error", fail);
  redis.on("sharded-channel-moved", () => events.failed(new Error("a channel has moved")));
  const connect = async () => {
    await redis.connect();
    redis.unref();
    await prepare?.(redis);
    events.ready();
  };
  connect().catch(fail);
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
      if (!name.endsWith("SUBSCRIBE")) return redis.sendCommand([name, ...args]);
      const target = String(args[0]);
      const listener = listenerOf(name.startsWith("P") ? target : undefined);
      return redis[name as "SUBSCRIBE"](target, listener, true).then(() => null);
    },
    isRefusal: (error): error is Error => error instanceof Error && redis.isReady,
    close() {
      if (redis.isOpen) redis.destroy();
      closing.abort();
    },
  };
}
