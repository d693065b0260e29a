// The seam between keyplan and a Redis client.

import type { Buffer } from "node:buffer";
import type { Reply } from "./reply.js";

export interface Address {
  readonly host: string;
  readonly port: number;
}

export const nameOf = (address: Address | undefined) => `${address?.host}:${address?.port}`;

/** What keyplan needs from the user's client: new sockets that have its settings. */
export interface Client {
  /** Present if it is the client of a cluster. */
  readonly cluster?: {
    /** The nodes that the client knows now. */
    seeds(): Promise<Address[]>;
    /** Where to reach a node that announces this address. */
    translate(announced: Address): Address;
  };
  /** Connects to the server, or to the node of a cluster at `address`. */
  open(address: Address | undefined, events: SocketEvents): Socket;
  /** Calls `listener` whenever the sockets so far should go, as when the user closes the client. */
  onReset(listener: () => void): void;
}

export interface SocketEvents {
  ready(): void;
  /** The socket is of no more use. A `Refusal` is the server's answer to the login. */
  failed(cause: unknown): void;
  message(channel: Buffer, payload: Buffer, pattern?: string): void;
}

/**
 * One connection in RESP2, which never reconnects, never resends, and does not keep the process
 * alive. Strings come as bytes and integers as text, so that nothing is rounded or replaced.
 */
export interface Socket {
  /** Subscribing and unsubscribing take one name. */
  send(name: string, args: readonly (string | Buffer)[]): Promise<Reply>;
  /** Makes the commands of this turn go out in one write, if the client does not do so itself. */
  cork?(): void;
  /** Whether `send` failed with an error line of the server, which is then the message. */
  isRefusal(error: unknown): error is Error;
  close(): void;
}

/** An error line of the server. */
export class Refusal extends Error {}

/** What to report for an error that a client emits. It may have come from the login. */
export function emitted(error: Error): Error {
  return /^(WRONGPASS|NOAUTH|NOPERM|ERR) /.test(error.message) ? new Refusal(error.message) : error;
}

/** The error for a client that puts a prefix of its own before each key. */
export function keyPrefixError(): TypeError {
  return new TypeError(
    "keyplan cannot use a client that has a `keyPrefix`. Set `prefix` in the registry instead, and pass a client without one.",
  );
}
