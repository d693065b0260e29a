// Keeps a write that got no reply from landing after later writes.
//
// Such a write may still be on its way, as in a slow proxy. So writes to its slot wait until one of
// these has happened:
//
// - The old connection has answered after all.
// - The server has been made to drop the old connection, or does not know it.
// - The old connection has ended, and the server refuses to be asked about it.
// - Half a minute has passed.

import { clearTimeout, setTimeout } from "./clock.js";
import { type Command, keyless, keysOf } from "./command.js";
import type { Connection } from "./connection.js";
import { asOutcome, text } from "./reply.js";
import type { Request } from "./request.js";
import { slotOf } from "./slot.js";

const LONGEST_HOLD = 30_000;

function isWrite({ verb, isReadOnly, isOptional }: Command): boolean {
  return !(isReadOnly || isOptional || (typeof verb !== "string" && verb.isReadOnly));
}

/** Returns the slots that a request writes to. */
export function writtenSlots(request: Request): number[] {
  return request.commands.filter(isWrite).flatMap(keysOf).map(slotOf);
}

export class Fence {
  readonly #old: Connection;
  readonly #slots: ReadonlySet<number>;
  readonly #onLift: () => void;
  readonly #timer = setTimeout(() => this.#lift(), LONGEST_HOLD).unref();
  #hasOldEnded = false;
  #isKillRefused = false;

  constructor(old: Connection, slots: readonly number[], onLift: () => void) {
    this.#old = old;
    this.#slots = new Set(slots);
    this.#onLift = onLift;
    old.linger((hasAnswered) => {
      this.#hasOldEnded = true;
      if (hasAnswered || this.#isKillRefused) this.#lift();
    });
  }

  holds(request: Request): boolean {
    return writtenSlots(request).some((slot) => this.#slots.has(slot));
  }

  /** Tries to end the old connection at the server, through a new one. */
  async enforce(connection: Connection): Promise<void> {
    const isSameServer = connection.address?.name === this.#old.address?.name;
    if (!isSameServer || (await this.#kill(connection))) {
      this.#lift();
    } else if (!connection.failure) {
      this.#isKillRefused = true;
      if (this.#hasOldEnded) this.#lift();
    }
  }

  /** Returns whether the old connection is gone. After a restart, its id can be another's. */
  async #kill(connection: Connection): Promise<boolean> {
    const { id, name } = this.#old.greeting ?? {};
    if (id === undefined) return false;
    try {
      const listed = text(await connection.ask(keyless("CLIENT", "LIST", "ID", id)));
      if (listed.includes(` name=${name} `))
        await connection.ask(keyless("CLIENT", "KILL", "ID", id));
      return true;
    } catch (error) {
      asOutcome(error);
      return false;
    }
  }

  #lift(): void {
    clearTimeout(this.#timer);
    this.#isKillRefused = false;
    this.#old.close();
    this.#onLift();
  }
}
