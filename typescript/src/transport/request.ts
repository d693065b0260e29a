// A command on its way to the server, and its bytes.

import { Buffer } from "node:buffer";
import type { KeyplanError } from "../error.js";
import type { Argument, Command, Script } from "./command.js";
import type { Reply } from "./reply.js";

/** Bytes in RESP. Text stays a string, which Node writes faster than a `Buffer`. */
export type Encoded = string | Buffer;

const NONE: readonly Command[] = [];

/** A command, with those that go right before it. It fails if one of them does. */
export class Request {
  readonly command: Command;
  readonly before: readonly Command[];
  readonly resolve: (reply: Reply) => void;
  readonly reject: (error: KeyplanError) => void;
  /** The commands `before`. They are encoded at once, since the caller may change its bytes. */
  readonly #head: Encoded;
  readonly #args: Encoded;
  /** How many replies to the commands `before` are still to come. */
  repliesToSkip = 0;
  /** Why one of the commands `before` was refused. */
  refusal: KeyplanError | undefined;
  /** The next request that waits for its reply on the same connection. */
  next: Request | undefined;

  constructor(
    command: Command,
    before: readonly Command[] | undefined,
    resolve: (reply: Reply) => void,
    reject: (error: KeyplanError) => void,
  ) {
    this.command = command;
    this.before = before ?? NONE;
    this.resolve = resolve;
    this.reject = reject;
    this.#head = before ? encodeAll(before) : "";
    this.#args = encodeArguments(command.args);
  }

  get commands(): Command[] {
    return [...this.before, this.command];
  }

  /** About how many bytes it has. */
  get size(): number {
    return this.#head.length + this.#args.length;
  }

  /** A script is named by its digest, unless `withSource` is set. */
  encode(withSource: boolean): Encoded {
    return concat(concat(this.#head, encodeVerb(this.command, withSource)), this.#args);
  }
}

const bulk = (text: string) => `$${Buffer.byteLength(text)}\r\n${text}\r\n`;
const asciiBulk = (text: string) => `$${text.length}\r\n${text}\r\n`;

/** Scripts have their source, since they could not be sent again by themselves. */
function encodeAll(commands: readonly Command[]): Encoded {
  const parts: Encoded[] = [];
  for (const command of commands)
    parts.push(encodeVerb(command, true), encodeArguments(command.args));
  return join(parts);
}

function encodeVerb({ verb, args }: Command, withSource: boolean): string {
  if (typeof verb === "string") return `*${args.length + 1}\r\n${asciiBulk(verb)}`;
  return `*${args.length + 2}\r\n${encodeScript(verb, withSource)}`;
}

function encodeScript(script: Script, withSource: boolean): string {
  const name = withSource ? bulk(script.source) : asciiBulk(script.digest);
  return asciiBulk(script.verb(!withSource)) + name;
}

function encodeArguments(args: readonly Argument[]): Encoded {
  let parts: (string | Uint8Array)[] | undefined;
  let text = "";
  for (const arg of args) {
    if (typeof arg === "string") {
      text += bulk(arg);
    } else if (typeof arg === "object") {
      parts ??= [];
      parts.push(`${text}$${arg.length}\r\n`, arg);
      text = "\r\n";
    } else {
      text += asciiBulk(String(arg));
    }
  }
  return parts ? join([...parts, text]) : text;
}

function concat(first: Encoded, second: Encoded): Encoded {
  return typeof first === "string" && typeof second === "string"
    ? first + second
    : join([first, second]);
}

function join(parts: readonly (string | Uint8Array)[]): Encoded {
  let text = "";
  for (const part of parts) {
    if (typeof part !== "string") return Buffer.concat(parts.map(toBytes));
    text += part;
  }
  return text;
}

const toBytes = (part: string | Uint8Array) =>
  typeof part === "string" ? Buffer.from(part) : part;
