// Copies the settings of node-redis 5 and 6. It imports neither, so any version with these members fits.

import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { ConnectionOptions } from "node:tls";
import { parseUrl } from "./connect.js";
import { Db, type DbOptions } from "./db.js";
import { keyPrefixError } from "./error.js";
import {
  askingSource,
  type CredentialSource,
  type Credentials,
  credentialsError,
} from "./transport/credentials.js";
import {
  type Access,
  type AddressMap,
  type Deployment,
  type HostAndPort,
  translate,
} from "./transport/endpoint.js";

/** What `createClient` or `createCluster` of node-redis returns. */
export interface NodeRedis {
  readonly isOpen: boolean;
  readonly duplicate: unknown;
}

type CredentialsProvider =
  | { readonly type: "async-credentials-provider"; credentials(): Promise<Credentials> }
  | {
      readonly type: "streaming-credentials-provider";
      subscribe(listener: {
        onNext(credentials: Credentials): void;
        onError(error: Error): void;
      }): Promise<[Credentials, { dispose(): void }]>;
    };

interface ClientOptions extends Credentials {
  readonly url?: string;
  readonly socket?: Partial<HostAndPort> & { readonly tls?: boolean };
  readonly credentialsProvider?: CredentialsProvider;
  readonly name?: string;
  readonly database?: number;
  readonly keyPrefix?: unknown;
}

interface Emitter {
  readonly _self?: Emitter;
  on(event: string, listener: () => void): void;
}

interface Redis extends Emitter {
  readonly isOpen: boolean;
  readonly isReady: boolean;
  readonly options?: ClientOptions;
  sendCommand(args: readonly string[]): Promise<unknown>;
}

interface Cluster extends Emitter {
  readonly masters: readonly HostAndPort[];
  readonly _options: {
    readonly rootNodes: readonly ClientOptions[];
    readonly defaults?: ClientOptions;
    readonly keyPrefix?: unknown;
    readonly nodeAddressMap?: AddressMap;
  };
}

/** Where node-redis, from 5.12 on, reports each command as it is queued. */
const COMMANDS_CHANNEL = "tracing:node-redis:command:start";

/**
 * Returns the `Db` that operations run on. It opens connections of its own with the client's
 * settings, and closes them when the client is closed.
 */
export function connect(redis: NodeRedis, options: DbOptions = {}): Db {
  const client = Object(redis) as Redis | Cluster;
  if (!("masters" in client || "isPubSubActive" in client)) {
    throw new TypeError("expected what `createClient` or `createCluster` of node-redis returns");
  }
  const isCluster = "masters" in client;
  if ((isCluster ? client._options : client.options)?.keyPrefix) throw keyPrefixError();
  return Db.ofClient(client._self ?? client, options, (reset) => {
    client.on(isCluster ? "disconnect" : "end", reset);
    return isCluster ? cluster(client) : single(client);
  });
}

function single(redis: Redis): Deployment {
  const options = redis.options ?? {};
  let selected: Promise<number | undefined> | undefined;
  const database = async () => {
    if (redis.isOpen) selected ??= selectedDatabase(redis);
    try {
      return (await selected) ?? options.database ?? 0;
    } catch (error) {
      selected = undefined;
      throw error;
    }
  };
  return { access: { ...accessOf(() => options), database }, seeds: () => [addressOf(options)] };
}

/**
 * The client keeps to itself that the user has called `select`, except in its report of a command.
 * That comes at once, even while the client is blocked. An older client has to wait for the server.
 */
async function selectedDatabase(redis: Redis): Promise<number | undefined> {
  let reported: number | undefined;
  const listener = (report: unknown) => {
    reported ??= Object(report).database;
  };
  subscribe(COMMANDS_CHANNEL, listener);
  const info = redis.sendCommand(["CLIENT", "INFO"]);
  unsubscribe(COMMANDS_CHANNEL, listener);
  info.catch(() => {});
  if (reported !== undefined) return reported;
  try {
    const database = / db=(\d+)/.exec(String(await info))?.[1];
    return database === undefined ? undefined : Number(database);
  } catch (error) {
    // A client that is still ready was refused, and asking again would not help.
    if (redis.isReady) return undefined;
    throw error;
  }
}

function cluster(client: Cluster): Deployment {
  const { rootNodes, nodeAddressMap } = client._options;
  const current = (): ClientOptions => {
    const { defaults } = client._options;
    const [root] = rootNodes;
    const url = root?.url === undefined ? undefined : parseUrl(root.url);
    const socket = { tls: url?.isTls ?? false, ...root?.socket, ...defaults?.socket };
    // As in the client, a root node's own login counts only if all nodes have none.
    const hasLogin = defaults?.password || defaults?.credentialsProvider;
    return { ...(!hasLogin && { ...url?.credentials, ...root }), ...defaults, socket };
  };
  const mapped = (node: HostAndPort) => translate(nodeAddressMap, node);
  return {
    isCluster: true,
    access: accessOf(current),
    seeds: () => [...rootNodes.map(addressOf), ...client.masters.map(mapped)],
    addressMap: nodeAddressMap,
  };
}

function addressOf({ url, socket }: ClientOptions): HostAndPort {
  if (url !== undefined && !url.startsWith("unix:")) return parseUrl(url.split("?", 1)[0]);
  return { host: socket?.host ?? "localhost", port: socket?.port ?? 6379 };
}

function accessOf(current: () => ClientOptions): Access {
  const options = current();
  // These are about the client's own socket, or about one node.
  const { host, port, tls, signal, timeout, ...socket } = Object(options.socket);
  return {
    socket,
    tls: tls ? (socket as ConnectionOptions) : undefined,
    credentials: credentialsOf(current),
    clientName: options.name,
  };
}

/** The options are read for each connection, so that a change of them counts. */
function credentialsOf(current: () => ClientOptions): CredentialSource {
  const provider = current().credentialsProvider;
  if (provider?.type !== "streaming-credentials-provider") {
    return askingSource(() => {
      const options = current();
      const provider = options.credentialsProvider;
      return provider && "credentials" in provider ? provider.credentials() : options;
    });
  }
  return async (renewal) => {
    const [credentials, subscription] = await provider.subscribe({
      onNext: renewal.renew,
      onError: (cause) => renewal.fail(credentialsError(cause)),
    });
    renewal.onClose(() => subscription.dispose());
    return credentials;
  };
}
