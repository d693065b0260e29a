// Reads replies in RESP2 and RESP3, however the bytes are split.

import { Buffer } from "node:buffer";
import { KeyplanError } from "../error.js";
import type { Reply } from "./reply.js";

/** The most bytes in one reply. Redis itself stores strings of up to half of that. */
export const MAX_REPLY_SIZE = 1 << 30;
/** What an item of an array counts towards that besides its bytes, since it takes memory too. */
export const ITEM_SIZE = 128;
/** The most arrays that a reply nests. */
export const MAX_DEPTH = 64;
/** The most bytes in a status, an error or a number. */
export const MAX_LINE_LENGTH = 1 << 16;

const CR = 13;
const LF = 10;
const ZERO = 48;
const EMPTY = Buffer.alloc(0);
/** Most writes get this reply, and a view of it takes longer to make than the rest of reading it. */
const OK = Buffer.from("OK");

/** An error line of the server. In the reply to `EXEC`, it can be an item of an array. */
export class ErrorReply {
  readonly line: string;

  constructor(line: string) {
    this.line = line;
  }
}

export type Frame = Reply | ErrorReply;

/** An array whose items are still coming. A map is read as an array of names and values in turn. */
interface OpenArray {
  readonly items: Frame[];
  readonly length: number;
  readonly isPush: boolean;
}

function malformed(cause: string): KeyplanError {
  return new KeyplanError("Connection", `the server's reply ${cause}`);
}

const notResp = () => malformed("is not in Redis's protocol; check the address, and `tls`");

/** Strings are read as bytes and numbers as text, so that nothing is rounded or replaced. */
export class RespReader {
  readonly #onFrame: (frame: Frame, isPush: boolean) => void;
  readonly #open: OpenArray[] = [];
  /** The start of an item that is not complete. It is joined once, when enough has come. */
  #chunks: Buffer[] = [];
  #missing = 0;
  /** The size of the current reply so far. */
  #size = 0;

  constructor(onFrame: (frame: Frame, isPush: boolean) => void) {
    this.#onFrame = onFrame;
  }

  /** Takes the next bytes, which frames then refer to. After an error the reader is of no use. */
  read(chunk: Buffer): void {
    let bytes = chunk;
    if (this.#chunks.length > 0 && this.#missing > 1 && this.#missing < chunk.length) {
      // Only the rest of the string is joined with its start, and not all that follows it.
      bytes = chunk.subarray(this.#missing);
      this.read(chunk.subarray(0, this.#missing));
    }
    if (this.#chunks.length > 0) {
      this.#chunks.push(bytes);
      this.#missing -= bytes.length;
      if (this.#missing > 0) return;
      bytes = Buffer.concat(this.#chunks);
      this.#chunks = [];
    }
    for (let at = 0; at < bytes.length; ) {
      const next = this.#readItem(bytes, at);
      if (next === undefined) {
        this.#chunks.push(bytes.subarray(at));
        return;
      }
      at = next;
    }
  }

  /** Returns where the next item begins, or nothing if this one is not complete. */
  #readItem(bytes: Buffer, start: number): number | undefined {
    const limit = Math.min(bytes.length - 1, start + MAX_LINE_LENGTH + 2);
    let end = start + 1;
    while (end < limit && bytes[end] !== CR) end++;
    if (end > start + MAX_LINE_LENGTH + 1) throw malformed("has a line that is too long");
    if (end >= limit) return this.#need(1);
    if (bytes[end + 1] !== LF) throw notResp();

    const next = end + 2;
    const marker = String.fromCharCode(bytes[start] as number);
    switch (marker) {
      case "$":
      // A verbatim string keeps the four bytes that name its format.
      case "=":
        return this.#readString(bytes, next, lengthOf(bytes, start + 1, end));
      case "*":
      case "~":
      case ">":
        this.#openArray(lengthOf(bytes, start + 1, end), marker === ">");
        return next;
      case "%":
        this.#openArray(2 * lengthOf(bytes, start + 1, end), false);
        return next;
      case "_":
        this.#add(null);
        return next;
    }
    this.#count(end - start);
    this.#add(lineOf(marker, bytes, start + 1, end));
    return next;
  }

  #readString(bytes: Buffer, start: number, length: number): number | undefined {
    if (length < 0) {
      this.#add(null);
      return start;
    }
    const end = start + length;
    if (this.#size + length > MAX_REPLY_SIZE) throw tooLarge();
    if (end + 2 > bytes.length) return this.#need(end + 2 - bytes.length);
    if (bytes[end] !== CR || bytes[end + 1] !== LF) throw notResp();
    this.#size += length;
    this.#add(length === 0 ? EMPTY : bytes.subarray(start, end));
    return end + 2;
  }

  #openArray(length: number, isPush: boolean): void {
    if (length <= 0) {
      this.#add(length < 0 ? null : [], isPush);
      return;
    }
    if (this.#open.length === MAX_DEPTH) throw malformed(`nests more than ${MAX_DEPTH} arrays`);
    this.#count(length * ITEM_SIZE);
    this.#open.push({ items: [], length, isPush });
  }

  /** Puts a complete item into its array, and passes on the reply once that is complete too. */
  #add(frame: Frame, isPush = false): void {
    const array = this.#open[this.#open.length - 1];
    if (array === undefined) {
      this.#size = 0;
      this.#onFrame(frame, isPush);
    } else if (array.items.push(frame) === array.length) {
      this.#open.pop();
      this.#add(array.items as Reply, array.isPush);
    }
  }

  #need(count: number): undefined {
    this.#missing = count;
  }

  #count(size: number): void {
    this.#size += size;
    if (this.#size > MAX_REPLY_SIZE) throw tooLarge();
  }
}

const tooLarge = () => malformed("is larger than 1 GiB");

/** Reads the length of a string or an array, which is -1 for nil. */
function lengthOf(bytes: Buffer, start: number, end: number): number {
  let length = 0;
  for (let at = start; at < end; at++) {
    const digit = (bytes[at] as number) - ZERO;
    if (digit < 0 || digit > 9) {
      if (bytes.toString("latin1", start, end) === "-1") return -1;
      throw notResp();
    }
    length = length * 10 + digit;
  }
  if (start === end) throw notResp();
  return length;
}

/** Reads an item that is one line. */
function lineOf(marker: string, bytes: Buffer, start: number, end: number): Frame {
  switch (marker) {
    case "+":
      return end === start + 2 && bytes[start] === OK[0] && bytes[start + 1] === OK[1]
        ? OK
        : bytes.subarray(start, end);
    case "-":
      return new ErrorReply(bytes.toString("utf8", start, end));
    case ":":
    case ",":
    case "(":
      // Most are 0 or 1, and a call of `toString` takes longer than the rest of such a reply.
      if (end === start + 1) return String.fromCharCode(bytes[start] as number);
      return bytes.toString("latin1", start, end);
    case "#":
      return bytes.toString("latin1", start, end) === "t" ? "1" : "0";
    default:
      throw notResp();
  }
}
