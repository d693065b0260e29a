// Turns URLs and settings into a `Db`.

import type { ConnectionOptions } from "node:tls";
import { Db, type DbOptions } from "./db.js";
import { askingSource, type Credentials } from "./transport/credentials.js";
import type { Access, Deployment, HostAndPort } from "./transport/endpoint.js";

/** How to log in and encrypt. These take precedence over what a URL says. */
export interface AccessOptions {
  /** Turns TLS on, as a `rediss:` URL does. The options go to Node's `tls.connect` unchanged. */
  readonly tls?: boolean | ConnectionOptions | undefined;
  /** A function is called for each connection, and again before its result's `expiresAt`. */
  readonly credentials?: Credentials | (() => Credentials | Promise<Credentials>) | undefined;
}

/** The Sentinels that watch a primary. Their `tls` defaults to the primary's. */
export interface SentinelSettings extends AccessOptions {
  /** The name that Sentinel has for the primary. */
  readonly name: string;
  readonly urls: readonly string[];
}

/** All settings but the address. */
export interface ConnectOptions extends AccessOptions, DbOptions {
  /** The number of the database. The default is the URL's, or else 0. */
  readonly database?: number | undefined;
}

/** Where Redis is: at one `url`, in a `cluster` with these nodes, or behind `sentinel`. */
export type Settings = ConnectOptions &
  (
    | { readonly url: string }
    | { readonly cluster: string | readonly string[] }
    | { readonly sentinel: SentinelSettings }
  );

const ADDRESSES = ["url", "cluster", "sentinel"];
const OPTIONS = ["tls", "credentials", "database", "timeout", "logger", "tracer", "onOperation"];
const REDIS_PORT = 6379;
const SENTINEL_PORT = 26_379;

/** What a URL says. */
export interface ParsedUrl extends HostAndPort {
  readonly socket: Access["socket"];
  readonly isTls: boolean;
  readonly credentials: Credentials;
  readonly database: number;
}

/**
 * Returns the `Db` that operations run on. It connects when it is first used, so this succeeds while
 * Redis is down. Create one for the whole process.
 */
export function connect(url: string, options?: ConnectOptions): Db;
export function connect(settings: Settings): Db;
export function connect(target: string | Settings, options: ConnectOptions = {}): Db {
  const settings = typeof target === "object" && target ? target : { url: target };
  if ("duplicate" in settings) {
    throw new TypeError(
      "to pass a client, import `connect` from `keyplan-runtime/ioredis` or `keyplan-runtime/node-redis`",
    );
  }
  const all = { ...settings, ...options };
  checkNames(all, [...ADDRESSES, ...OPTIONS]);
  return Db.open(deploymentOf(all), all);
}

function deploymentOf(
  settings: ConnectOptions & {
    url?: string;
    cluster?: string | readonly string[];
    sentinel?: SentinelSettings;
  },
): Deployment {
  const { url, cluster, sentinel } = settings;
  if ([url, cluster, sentinel].filter((address) => address !== undefined).length !== 1) {
    throw new TypeError("expected a URL, or settings with one of `url`, `cluster` and `sentinel`");
  }
  const urls = [sentinel ? sentinel.urls : (cluster ?? url)].flat();
  const nodes = urls.map((each) => parseUrl(each, sentinel ? SENTINEL_PORT : REDIS_PORT));
  const [first] = nodes;
  if (first === undefined) throw new TypeError("expected the URL of at least one node");
  if (nodes.some(({ isTls }) => isTls !== first.isTls)) {
    throw new TypeError("expected all URLs to begin with `redis:`, or all with `rediss:`");
  }
  const database = settings.database ?? first.database;
  if (!Number.isSafeInteger(database) || database < 0) {
    throw new TypeError("expected a `database` that is a whole number from 0");
  }
  const inUrl =
    nodes.find(({ credentials }) => credentials.password)?.credentials ?? first.credentials;
  const seeds = () => nodes;
  if (sentinel === undefined) {
    const access = { ...accessOf(settings, first, inUrl), database: () => database };
    return { access, seeds, isCluster: cluster !== undefined };
  }
  checkNames(sentinel, ["name", "urls", "tls", "credentials"]);
  if (typeof sentinel.name !== "string") throw new TypeError("expected a `name` in `sentinel`");
  const own = { tls: sentinel.tls ?? settings.tls, credentials: sentinel.credentials };
  return {
    access: { ...accessOf(settings, first, {}), database: () => database },
    seeds,
    sentinel: { name: sentinel.name, access: accessOf(own, first, inUrl) },
  };
}

function accessOf(options: AccessOptions, url: ParsedUrl, inUrl: Credentials): Access {
  const { tls = url.isTls, credentials = inUrl } = options;
  if (url.isTls && !tls) throw new TypeError("a `rediss:` URL cannot have `tls: false`");
  return {
    socket: url.socket,
    tls: tls === true ? {} : tls || undefined,
    credentials: askingSource(typeof credentials === "function" ? credentials : () => credentials),
  };
}

/** A misspelled setting must not go unnoticed, since it may be the one that turns TLS on. */
function checkNames(settings: object, known: readonly string[]): void {
  const unknown = Object.keys(settings).find((name) => !known.includes(name));
  if (unknown === undefined) return;
  const names = known.map((name) => `\`${name}\``).join(", ");
  throw new TypeError(`\`${unknown}\` is not a setting; expected one of ${names}`);
}

/** No error repeats the URL, since it may hold a password. */
export function parseUrl(text: unknown, defaultPort = REDIS_PORT): ParsedUrl {
  const url = typeof text === "string" && URL.canParse(text) ? new URL(text) : undefined;
  const isUnix = url?.protocol === "unix:";
  const hasHost = url && /^rediss?:$/.test(url.protocol) && url.hostname !== "";
  if (!url || !(isUnix || hasHost) || url.hash !== "" || url.search.includes("@")) throw badUrl();
  const database = url.searchParams.get("db") ?? (isUnix ? "" : url.pathname.slice(1));
  if (!/^\d*$/.test(database)) throw badUrl();
  checkNames(Object.fromEntries(url.searchParams), ["db", "family"]);
  const family = url.searchParams.get("family");
  return {
    host: url.hostname.replace(/^\[(.*)\]$/, "$1"),
    port: url.port === "" ? defaultPort : Number(url.port),
    socket: isUnix ? { path: decoded(url.pathname) } : { family: Number(family) },
    isTls: url.protocol === "rediss:",
    credentials: { username: decoded(url.username), password: decoded(url.password) },
    database: Number(database),
  };
}

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    throw badUrl();
  }
}

function badUrl(): TypeError {
  return new TypeError(
    "expected a URL such as `redis://user:password@host:6379/0`, `rediss://host` or `unix:///path`; in a password, write `/`, `?`, `#` and `%` as `encodeURIComponent` does",
  );
}
