import { shareAcrossCopies } from "./copies.js";
import { Invalid } from "./invalid.js";

/** What kind of failure a `KeyplanError` is. */
export type ErrorKind =
  /** What Redis holds does not fit its declaration. */
  | "InvalidValue"
  /** The key holds another Redis structure. */
  | "WrongStructure"
  /** The result would not fit its type. Nothing changed. */
  | "OutOfRange"
  /** A meter's operation id was already used with other arguments. Nothing changed. */
  | "IdReused"
  /** Others changed the key during each attempt of an `update`, or a lock is lost. */
  | "Conflict"
  /** The keys of a transaction or a script are in different cluster slots. Nothing was sent. */
  | "CrossSlot"
  /** Redis has been silent for too long. */
  | "Timeout"
  /** The connection failed, or the cluster is down. */
  | "Connection"
  /** The server refused the command, or gave a reply that makes no sense. */
  | "Server";

interface Details {
  readonly entry?: string | undefined;
  readonly code?: string;
  readonly cause?: unknown;
  readonly isOutcomeUnknown?: boolean;
  readonly removedValue?: Uint8Array | undefined;
  readonly operationId?: string;
}

/** Why an operation failed. It shows no key and no value, so it is safe to log. */
export class KeyplanError extends Error {
  override readonly name = "KeyplanError";
  readonly kind: ErrorKind;
  /** The entry or script that the operation was on. */
  readonly entry: string | undefined;
  /** The server's error code, such as `OOM` or `READONLY`. */
  readonly code: string | undefined;
  /** Whether the command was sent and got no answer, so that it may or may not have run. */
  readonly isOutcomeUnknown: boolean;
  readonly #text: string;
  readonly #details: Details;

  static {
    shareAcrossCopies(KeyplanError, "KeyplanError");
  }

  constructor(kind: ErrorKind, text: string, details: Details = {}) {
    const { entry, cause, isOutcomeUnknown = false } = details;
    const outcome = isOutcomeUnknown ? "; the command may or may not have run" : "";
    super(`${entry === undefined ? "" : `${entry}: `}${text}${outcome}`, cause ? { cause } : {});
    this.kind = kind;
    this.entry = entry;
    this.code = details.code;
    this.isOutcomeUnknown = isOutcomeUnknown;
    this.#text = text;
    this.#details = details;
  }

  /** The invalid value that a `take` or a pop has removed from Redis, so that it is not lost. */
  get removedValue(): Uint8Array | undefined {
    return this.#details.removedValue;
  }

  /** The id of a meter's operation. Pass it as `id` to retry, and the operation counts once. */
  get operationId(): string | undefined {
    return this.#details.operationId;
  }

  /** @internal */
  with(details: Details): KeyplanError {
    return new KeyplanError(this.kind, this.#text, { ...this.#details, ...details });
  }
}

const ACL_ADVICE =
  "check the service's `reads`, `writes`, `lists` and `runs`, and apply `keyplan acl` again";

/** The codes of a server that cannot serve the key for now. */
const UNAVAILABLE = ["CLUSTERDOWN", "TRYAGAIN", "LOADING"];

/** From the server's error line, such as `WRONGTYPE Operation against a key…`. */
export function serverError(sent: string): KeyplanError {
  // Inside a script, Redis reports a denial with the general code.
  const line = sent.replace(/^ERR(?= The user executing| ACL failure)/, "NOPERM");
  const code = line.split(" ", 1)[0] ?? "";
  if (code === "WRONGTYPE") {
    return new KeyplanError("WrongStructure", "the key holds another Redis structure", { code });
  }
  if (line.startsWith("ERR max number of clients")) {
    return new KeyplanError("Connection", `Redis has reached \`maxclients\`: ${line}`, { code });
  }
  const kind = UNAVAILABLE.includes(code) ? "Connection" : "Server";
  const advice = code === "NOPERM" ? `; ${ACL_ADVICE}` : "";
  return new KeyplanError(kind, `Redis refused: ${withoutData(line, code)}${advice}`, { code });
}

/**
 * Redis puts quotes around the keys and arguments that it repeats in an error. Those can hold
 * quotes themselves, so all from the first to the last one goes, unless it only names a command.
 */
function withoutData(whole: string, code: string): string {
  const line = whole.split(", with args beginning with", 1)[0] ?? "";
  const isHarmless = /^[^'"`]*(command '[^'"`]+'|'[^'"`]+' command)[^'"`]*$/.test(line);
  if (isHarmless || code === "OOM" || code === "MISCONF") return line;
  return line.replace(/(?<=[ (])['"`](.*['"`]|.*)/s, "'…'");
}

export function unexpected(cause?: unknown): KeyplanError {
  return new KeyplanError("Server", "the server's reply has an unexpected form", { cause });
}

/** The error for a client that puts a prefix of its own before each key. */
export function keyPrefixError(): TypeError {
  return new TypeError(
    "keyplan cannot use a client that has a `keyPrefix`. Set `prefix` in the registry instead, and pass a client without one.",
  );
}

/** The error for a setting of a client that keyplan's own connections cannot follow. */
export function unsupportedSetting(name: string): TypeError {
  return new TypeError(
    `keyplan cannot honour the client's \`${name}\`. Pass a client without it, or use \`connect\` of \`keyplan-runtime\`.`,
  );
}

/** Names the entry of a failure that came after sending. There an `Invalid` is about stored data. */
export function failure(error: unknown, entry: string, removedValue?: Uint8Array): KeyplanError {
  if (error instanceof KeyplanError) return error.with({ entry });
  if (!(error instanceof Invalid)) throw error;
  const cause = new Invalid(error.expected, error.steps);
  const text = `Redis holds an invalid value: ${cause.message}`;
  return new KeyplanError("InvalidValue", text, { entry, cause, removedValue });
}

/** Whether Redis could not be reached. */
export function isOutage({ kind }: KeyplanError): boolean {
  return kind === "Timeout" || kind === "Connection";
}

/** Whether the key holds something else than the registry says. */
export function isMismatch({ kind }: KeyplanError): boolean {
  return kind === "InvalidValue" || kind === "WrongStructure";
}

/** Whether Redis denies access, so that trying again cannot help until a person acts. */
export function isDenial({ code }: KeyplanError): boolean {
  return code === "NOPERM" || isLoginFailure({ code });
}

/** Whether Redis has refused the credentials. */
export function isLoginFailure({ code }: Pick<KeyplanError, "code">): boolean {
  return code === "NOAUTH" || code === "WRONGPASS";
}
