// A command on its way to the server, and its bytes.

import { Buffer } from "node:buffer";
import type { KeyplanError } from "../error.js";
import type { Argument, Command } from "./command.js";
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

// Joining two texts takes a step now and another when they are written. So each piece that recurs is
// made once, and a header has the line break that ends the word before it.

/** V8 keeps a text that was joined in its pieces, and one that was decoded in one. */
const inOnePiece = (text: string) => Buffer.from(text).toString();
const HEADERS = Array.from({ length: 256 }, (_, size) => inOnePiece(`\r\n$${size}\r\n`));
const header = (size: number) => HEADERS[size] ?? `\r\n$${size}\r\n`;

/** For each command or script, how it begins with each small number of arguments. */
const starts = new Map<string, string[]>();
const FEW_ARGUMENTS = 32;

/** Scripts have their source, since they could not be sent again by themselves. */
function encodeAll(commands: readonly Command[]): Encoded {
  const [only] = commands;
  if (only && commands.length === 1)
    return concat(encodeVerb(only, true), encodeArguments(only.args));
  return join(commands.flatMap((each) => [encodeVerb(each, true), encodeArguments(each.args)]));
}

function encodeVerb({ verb, args }: Command, withSource: boolean): string {
  if (withSource && typeof verb !== "string") {
    return spell([verb.verb(false), verb.source], args.length);
  }
  const name = typeof verb === "string" ? verb : verb.digest;
  let known = starts.get(name);
  if (known === undefined) {
    known = [];
    starts.set(name, known);
  }
  let start = known[args.length];
  if (start === undefined) {
    start = inOnePiece(
      spell(typeof verb === "string" ? [verb] : [verb.verb(true), name], args.length),
    );
    if (args.length < FEW_ARGUMENTS) known[args.length] = start;
  }
  return start;
}

/** The first `words` of a command that has `more`. */
function spell(words: readonly string[], more: number): string {
  const bulks = words.map((word) => header(Buffer.byteLength(word)) + word);
  return `*${words.length + more}${bulks.join("")}`;
}

function encodeArguments(args: readonly Argument[]): Encoded {
  let parts: (string | Uint8Array)[] | undefined;
  let text = "";
  for (const arg of args) {
    if (typeof arg === "string") {
      text = text + header(Buffer.byteLength(arg)) + arg;
    } else if (typeof arg === "object") {
      parts ??= [];
      parts.push(text + header(arg.length), arg);
      text = "";
    } else {
      const digits = `${arg}`;
      text = text + header(digits.length) + digits;
    }
  }
  return parts ? join([...parts, text, "\r\n"]) : `${text}\r\n`;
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
