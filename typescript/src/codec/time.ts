import { shareAcrossCopies } from "../copies.js";
import type { Part } from "../key/pattern.js";
import { isDate } from "../object.js";
import { refuse, Scalar } from "./codec.js";
import { scaled } from "./number.js";
import { isNumber, type Reader } from "./reader.js";
import { Ascii } from "./scalar.js";
import * as shortcuts from "./shortcuts.js";

/** The start of the year 0, in milliseconds. An earlier time could not be written. */
const EARLIEST = -62_167_219_200_000;
/** The last millisecond that Rust's timestamps have. Any later time reads as their last instant. */
const LATEST = 253_402_207_200_999;
/** The end of the year 9999, which many programs use for "never". */
const END_OF_TIME = 253_402_300_800_000;
const NANOS_PER_MILLI = 1_000_000;
const DAY = 86_400_000;

/** A `Date` that was stored with digits below a millisecond, and writes them again. */
export class PreciseDate extends Date {
  /** The nanoseconds past `getTime()`. */
  readonly nanos: number;

  /** Libraries such as date-fns call this with the time alone. */
  constructor(millis: number, nanos = 0) {
    super(millis);
    this.nanos = nanos;
  }

  /** What `JSON.stringify` writes: the text of any `Date`, with the further digits. */
  override toJSON(): string {
    const text = super.toJSON();
    if (this.nanos === 0) return text;
    return text?.replace("Z", `${String(this.nanos).padStart(6, "0")}Z`);
  }

  static {
    shareAcrossCopies(PreciseDate, "PreciseDate");
  }
}

function instant(millis: number, nanos: number): Date | undefined {
  if (!(millis >= EARLIEST)) return undefined;
  if (millis > LATEST) return new PreciseDate(LATEST, NANOS_PER_MILLI - 1);
  return nanos === 0 ? new Date(millis) : new PreciseDate(millis, nanos);
}

function nanosOf(date: Date): number {
  return (date as Partial<PreciseDate>).nanos ?? 0;
}

function isLast(date: Date): boolean {
  return date.getTime() === LATEST && nanosOf(date) === NANOS_PER_MILLI - 1;
}

/** The number in `count` digits from `at`. */
function digits(text: string, at: number, count: number): number {
  let value = 0;
  for (let end = at + count, next = at; next < end; next++) {
    value = value * 10 + (text.charCodeAt(next) - 0x30);
  }
  return value;
}

/** The days from 1970 to the `YYYY-MM-DD` that `text` begins with, or NaN if there is no such day. */
function dayOf(text: string): number {
  return epochDay(digits(text, 0, 4), digits(text, 5, 2), digits(text, 8, 2));
}

function epochDay(year: number, month: number, day: number): number {
  const isLeap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  const length = month === 2 ? 28 + Number(isLeap) : 30 + ((month + (month >> 3)) & 1);
  if (month < 1 || month > 12 || day < 1 || day > length) return Number.NaN;
  // Counting from March puts the leap day last.
  const years = month > 2 ? year : year - 1;
  const leapDays = Math.floor(years / 4) - Math.floor(years / 100) + Math.floor(years / 400);
  return years * 365 + leapDays + Math.floor((153 * ((month + 9) % 12) + 2) / 5) + day - 719_469;
}

const DATE = String.raw`\d\d\d\d-\d\d-\d\d`;
const ONLY_DATE = new RegExp(`^${DATE}$`);

/** The codec of `date`, which stays text: a `Date` would need a zone. */
export class CivilDate extends Ascii<string> implements Part {
  readonly longest = 10;

  override decodeText(text: string): string {
    return this.fromPart(text) ?? refuse("a date as YYYY-MM-DD");
  }

  toPart(value: unknown): string {
    return this.check(value);
  }

  fromPart(text: string): string | undefined {
    return ONLY_DATE.test(text) && !Number.isNaN(dayOf(text)) ? text : undefined;
  }
}

const HOUR = String.raw`(?:[01]\d|2[0-3])`;
const SIXTY = String.raw`[0-5]\d`;
const ZONE_NAME = String.raw`[\w/+:-]+`;
/** The name that Java or Go puts after an offset adds nothing. */
const TIMESTAMP = new RegExp(
  String.raw`^${DATE}[Tt ]${HOUR}:${SIXTY}(?::(${SIXTY}|60)(?:[.,](\d+))?)? ?` +
    `(?:[Zz]|UTC|GMT|([+-])(${HOUR})(?::?(${SIXTY})|:(${SIXTY}):(${SIXTY}))?)` +
    String.raw`(?:\[${ZONE_NAME}\]| ${ZONE_NAME})?$`,
);

function timestampAt(day: number, seconds: number, nanos: number): Date | undefined {
  const millis = Math.floor(nanos / NANOS_PER_MILLI);
  return instant(day * DAY + seconds * 1000 + millis, nanos - millis * NANOS_PER_MILLI);
}

