import { createHash } from "node:crypto";

export type Argument = string | number | bigint | Uint8Array;

/** A Lua script. */
export class Script {
  readonly source: string;
  readonly isReadOnly: boolean;
  /** Whether it begins with `expiry.lua`, and so takes that file's three arguments first. */
  readonly takesTtl: boolean;
  #digest: string | undefined;

  constructor(source: string, isReadOnly: boolean, takesTtl = false) {
    this.source = source;
    this.isReadOnly = isReadOnly;
    this.takesTtl = takesTtl;
  }

  /** The command that takes its digest, or else its source. */
  verb(takesDigest: boolean): string {
    if (this.isReadOnly) return takesDigest ? "EVALSHA_RO" : "EVAL_RO";
    return takesDigest ? "EVALSHA" : "EVAL";
  }

  get digest(): string {
    this.#digest ??= createHash("sha1").update(this.source).digest("hex");
    return this.#digest;
  }
}

export interface Command {
  /** A command's name, or the script that it runs. */
  readonly verb: string | Script;
  /** The key or channel that decides the node. */
  readonly key: string;
  /** All that follows the name or the script. */
  readonly args: readonly Argument[];
  /** Whether a second run leaves the same state. */
  readonly isRepeatable?: boolean;
  /** Whether it changes nothing, so that it need not wait behind a write that got no reply. */
  readonly isReadOnly?: boolean;
  /** Whether to give up at once, and not to wait for a reconnect or for a slot that is moving. */
  readonly isOptional?: boolean;
  /** For how many milliseconds the server may hold it. With `Infinity` it never times out. */
  readonly blocks?: number;
}

export function command(name: string, key: string, args?: readonly Argument[]): Command {
  return { verb: name, key, args: args ? [key, ...args] : [key] };
}

/** A command that any node can run. */
export function keyless(name: string, ...args: Argument[]): Command {
  return { verb: name, key: "", args };
}

export function call(script: Script, keys: readonly string[], args: readonly Argument[]): Command {
  return { verb: script, key: keys[0] ?? "", args: [keys.length, ...keys, ...args] };
}

export function repeatable({ verb, key, args }: Command): Command {
  return { verb, key, args, isRepeatable: true };
}

/** Returns the keys that a command may name. For one without a `key`, any argument may be one. */
export function keysOf({ verb, key, args }: Command): string[] {
  if (typeof verb !== "string") return args.slice(1, 1 + Number(args[0])) as string[];
  return key === "" ? args.filter((arg) => typeof arg === "string") : [key];
}
