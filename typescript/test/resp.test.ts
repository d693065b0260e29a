// The reader of replies. `KEYPLAN_FUZZ_ROUNDS` and `KEYPLAN_FUZZ_SEED` make a longer or another run.

import assert from "node:assert/strict";
import { test } from "node:test";
import { KeyplanError } from "keyplan-runtime";
import {
  ErrorReply,
  ITEM_SIZE,
  MAX_DEPTH,
  MAX_LINE_LENGTH,
  MAX_REPLY_SIZE,
  RespReader,
} from "../dist/transport/resp.js";
import { seeded } from "./support.js";

const ROUNDS = Number(process.env.KEYPLAN_FUZZ_ROUNDS ?? 1000);
const random = seeded(Number(process.env.KEYPLAN_FUZZ_SEED ?? 1));

/** Bytes are written as Latin-1 text here. */
const bytesOf = (text: string) => Buffer.from(text, "latin1");
const pick = (choices: string) => choices[random(choices.length)] as string;
const textOf = (alphabet: string, length: number) =>
  Array.from({ length }, () => pick(alphabet)).join("");
const TRICKY = "\r\n\r\n$*:+-%>_~,#(0123456789a\0\xff";

/** Returns a reply's bytes, and what they mean. */
function someReply(depth: number): [string, unknown] {
  const line = textOf("OK $*:-1", random(6));
  const number = `${random(2) ? "-" : ""}${textOf("0123456789", 1 + random(20))}`;
  switch (random(depth > 3 ? 6 : 9)) {
    case 0:
      return [`+${line}\r\n`, bytesOf(line)];
    case 1:
      return [`-${line}\r\n`, new ErrorReply(line)];
    case 2:
      return [`${pick(":,(")}${number}\r\n`, number];
    case 3:
      return [["$-1\r\n", "*-1\r\n", "_\r\n"][random(3)] as string, null];
    case 4:
    case 5: {
      const text = textOf(TRICKY, random(random(8) === 0 ? 300 : 12));
      return [`$${text.length}\r\n${text}\r\n`, bytesOf(text)];
    }
    default: {
      const [marker, length] = [pick("**~>%"), random(4)];
      const items = Array.from({ length: marker === "%" ? 2 * length : length }, () =>
        someReply(depth + 1),
      );
      return [
        `${marker}${length}\r\n${items.map(([text]) => text).join("")}`,
        items.map(([, item]) => item),
      ];
    }
  }
}

/** Returns the replies that were read, each with whether it is a push, and then any error. */
function read(text: string, nextSize = () => text.length): unknown[] {
  const found: unknown[] = [];
  const reader = new RespReader((frame, isPush) => found.push([frame, isPush]));
  try {
    for (let at = 0; at < text.length; ) {
      const size = nextSize();
      reader.read(bytesOf(text.slice(at, at + size)));
      at += size;
    }
  } catch (error) {
    if (!(error instanceof KeyplanError)) throw error;
    found.push(error.message);
  }
  return found;
}

test("replies read the same however they are split", () => {
  for (let round = 0; round < ROUNDS; round++) {
    const replies = Array.from({ length: 1 + random(4) }, () => someReply(0));
    const text = replies.map(([text]) => text).join("");
    const expected = replies.map(([text, reply]) => [reply, text.startsWith(">")]);
    for (const most of [1, 7, 1000])
      assert.deepEqual(
        read(text, () => 1 + random(most)),
        expected,
        text,
      );
  }
});

test("damaged replies get one verdict however they are split", () => {
  for (let round = 0; round < ROUNDS; round++) {
    let text = someReply(0)[0] + someReply(0)[0];
    for (let edits = 1 + random(3); edits > 0; edits--) {
      const at = random(text.length);
      text = text.slice(0, at) + textOf(TRICKY, random(4)) + text.slice(at + random(3));
    }
    const whole = read(text);
    for (const most of [1, 7])
      assert.deepEqual(
        read(text, () => 1 + random(most)),
        whole,
        text,
      );
  }
});

test("a reply past a limit is refused as soon as that is known", () => {
  const verdict = (text: string) =>
    String(read(text, () => 5000).find((item) => typeof item === "string"));
  const items = MAX_REPLY_SIZE / ITEM_SIZE;
  for (const [atLimit, pastLimit, cause] of [
    [`$${MAX_REPLY_SIZE}\r\n`, `$${MAX_REPLY_SIZE + 1}\r\n`, /larger than 1 GiB/],
    [`*${items}\r\n`, `*${items + 1}\r\n`, /larger than 1 GiB/],
    [`*${items}\r\n$0\r\n\r\n`, `*${items}\r\n$1\r\n`, /larger than 1 GiB/],
    ["*1\r\n", `*${"9".repeat(400)}\r\n`, /larger than 1 GiB/],
    [`${"*1\r\n".repeat(MAX_DEPTH)}:1\r\n`, "*1\r\n".repeat(MAX_DEPTH + 1), /more than 64 arrays/],
    [`+${"x".repeat(MAX_LINE_LENGTH)}\r\n`, `+${"x".repeat(MAX_LINE_LENGTH + 2)}`, /too long/],
    ["+OK\r\n", "HTTP/1.1 400 Bad Request\r\n", /not in Redis's protocol/],
  ] as const) {
    assert.equal(verdict(atLimit), "undefined");
    assert.match(verdict(pastLimit), cause);
  }
});

test("a long string is copied once, however small its pieces", (t) => {
  const concat = t.mock.method(Buffer, "concat");
  assert.equal(read(`$100000\r\n${"x".repeat(100_000)}\r\n`, () => 100).length, 1);
  assert.equal(concat.mock.callCount(), 1);
});