function parseTimestamp(text: string): Date | undefined {
  // The greatest time of JavaScript or Java has a longer year.
  if (text[0] === "+") {
    const [, year, rest] = /^\+(\d+)(\D.*)$/.exec(text) ?? [];
    return Number(year) > 9999
      ? parseTimestamp(`2000${rest}`) && instant(END_OF_TIME, 0)
      : undefined;
  }
  const parts = TIMESTAMP.exec(text);
  if (parts === null) return undefined;
  const [, second = 0, fraction = "", sign, hours = 0, short, long, seconds = 0] = parts;
  const offset = (Number(hours) * 60 + Number(short ?? long ?? 0)) * 60 + Number(seconds);
  // A leap second reads as the second before it.
  const local =
    (digits(text, 11, 2) * 60 + digits(text, 14, 2)) * 60 + Math.min(Number(second), 59);
  const nanos = digits(fraction.padEnd(9, "0"), 0, 9);
  return timestampAt(dayOf(text), sign === "-" ? local + offset : local - offset, nanos);
}

function expectedTimestamp(text: string): string {
  if (parseTimestamp(`${text}Z`)) {
    return "a timestamp with a zone, such as `Z` or `+01:00`; without one it names no single instant";
  }
  return isNumber(text)
    ? "an RFC 3339 timestamp, not a number; Unix time needs `as: seconds` or `as: millis`"
    : "an RFC 3339 timestamp, such as 2030-01-31T12:00:00Z";
}

function checkDate(value: Date): Date {
  const millis = value.getTime();
  const nanos = nanosOf(value);
  if (!(Number.isInteger(nanos) && nanos >= 0 && nanos < NANOS_PER_MILLI)) {
    refuse("a `PreciseDate` whose `nanos` are less than a millisecond");
  }
  if (millis >= EARLIEST && millis <= LATEST) return value;
  return instant(millis, 0) ?? refuse("a valid `Date`, from the year 0 on");
}

/** The codec of `timestamp`. It is read with any offset, and written in UTC as RFC 3339. */
export class Timestamp extends Ascii<Date> {
  override get shortcut(): shortcuts.Shortcut {
    return shortcuts.timestamp(epochDay, timestampAt);
  }

  override read(json: Reader): Date {
    return this.decodeText(json.string() ?? json.number() ?? "");
  }

  override decodeText(text: string): Date {
    return parseTimestamp(text) ?? refuse(expectedTimestamp(text));
  }

  override check(value: unknown): Date {
    return isDate(value) ? checkDate(value) : super.check(value);
  }

  override encode(value: unknown): string {
    return formatTimestamp(this.check(value));
  }
}

const TWO_DIGITS = Array.from({ length: 100 }, (_, value) => String(value).padStart(2, "0"));

/** `toISOString` takes several times as long, and has no nanoseconds. */
function formatTimestamp(date: Date): string {
  const two = (value: number) => TWO_DIGITS[Math.floor(value) % 100];
  const year = date.getUTCFullYear();
  const day = `${two(year / 100)}${two(year)}-${two(date.getUTCMonth() + 1)}-${two(date.getUTCDate())}`;
  const millis = date.getTime() - Math.floor(date.getTime() / DAY) * DAY;
  const time = `${two(millis / 3_600_000)}:${two((millis / 60_000) % 60)}:${two((millis / 1000) % 60)}`;
  // The leading 1 keeps the zeros after it.
  let fraction = 1e9 + (millis % 1000) * NANOS_PER_MILLI + nanosOf(date);
  while (fraction % 10 === 0) fraction /= 10;
  return `${day}T${time}${fraction === 1 ? "" : `.${String(fraction).slice(1)}`}Z`;
}

/** The codec of a `timestamp` that is stored as Unix time. A write rounds down to the unit. */
export class UnixTime extends Scalar<Date> {
  readonly #unit: "seconds" | "milliseconds";

  constructor(unit: "seconds" | "milliseconds") {
    super();
    this.#unit = unit;
  }

  #fromNumber(number: string): Date | undefined {
    const [count] = scaled(number, this.#unit === "seconds" ? 9 : 6);
    const perMilli = BigInt(NANOS_PER_MILLI);
    const nanos = ((count % perMilli) + perMilli) % perMilli;
    const millis = Number((count - nanos) / perMilli);
    // A later time is far more likely to be in a finer unit than to be meant.
    return millis < END_OF_TIME ? instant(millis, Number(nanos)) : undefined;
  }

  read(json: Reader): Date {
    return this.decodeText(json.number() ?? "");
  }

  override decodeText(text: string): Date {
    const date = isNumber(text) ? this.#fromNumber(text) : undefined;
    return date ?? refuse(`Unix time as a number of ${this.#unit}, within the years 0 to 9999`);
  }

  override check(value: unknown): Date {
    if (isDate(value)) return checkDate(value);
    return this.decodeText(typeof value === "number" ? String(value) : "");
  }

  write(value: unknown): string {
    return this.encode(value);
  }

  override encode(value: unknown): string {
    const date = this.check(value);
    const millis = isLast(date) ? END_OF_TIME - 1 : date.getTime();
    return String(this.#unit === "seconds" ? Math.floor(millis / 1000) : millis);
  }
}
