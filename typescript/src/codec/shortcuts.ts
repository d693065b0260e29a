// Source code that reads a scalar in its usual spelling, for the compiled readers.
//
// It only ever accepts, so every refusal and every message comes from the exact reader.

import { toBytes } from "./bytes.js";
import type { Length } from "./length.js";
import { byteSet } from "./reader.js";
import type { Regex } from "./regex.js";

/** Returns the name by which the code can refer to a value. */
export type Constant = (value: unknown) => string;

/**
 * Returns statements that look at `bytes` from `at` on, where `end` also stands at first. If they find
 * a valid value, they set `value` to it and `end` to its end.
 */
export type Shortcut = (constant: Constant) => string;

const QUOTE = 34;
const MAX_CHOICES = 16;
const HEX = byteSet((character) => /[0-9a-f]/.test(character));

/** The test that `text` is at `at`, and its length in bytes. */
export function isNext(text: string): [test: string, length: number] {
  const bytes = toBytes(text);
  const tests = Array.from(bytes, (byte, offset) => `bytes[at + ${offset}] === ${byte}`);
  // The first byte is mostly a quote, which tells nothing.
  return [[...tests.slice(1), tests[0]].join(" && "), bytes.length];
}

/** One of a few values, each with its JSON. */
export function oneOf(choices: readonly [json: string, value: unknown][]): Shortcut | undefined {
  if (choices.length > MAX_CHOICES) return undefined;
  const branches = choices.map(([json, value]) => {
    const [test, length] = isNext(json);
    return `if (${test}) { value = ${JSON.stringify(value)}; end += ${length}; }`;
  });
  return () => branches.join(" else ");
}

/** Text of the `allowed` bytes, which are ASCII, so that each is one character. */
export function text(allowed: Uint8Array, length: Length, patterns: readonly Regex[]): Shortcut {
  return (constant) => `
    if (bytes[at] === ${QUOTE}) {
      const allowed = ${constant(allowed)};
      while (allowed[bytes[++end]] === 1);
      const length = end - at - 1;
      if (bytes[end] === ${QUOTE} && length >= ${length.min} && length <= ${length.max}) {
        value = json.ascii(at + 1, end++);
        ${patterns.map((pattern) => `if (value !== undefined && !${constant(pattern)}.test(value)) value = undefined;`).join(" ")}
      }
    }`;
}

/** Takes a sign and digits into `size`, and leaves the next one in `byte`. */
const WHOLE_PART = `
  const isNegative = bytes[at] === 45;
  const start = isNegative ? ++end : end;
  let size = 0, byte;
  for (; (byte = bytes[end]) >= 48 && byte <= 57; end++) size = size * 10 + (byte - 48);
  const isWellSpelled = end > start && (bytes[start] !== 48 || end === start + 1);`;

/** Plain digits. What a `number` has rounded is outside any `low` and `high`. */
export function integer(low: number, high: number, isBig: boolean): Shortcut {
  return () => `${WHOLE_PART}
    if (isNegative) size = 0 - size;
    const isFloat = byte === 46 || (byte | 32) === 101;
    if (isWellSpelled && !isFloat && size >= ${low} && size <= ${high}) {
      value = ${isBig ? "BigInt(size)" : "size"};
    }`;
}

/** The powers of ten that a `number` holds exactly. */
const POWERS = Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));

/** A number without an exponent. Dividing two exact numbers rounds as reading the digits would. */
export function float(min: number, max: number): Shortcut {
  return (constant) => `${WHOLE_PART}
    let places = 0;
    const hasPoint = byte === 46;
    if (hasPoint) {
      for (; (byte = bytes[++end]) >= 48 && byte <= 57; places++) size = size * 10 + (byte - 48);
    }
    if (isWellSpelled && (places > 0 || !hasPoint) && (byte | 32) !== 101) {
      const number = size < 2 ** 53 && places < ${POWERS.length}
        ? (isNegative ? -size : size) / ${constant(POWERS)}[places]
        : Number(json.ascii(at, end));
      if (number >= ${min} && number <= ${max}) value = number;
    }`;
}

/** The test that `layout` is at `at`. In it, `0` is any digit and `x` any hex digit in lower case. */
function fits(layout: string, constant: Constant): string {
  const hex = constant(HEX);
  const tests = Array.from(layout, (mark, offset) => {
    const byte = `bytes[at + ${offset}]`;
    if (mark === "0") return `${byte} >= 48 && ${byte} <= 57`;
    return mark === "x" ? `${hex}[${byte}] === 1` : `${byte} === ${mark.charCodeAt(0)}`;
  });
  return tests.join(" && ");
}

export const uuid: Shortcut = (constant) => `
  if (${fits('"xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"', constant)}) {
    end += 38;
    value = json.ascii(at + 1, end - 1);
  }`;

/** RFC 3339 in UTC. The calendar is left to the two functions. */
export function timestamp(
  epochDay: (year: number, month: number, day: number) => number,
  timestampAt: (day: number, seconds: number, nanos: number) => Date | undefined,
): Shortcut {
  const pair = (offset: number) =>
    `((bytes[at + ${offset}] - 48) * 10 + bytes[at + ${offset + 1}] - 48)`;
  return (constant) => `
    if (${fits('"0000-00-00T00:00:00', constant)}) {
      const hour = ${pair(12)}, minute = ${pair(15)}, second = ${pair(18)};
      let nanos = 0, byte;
      end += 20;
      if (bytes[end] === 46 && bytes[end + 1] !== 90) {
        for (let unit = 1e8; (byte = bytes[++end]) >= 48 && byte <= 57; unit = unit / 10 | 0) {
          nanos += unit * (byte - 48);
        }
      }
      if (hour < 24 && minute < 60 && second < 60 && bytes[end] === 90 && bytes[end + 1] === ${QUOTE}) {
        const day = ${constant(epochDay)}(${pair(1)} * 100 + ${pair(3)}, ${pair(6)}, ${pair(9)});
        value = ${constant(timestampAt)}(day, (hour * 60 + minute) * 60 + second, nanos);
        end += 2;
      }
    }`;
}
