import { createHash } from "node:crypto";

export type Argument = string | number | bigint | Uint8Array;

/** A Lua script. */
export class Script {
  readonly source: string;
  readonly isReadOnly: boolean;
  #digest: string | undefined;

  constructor(source: string, isReadOnly: boolean) {
    this.source = source;
    this.isReadOnly = isReadOnly;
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
  /** Whether to give up at once if its slot is moving. */
  readonly isOptional?: boolean;
  /** For how many milliseconds the server may hold it. */
  readonly blocks?: number;
}

export function command(name: string, key: string, args?: readonly Argument[]): Command {
  return { verb: name, key, args: args ? [key, ...args] : [key] };
}

export function call(script: Script, keys: readonly string[], args: readonly Argument[]): Command {
  return { verb: script, key: keys[0] ?? "", args: [keys.length, ...keys, ...args] };
}

export function repeatable({ verb, key, args }: Command): Command {
  return { verb, key, args, isRepeatable: true };
}
