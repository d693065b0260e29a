// JSON numbers in any spelling, read exactly from their digits.

const PARTS = /^(-?)(\d+)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/;
/** More digits than any integer or time has. */
const TOO_MANY = 41;

/**
 * A JSON number times ten to the power of `shift`, cut towards zero, and whether nothing was cut.
 * One that is too large saturates.
 */
export function scaled(number: string, shift: number): [value: bigint, isExact: boolean] {
  const [, sign, whole = "", fraction = "", exponent = "0"] = PARTS.exec(number) ?? [];
  const digits = whole + fraction;
  const first = digits.search(/[1-9]/);
  if (first < 0) return [0n, true];
  const point = Math.max(whole.length + Number(exponent) + shift, first);
  const length = Math.min(point - first, TOO_MANY);
  const kept = digits.slice(first, first + length).padEnd(length, "0");
  return [BigInt(`${sign}0${kept}`), !/[1-9]/.test(digits.slice(point))];
}

/** The integer that a float such as `3.0` or `1e3` stands for, or else why there is none. */
export function wholeNumber(number: string): bigint | string {
  const [value, isExact] = scaled(number, 0);
  if (!isExact) return ", but it has a fraction";
  // Lua and Redis's cjson round an integer of 15 or 16 digits to 14, and write it like this.
  const isRounded = /^-?\d\.\d{0,12}[1-9][eE]\+1[45]$/.test(number);
  if (Number.isSafeInteger(Number(value)) && !isRounded) return value;
  return /[.eE]/.test(number) ? ", but it is a float so large that it may have lost digits" : "";
}

/** The shortest text that reads back as `value`, with a point or an exponent, as Rust writes it. */
export function formatFloat(value: number): string {
  const size = Math.abs(value);
  if (size === 0) return Object.is(value, 0) ? "0.0" : "-0.0";
  if (size < 1e-5 || size >= 1e16) return value.toExponential();
  return Number.isInteger(value) ? `${value}.0` : `${value}`;
}
