// The adapter for ioredis 5 and 6. It imports neither, so any version that has these members fits.

import type { Buffer } from "node:buffer";
import type { Socket as Stream } from "node:net";
import { Db, type DbOptions } from "./db.js";
import {
  type Address,
  type Client,
  emitted,
  keyPrefixError,
  nameOf,
  type Socket,
  type SocketEvents,
} from "./transport/client.js";
import type { Reply } from "./transport/reply.js";

/** A `Redis` or a `Cluster` of ioredis. */
export interface IoRedis {
  readonly isCluster: boolean;
  readonly status: string;
  duplicate(): unknown;
}

interface Common {
  readonly status: string;
  connect(): Promise<void>;
  on(event: string, listener: (...args: never[]) => void): void;
}

interface Redis extends Common {
  readonly isCluster: false;
  readonly options: Address & {
    keyPrefix?: string;
    db?: number;
    sentinels?: unknown;
    sentinelCommandTimeout?: number;
  };
  readonly condition?: { select: number } | null;
  readonly stream?: Stream;
  duplicate(options: object): Redis;
  callBuffer(name: string, args: readonly (string | Buffer)[]): Promise<Reply>;
  disconnect(): void;
}

interface Cluster extends Common {
  readonly isCluster: true;
  readonly options: {
    keyPrefix?: string;
    natMap?: Record<string, Address> | ((name: string) => Address | null);
  };
  nodes(): Redis[];
}

/**
 * Returns the `Db` that operations run on. It opens connections of its own with the client's
 * settings, and closes them when the client is closed.
 */
export function connect(redis: IoRedis, options: DbOptions = {}): Db {
  const client = redis as unknown as Redis | Cluster | undefined;
  if (typeof client?.isCluster !== "boolean") throw new TypeError("expected a client of ioredis");
  if (client.options.keyPrefix) throw keyPrefixError();
  return Db.of(client, () => (client.isCluster ? cluster(client) : single(client)), options);
}

function single(redis: Redis): Client {
  const { sentinels, sentinelCommandTimeout = 500 } = redis.options;
  const sentinel = { failoverDetector: true, sentinelRetryStrategy: null, sentinelCommandTimeout };
  const settings = sentinels ? sentinel : { enableReadyCheck: false };
  return {
    open: (_, events) =>
      open(redis, { ...settings, db: redis.condition?.select ?? redis.options.db }, events),
    onReset(listener) {
      redis.on("end", listener);
      redis.on("select", listener);
    },
  };
}

function cluster(client: Cluster): Client {
  let [model] = client.nodes();
  let announce = () => {};
  client.on("+node", (node: Redis) => {
    model ??= node;
    announce();
  });
  const { natMap } = client.options;
  return {
    cluster: {
      async seeds() {
        if (client.status === "wait") client.connect().catch(() => {});
        if (model === undefined) await new Promise<void>((resolve) => (announce = resolve));
        const nodes = [...client.nodes(), ...(model ? [model] : [])];
        return nodes.map(({ options: { host, port } }) => ({ host, port }));
      },
      translate(announced) {
        const name = nameOf(announced);
        return (typeof natMap === "function" ? natMap(name) : natMap?.[name]) ?? announced;
      },
    },
    open: (address, events) =>
      open(model as Redis, { ...address, readOnly: false, enableReadyCheck: false }, events),
    onReset: (listener) => client.on("end", listener),
  };
}

function open(model: Redis, settings: object, events: SocketEvents): Socket {
  const redis = model.duplicate({
    ...settings,
    protocol: 2,
    replyMapping: "legacy",
    stringNumbers: true,
    lazyConnect: true,
    retryStrategy: null,
    reconnectOnError: null,
    enableAutoPipelining: false,
    enableOfflineQueue: true,
    maintNotifications: "disabled",
    commandTimeout: undefined,
    socketTimeout: undefined,
    blockingTimeout: undefined,
  });
  redis.on("error", (error: Error) => events.failed(emitted(error)));
  redis.on("end", () => events.failed(new Error("closed by the server")));
  redis.on("moved", () => events.failed(new Error("a channel has moved")));
  redis.on("messageBuffer", events.message);
  redis.on("smessageBuffer", events.message);
  redis.on("pmessageBuffer", (pattern: string, channel: Buffer, payload: Buffer) =>
    events.message(channel, payload, pattern),
  );
  redis.connect().then(() => {
    redis.stream?.unref();
    events.ready();
  }, events.failed);
  return {
    cork() {
      const { stream } = redis;
      if (stream?.writableCorked !== 0) return;
      stream.cork();
      process.nextTick(() => stream.uncork());
    },
    send(name, args) {
      // ioredis knows these only in lower case, and in lower case it reshapes the others' replies.
      return redis.callBuffer(name.endsWith("SUBSCRIBE") ? name.toLowerCase() : name, args);
    },
    isRefusal: (error): error is Error => error instanceof Error && error.name === "ReplyError",
    close() {
      redis.stream?.destroy();
      redis.disconnect();
    },
  };
}
