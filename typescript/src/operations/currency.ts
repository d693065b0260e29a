// Whether a cached value is still current: fresh, and of its scopes' generations.
//
// The checks go before the read, in the same round trip. So a value is at least as new as the
// checks that it has passed.

import { KeyplanError } from "../error.js";
import type { BaseKey } from "../key/key.js";
import type { Command } from "../transport/command.js";
import { asOutcome, number, type Outcome, type Reply, text } from "../transport/reply.js";
import type { Router } from "../transport/router.js";
import { companion } from "./companion.js";
import { isCollection } from "./contents.js";
import { graceOf } from "./expiry.js";
import { generationsOf } from "./scopes.js";

/** What `PTTL` says of a missing key. */
const MISSING = "-2";

/** The commands that go before a read. */
export class Checks {
  readonly generations: readonly string[];
  /** The reads of the generations and of the stamp, and then those of the TTL. */
  readonly commands: Command[] = [];
  readonly #grace: number;

  private constructor(key: BaseKey, generations: string[], grace: number, isOptional: boolean) {
    this.generations = generations;
    this.#grace = grace;
    const add = (verb: string, name: string) =>
      this.commands.push({ verb, key: name, args: [name], isReadOnly: true, isOptional });
    for (const name of generations) add("GET", name);
    if (generations.length > 0) add("GET", companion("stamp", key.key));
    if (grace > 0) add("PTTL", key.key);
    // An empty collection has no key, so the TTL of its mark counts.
    if (grace > 0 && isCollection(key.spec)) add("PTTL", companion("lease", key.key));
  }

  /** Most entries have none. */
  static of(
    key: BaseKey,
    which: { readonly checksScopes?: boolean; readonly checksAge?: boolean },
    isOptional = false,
  ): Checks | undefined {
    const hasScopes = which.checksScopes && key.spec.scopes;
    const grace = which.checksAge ? graceOf(key.spec) : 0;
    if (!hasScopes && grace === 0) return undefined;
    return new Checks(key, hasScopes ? generationsOf(key) : [], grace, isOptional);
  }

  /** Sends its commands, and right behind them what `send` does. */
  async around(router: Router, send: () => Promise<Outcome>): Promise<Outcome> {
    const checked = router.pipeline(this.commands);
    const read = await send().catch(asOutcome);
    return this.filter(await checked, read);
  }

  /** Takes the outcomes of its commands and of the read. A value that is not current is missing. */
  filter(outcomes: readonly Outcome[], read: Outcome): Outcome {
    const error = outcomes.find((outcome) => outcome instanceof KeyplanError);
    if (read instanceof KeyplanError) return read;
    return error ?? (this.#pass(outcomes as Reply[]) ? read : null);
  }

  #pass(replies: readonly Reply[]): boolean {
    const count = this.generations.length;
    if (count > 0) {
      const [generations, stamp = null] = [replies.slice(0, count), replies[count]];
      if (stamp === null || generations.includes(null)) return false;
      if (text(stamp) !== generations.map(text).join(" ")) return false;
    }
    const ttl = replies.slice(count > 0 ? count + 1 : 0).find((reply) => reply !== MISSING);
    const left = ttl === undefined ? -1 : number(ttl);
    return left < 0 || left > this.#grace;
  }
}

/** All the checks that a read has. */
export const ALL = { checksScopes: true, checksAge: true };
