// Copies the settings of ioredis 5 and 6. It imports neither, so any version with these members fits.

import { lookup } from "node:dns";
import type { LookupFunction } from "node:net";
import type { ConnectionOptions } from "node:tls";
import { parseUrl } from "./connect.js";
import { Db, type DbOptions } from "./db.js";
import { keyPrefixError, unsupportedSetting } from "./error.js";
import type { Credentials } from "./transport/credentials.js";
import type { Access, AddressMap, Deployment, HostAndPort } from "./transport/endpoint.js";

/** A `Redis` or a `Cluster` of ioredis. */
export interface IoRedis {
  readonly isCluster: boolean;
  readonly status: string;
  duplicate(): unknown;
}

interface NodeOptions extends Partial<HostAndPort>, Credentials {
  readonly path?: string;
  readonly family?: number;
  readonly tls?: boolean | string | (ConnectionOptions & { profile?: string });
  readonly connectionName?: string;
  readonly keyPrefix?: string;
  readonly Connector?: unknown;
}

interface Redis {
  readonly isCluster: false;
  readonly options: NodeOptions & {
    readonly db?: number;
    readonly sentinels?: readonly Partial<HostAndPort>[];
    readonly name?: string;
    readonly role?: string;
    readonly natMap?: AddressMap;
    readonly enableTLSForSentinelMode?: boolean;
    readonly sentinelTLS?: ConnectionOptions;
    readonly sentinelUsername?: string;
    readonly sentinelPassword?: string;
  };
  readonly condition?: { select: number } | null;
  /** While the client reconnects, this has the database that it will go back to. */
  readonly prevCondition?: { select: number } | null;
  on(event: "end" | "select", listener: (database: number) => void): void;
}

type DnsLookup = (host: string, done: (error: Error | null, address: string) => void) => void;

interface Cluster {
  readonly isCluster: true;
  readonly options: {
    readonly keyPrefix?: string;
    readonly natMap?: AddressMap;
    readonly useSRVRecords?: boolean;
    readonly dnsLookup?: DnsLookup;
    readonly redisOptions?: NodeOptions;
  };
  readonly startupNodes: readonly (NodeOptions | string | number)[];
  nodes(): { readonly options: HostAndPort }[];
  on(event: "end", listener: () => void): void;
}

/**
 * Returns the `Db` that operations run on. It opens connections of its own with the client's
 * settings, and closes them when the client is closed.
 */
export function connect(redis: IoRedis, options: DbOptions = {}): Db {
  const client = redis as unknown as Redis | Cluster | undefined;
  if (typeof client?.isCluster !== "boolean") throw new TypeError("expected a client of ioredis");
  if (client.options.keyPrefix) throw keyPrefixError();
  return Db.ofClient(client, options, (reset) => {
    const deployment = client.isCluster ? cluster(client) : single(client, reset);
    client.on("end", reset);
    return deployment;
  });
}

function single(redis: Redis, reset: () => void): Deployment {
  const { options } = redis;
  const { sentinels, role = "master", name = "" } = options;
  if (sentinels && role !== "master") throw unsupportedSetting("role");
  let database = (redis.prevCondition ?? redis.condition)?.select ?? options.db ?? 0;
  const access = { ...accessOf(options, () => options), database: () => Number(database) };
  redis.on("select", (selected) => {
    if (selected !== database) reset();
    database = selected;
  });
  if (!sentinels) return { access, seeds: () => [withDefaults(options, 6379)] };
  const credentials = () => ({
    username: options.sentinelUsername,
    password: options.sentinelPassword,
  });
  return {
    access: { ...access, tls: options.enableTLSForSentinelMode ? access.tls : undefined },
    seeds: () => sentinels.map((sentinel) => withDefaults(sentinel, 26_379)),
    sentinel: { name, access: { socket: access.socket, tls: options.sentinelTLS, credentials } },
    addressMap: options.natMap,
  };
}

function cluster(client: Cluster): Deployment {
  const { natMap, useSRVRecords, dnsLookup } = client.options;
  if (useSRVRecords) throw unsupportedSetting("useSRVRecords");
  const startupNodes = client.startupNodes.map(nodeOptionsOf);
  const current = () => ({ ...client.options.redisOptions, ...startupNodes[0] });
  const access = accessOf(current(), current);
  const hasOwnLookup = dnsLookup !== undefined && dnsLookup !== (lookup as unknown);
  return {
    isCluster: true,
    access: hasOwnLookup
      ? { ...access, socket: { ...access.socket, lookup: via(dnsLookup) } }
      : access,
    seeds: () =>
      [...startupNodes, ...client.nodes().map(({ options }) => options)].map((node) =>
        withDefaults(node, 6379),
      ),
    addressMap: natMap,
  };
}

/** The credentials are read for each connection, so that a change of the client's options counts. */
function accessOf(options: NodeOptions, credentials: () => Credentials): Access {
  const { path, family, tls, connectionName, Connector } = options;
  if (Connector) throw unsupportedSetting("Connector");
  if (typeof tls === "string" || Object(tls).profile) throw unsupportedSetting("tls.profile");
  return {
    socket: path ? { path } : { family: Number(family ?? 0) },
    tls: tls === true ? {} : tls || undefined,
    credentials,
    clientName: connectionName,
  };
}

function nodeOptionsOf(node: NodeOptions | string | number): NodeOptions {
  if (typeof node === "object") return node;
  if (/^\d+$/.test(String(node))) return { port: Number(node) };
  const { host, port, isTls, credentials } = parseUrl(
    String(node).includes("://") ? node : `redis://${node}`,
  );
  return { host, port, ...(isTls && { tls: true }), ...(credentials.password && credentials) };
}

function withDefaults({ host, port }: Partial<HostAndPort>, defaultPort: number): HostAndPort {
  return { host: host || "127.0.0.1", port: Number(port || defaultPort) };
}

/** ioredis lets `dnsLookup` answer with another name. */
function via(dnsLookup: DnsLookup): LookupFunction {
  return (host, options, done) =>
    dnsLookup(host, (error, name) => (error ? done(error, "") : lookup(name, options, done)));
}
