import { KeyplanError } from "../error.js";
import { clearTimeout, now, setTimeout } from "./clock.js";
import { MAX_DELAY } from "./wait.js";

/** What a connection logs in with. */
export interface Credentials {
  /** The default is Redis's user `default`. */
  readonly username?: string | undefined;
  /** A password or a token. */
  readonly password?: string | undefined;
  /** When a token ends, as a `Date` or in milliseconds since 1970. */
  readonly expiresAt?: Date | number | undefined;
}

/** An open connection, which logs in again when its credentials change. */
export interface Renewal {
  renew(credentials: Credentials): void;
  /** Reports that new credentials could not be had. */
  fail(error: KeyplanError): void;
  /** Calls `listener` when the connection has ended. */
  onClose(listener: () => void): void;
}

/** Returns the credentials for a new connection, and passes later ones to `renewal`. */
export type CredentialSource = (renewal: Renewal) => Credentials | Promise<Credentials>;

/** For so many milliseconds, connections share a call that has not ended. */
const LONGEST_CALL = 30_000;
/** How soon to ask again after a failure, or for a token that has ended already. */
const RETRY_INTERVAL = 1000;
const SHORTEST_INTERVAL = 50;

/** The cause stays out of the message, since it may show a secret. */
export function credentialsError(cause: unknown): KeyplanError {
  return new KeyplanError("Connection", "the credentials could not be had", { cause });
}

/** Calls `ask` for each connection, and again when two thirds of a token's life are over. */
export function askingSource(ask: () => Credentials | Promise<Credentials>): CredentialSource {
  const shared = sharing(async () => checked(await ask()));
  return async (renewal) => {
    let timer: NodeJS.Timeout | undefined;
    let isClosed = false;
    renewal.onClose(() => {
      isClosed = true;
      clearTimeout(timer);
    });
    const askAfter = (delay: number | undefined) => {
      if (delay !== undefined && !isClosed) timer = setTimeout(askAgain, delay).unref();
    };
    const askAgain = async () => {
      try {
        const credentials = await shared();
        renewal.renew(credentials);
        askAfter(renewalDelay(credentials));
      } catch (cause) {
        renewal.fail(credentialsError(cause));
        askAfter(RETRY_INTERVAL);
      }
    };
    const first = await shared();
    askAfter(renewalDelay(first));
    return first;
  };
}

function renewalDelay({ expiresAt }: Credentials): number | undefined {
  if (expiresAt === undefined) return undefined;
  const life = Number(expiresAt) - Date.now();
  if (!(life > 0)) return RETRY_INTERVAL;
  return Math.min(Math.max((life * 2) / 3, SHORTEST_INTERVAL), MAX_DELAY);
}

function checked(credentials: Credentials): Credentials {
  const isText = (part: unknown) => part === undefined || typeof part === "string";
  const isObject = typeof credentials === "object" && credentials !== null;
  if (isObject && isText(credentials.username) && isText(credentials.password)) return credentials;
  throw new TypeError("expected `credentials` to be `{ username, password }`");
}

/** A call that takes longer than one attempt to connect then still serves the next. */
function sharing<T>(call: () => Promise<T>): () => Promise<T> {
  let running: { readonly since: number; readonly result: Promise<T> } | undefined;
  return () => {
    if (running === undefined || now() - running.since > LONGEST_CALL) {
      const result = call().finally(() => {
        if (running?.result === result) running = undefined;
      });
      running = { since: now(), result };
    }
    return running.result;
  };
}
