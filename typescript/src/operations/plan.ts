// Plans any row of the catalogue: its commands, and how its reply is read.

import { about, Invalid } from "../invalid.js";
import { buildKey } from "../key/entry.js";
import type { BaseKey } from "../key/key.js";
import { LAG } from "../lua.js";
import { KINDS } from "../rows.js";
import { groupNames, retention } from "../stream/entries.js";
import { type Argument, type Command, call, command, repeatable } from "../transport/command.js";
import { list, type Reply } from "../transport/reply.js";
import { companion } from "./companion.js";
import { Checks } from "./currency.js";
import { checkTtl, type Expiry, expiryOf, forValue, graceOf, NULL } from "./expiry.js";
import { type Form, formOf } from "./form.js";
import type { Op } from "./op.js";
import { type AnySpec, LISTS, PARAMS, randomId } from "./params.js";
import { isRespelled } from "./shapes.js";

const NONE: readonly never[] = [];

/** One call of an operation on one key. */
export class Call<T = unknown> implements Op<T> {
  readonly name: string;
  readonly key: BaseKey;
  readonly spec: AnySpec;
  readonly form: Form;
  readonly args: readonly unknown[];
  /** The words of each argument. */
  readonly words: (readonly Argument[])[] = [];
  readonly command: Command;
  readonly deletions: readonly Command[];
  readonly checks: Checks | undefined;
  id: string | undefined;
  /** A comparison that finds another spelling of its value is repeated with that spelling. */
  readonly again?: (reply: Reply) => Command | undefined;
  /** The form that is sent. It is another if there are no items, which Redis would refuse. */
  readonly #sent: Form;

  /** It throws `Invalid` for bad input. */
  constructor(key: BaseKey, name: string, args: readonly unknown[] = NONE) {
    this.name = name;
    this.key = key;
    this.spec = key.spec as AnySpec;
    this.form = formOf(key.spec, name);
    this.args = args;
    this.#sent = this.form;
    const { params, needsTtl, ifEmpty = "noItems" } = this.form.row;
    try {
      checkTtl(key, needsTtl);
      for (const param of params) {
        const words = PARAMS[param](args[this.words.length] as never, this);
        this.words.push(words);
        if (words.length === 0 && LISTS.includes(param)) this.#sent = formOf(key.spec, ifEmpty);
      }
      this.command = this.with(NONE);
    } catch (error) {
      throw about(error, key.entry);
    }
    this.deletions = this.#sent.invalidates ? deletionsOf(key, this.#sent.deletesLease) : NONE;
    this.checks = Checks.of(key, this.form);
    if (this.form.row.reply === "Matched") {
      this.again = (reply) => (isRespelled(reply, this) ? this.with(NONE, [[reply]]) : undefined);
    }
  }

  get entry(): string {
    return this.spec.name;
  }

  get isLookup(): boolean {
    return this.form.row.isLookup === true;
  }

  get entersScopes(): boolean {
    return this.#sent.entersScopes === true;
  }

  get canMiss(): boolean {
    return this.form.canMiss === true;
  }

  /** The command, with `more` words at its end. */
  with(more: readonly Argument[], words: Call["words"] = this.words): Command {
    const form = this.#sent;
    const { script, secondKey } = form;
    const key = form.key ? companion(form.key, this.key.key) : this.key.key;
    let args: Argument[] = [key];
    if (script) {
      args = secondKey ? [2, key, companion(secondKey, this.key.key)] : [1, key];
      if (script.takesTtl) args.push(this.#expiry(), form.ttlRule ?? "", cachedAs(this.spec));
    }
    for (const word of form.words) {
      if (typeof word === "string" && word[0] !== "$") args.push(word);
      else for (const part of words[word as number] ?? this.#standIn(word)) args.push(part);
    }
    for (const word of more) args.push(word);
    const isRepeatable = form.invalidates === true && form.isIdempotent === true;
    return { verb: form.verb, key, args, isRepeatable, isReadOnly: form.isReadOnly === true };
  }

  decode(whole: Reply): T {
    const { isWrapped, reportsMiss, row, read } = this.form;
    if (isWrapped && whole === null) return this.miss();
    // A refusal of `increment.lua` has two parts, and is not wrapped.
    const reply = isWrapped && list(whole).length === 1 ? (list(whole)[0] ?? null) : whole;
    const result = read(this.#sent === this.form || row.ifEmpty ? reply : null, this);
    if (result !== undefined) return result as T;
    // Where `undefined` is a miss, `null` says that the collection lacks the item.
    if (reportsMiss) return null as T;
    return (this.spec.hasDefault && row.isLookup ? this.spec.codec.absent() : undefined) as T;
  }

  miss(): T {
    const { reportsMiss, row, read } = this.form;
    return (reportsMiss || row.isLookup ? undefined : read(null, this)) as T;
  }

  isRefusal(result: T): boolean {
    if (this.spec.kind === "Limit") return Object(result).allowed === false;
    return this.name === "addWithin" && Object(result).accepted === false;
  }

  caches(): readonly string[] {
    const { invalidates, secondKey } = this.#sent;
    if (!invalidates) return NONE;
    return secondKey ? [companion(secondKey, this.key.key), this.key.key] : [this.key.key];
  }

  #expiry(): Expiry {
    if (!this.#sent.setsTtl) return "";
    const isOfValue = this.form.row.params[0] === "Value";
    return forValue(this.spec, expiryOf(this.key), isOfValue ? this.words[0]?.[0] : undefined);
  }

  #standIn(word: string | number): readonly Argument[] {
    if (word === "$token") return [randomId()];
    if (word === "$now") return [Date.now()];
    if (word === "$lag") return [this.spec.sourceLag ?? 0];
    if (word === "$grace") return this.spec.stale ? [graceOf(this.spec)] : NONE;
    if (word === "$len") return [retention(this.spec)[1]];
    if (word === "$retain") {
      const groups = groupNames(this.spec);
      return [...retention(this.spec), this.spec.lossy ? "lossy" : "", groups.length, ...groups];
    }
    const expiry = this.#expiry();
    if (word === "$px") return typeof expiry === "number" ? ["PX", expiry] : NONE;
    if (typeof expiry !== "number") throw new Invalid("a TTL to restart");
    return [word === "$none" ? forValue(this.spec, expiry, NULL) : expiry];
  }
}

/** The third argument of `expiry.lua`. */
export function cachedAs({ role, kind }: BaseKey["spec"]): string {
  return role === "cache" ? KINDS[kind].structure : "";
}

export function unlink(key: string): Command {
  return repeatable(command("UNLINK", key));
}

/** What must go when a cache changes. */
export function deletionsOf({ spec, key, params }: BaseKey, deletesLease = false): Command[] {
  // The mark goes first, so that no lease is taken after the old one has gone.
  const deletions = lagMark(spec, key);
  if (deletesLease) deletions.push(unlink(companion("lease", key)));
  for (const other of spec.invalidates?.() ?? NONE) {
    try {
      const counterpart = buildKey(other.spec, params).key;
      deletions.push(...lagMark(other.spec, counterpart));
      deletions.push(unlink(companion("lease", counterpart)), unlink(counterpart));
    } catch (error) {
      // The other entry cannot have a key with these parts.
      if (!(error instanceof Invalid)) throw error;
    }
  }
  return deletions;
}

/** Keeps the key's loads from being stored for the entry's `source_lag`. */
function lagMark({ sourceLag, kind }: BaseKey["spec"], key: string): Command[] {
  if (sourceLag === undefined || kind === "Scope") return [];
  return [repeatable(call(LAG, [companion("turn", key)], [sourceLag]))];
}
