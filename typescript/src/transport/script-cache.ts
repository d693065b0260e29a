// Decides when a script is called by its digest.
//
// The server can forget its scripts at any time. It then refuses a call by digest, and runs the
// commands behind it before that call can be repeated. So no command is sent behind a call by
// digest that shares a key with it, unless the same write has just loaded the script.

import { now } from "./clock.js";
import { keysOf, type Script } from "./command.js";
import type { Request } from "./request.js";

/** After a write has had to wait, calls have their source for so many milliseconds. */
const CONTENTION = 1000;

const NONE: ReadonlySet<Request> = new Set();

/** What one connection knows about the server's scripts. */
export class ScriptCache {
  readonly #loaded = new Set<string>();
  /** The calls by digest that have no reply yet. */
  readonly #unconfirmed = new Set<Request>();
  readonly #unconfirmedKeys = new Set<string>();
  #contendedUntil = 0;

  /** Whether these must wait for a reply before they are written. */
  mustWait(requests: readonly Request[]): boolean {
    if (this.#unconfirmed.size === 0) return false;
    if (!requests.some((request) => touches(request, this.#unconfirmedKeys))) return false;
    this.#contendedUntil = now() + CONTENTION;
    return true;
  }

  /** Takes the requests of one write, and returns the calls that need their source. */
  prepare(requests: readonly Request[]): ReadonlySet<Request> {
    if (requests.every(({ command }) => typeof command.verb === "string")) return NONE;
    const followed = followedCalls(requests);
    const isContended = this.#contendedUntil > 0 && now() < this.#contendedUntil;
    const withSource = new Set<Request>();
    const justLoaded = new Set<Script>();
    for (const request of requests) {
      const script = request.command.verb;
      if (typeof script === "string" || justLoaded.has(script)) continue;
      if (isContended || followed.has(request) || !this.#loaded.has(script.digest)) {
        withSource.add(request);
        justLoaded.add(script);
        this.#loaded.add(script.digest);
      } else {
        this.#unconfirmed.add(request);
        for (const key of keysOf(request.command)) this.#unconfirmedKeys.add(key);
      }
    }
    return withSource;
  }

  /** Notes the reply to a call. */
  confirm(request: Request): void {
    if (!this.#unconfirmed.delete(request)) return;
    for (const key of keysOf(request.command)) this.#unconfirmedKeys.delete(key);
  }

  /** Notes that the server has forgotten its scripts. */
  clear(): void {
    this.#loaded.clear();
  }
}

function touches(request: Request, keys: ReadonlySet<string>): boolean {
  return request.commands.some((command) => keysOf(command).some((key) => keys.has(key)));
}

/** Returns the calls that share a key with a later request. */
function followedCalls(requests: readonly Request[]): ReadonlySet<Request> {
  if (requests.length === 1) return NONE;
  const followed = new Set<Request>();
  const later = new Set<string>();
  for (const request of requests.toReversed()) {
    if (typeof request.command.verb !== "string" && touches(request, later)) followed.add(request);
    for (const command of request.commands) {
      for (const key of keysOf(command)) later.add(key);
    }
  }
  return followed;
}
