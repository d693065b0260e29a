// Where the servers are, and how to open a socket to one.

import { Buffer } from "node:buffer";
import { connect as connectTcp, isIP, type Socket, type TcpNetConnectOpts } from "node:net";
import { type ConnectionOptions, connect as connectTls } from "node:tls";
import type { CredentialSource } from "./credentials.js";

/** After so many idle milliseconds, the system checks that the server is still there. */
const KEEP_ALIVE = 15_000;

export interface HostAndPort {
  readonly host: string;
  readonly port: number;
}

export interface Address extends HostAndPort {
  /** The host and the port, as one text. */
  readonly name: string;
}

export function addressOf({ host, port }: HostAndPort): Address {
  return { host, port, name: `${host}:${port}` };
}

/** How to connect and log in, which is the same for all nodes. */
export interface Access {
  /** Options of `net.connect`, such as the `path` of a Unix socket. */
  readonly socket?: (Partial<TcpNetConnectOpts> & { path?: string }) | undefined;
  readonly tls?: ConnectionOptions | undefined;
  readonly credentials?: CredentialSource | undefined;
  readonly database?: (() => number | Promise<number>) | undefined;
  /** What the names in `CLIENT LIST` begin with. */
  readonly clientName?: string | undefined;
}

/** One server, a cluster, or a primary that Sentinel names. */
export interface Deployment {
  readonly access: Access;
  /** The server, some nodes of the cluster, or some Sentinels. */
  seeds(): readonly HostAndPort[];
  readonly isCluster?: boolean;
  readonly sentinel?: { readonly name: string; readonly access: Access } | undefined;
  /** Where to reach a node that announces an address, if not there. */
  readonly addressMap?: AddressMap | null | undefined;
}

/** By `host:port`, as both ioredis and node-redis have it. */
export type AddressMap =
  Readonly<Record<string, HostAndPort>> | ((name: string) => HostAndPort | null | undefined);

export function translate(addressMap: Deployment["addressMap"], announced: HostAndPort): Address {
  const { name } = addressOf(announced);
  const mapped = typeof addressMap === "function" ? addressMap(name) : addressMap?.[name];
  return addressOf(mapped ?? announced);
}

/** All sockets read into this, and what has come is copied out at once. */
let readBuffer: Buffer | undefined;

/** Reading past the stream saves a sixth of a `get`. Only Node itself can be relied on for that. */
function directReading(onData: (chunk: Buffer) => void): Partial<TcpNetConnectOpts> {
  if ("bun" in process.versions || "deno" in process.versions) return {};
  readBuffer ??= Buffer.allocUnsafeSlow(1 << 16);
  const buffer = readBuffer;
  const callback = (length: number) => {
    const chunk = Buffer.allocUnsafe(length);
    buffer.copy(chunk, 0, 0, length);
    onData(chunk);
    return true;
  };
  return { onread: { buffer, callback } };
}

/** The socket never keeps the process alive. */
export function openSocket(
  { host, port }: Address,
  access: Access,
  onOpen: () => void,
  onData: (chunk: Buffer) => void,
): Socket {
  const options = { host, port, ...access.socket, ...directReading(onData) };
  // Node sends the server's name only when asked to, and hosted services route by it.
  const serverName = isIP(host) ? {} : { servername: host };
  const socket = access.tls
    ? connectTls({ ...options, ...serverName, ...access.tls } as ConnectionOptions, onOpen)
    : connectTcp(options, onOpen);
  socket.on("data", onData);
  socket.setNoDelay(true);
  socket.setKeepAlive(true, KEEP_ALIVE);
  socket.unref();
  return socket;
}
