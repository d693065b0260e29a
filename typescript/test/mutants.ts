// Seeded changes to stored values. `KEYPLAN_SEED` and `KEYPLAN_MUTANTS` give other and longer runs.

import { readCases, type Stored, seeded, strings } from "./support.js";

const SEED = Number(process.env.KEYPLAN_SEED ?? 1);
export const MUTANTS_PER_GROUP = Number(process.env.KEYPLAN_MUTANTS ?? 300);

export const random = seeded(SEED);
export const pick = <T>(items: readonly T[]) => items[random(items.length)] as T;
export const digits = (count: number) => Array.from({ length: count }, () => random(10)).join("");
const two = (bound: number) => String(random(bound)).padStart(2, "0");

const CHARACTERS = [
  ...'{}[]",:\\ \n\t\0\x7f-+.0019eEabcxzAZTKſé٣用\u00a0\u2028\ue000\ufeff\ufffd😀',
];
const WORDS =
  String.raw`null true false NaN -Infinity [] {} "" "a" [1] {"x":1,"y":2} "__proto__" "9" "10"
  "kind" "point" "x" "a":1, "x":0, ,"new":[{}] "\ud83d" \ud83d \ude00 \u0041 \n \/ -0 1.0 1e2 255 256
  9007199254740993 18446744073709551615 -9223372036854775808 1e400`.split(/\s+/);

export function float(): string {
  const bits = Uint32Array.of(random(2 ** 32), random(2 ** 32));
  const any = new Float64Array(bits.buffer)[0];
  return pick([
    `${any}`,
    `${random(1000)}e${random(50) - 25}`,
    `${random(99)}.${digits(random(20))}`,
  ]);
}

function timestamp(): string {
  const year = pick(["0000", "1900", "1969", "2000", "2024", "9999", "+10000", digits(4)]);
  const day = pick(["01-01", "02-29", "12-30", "12-31", `${two(14)}-${two(33)}`]);
  const seconds = pick(["", `:${two(62)}`, `:${two(60)}.${digits(random(12))}`]);
  const zone = pick(["Z", "Z", "", " UTC", `+${two(25)}`, `-${two(24)}:${two(61)}`, "+0530[a/b]"]);
  return `${year}-${day}T${two(25)}:${two(61)}${seconds}${zone}`;
}

const TOKEN = /"(?:[^"\\]|\\.)*"|[\w.:+-]*\w/g;

/** Changes one thing. Bytes are handled as Latin-1, so that a change can break their UTF-8. */
export function mutate(bytes: Buffer): Buffer {
  const text = bytes.toString("latin1");
  const token = pick([...text.matchAll(/[^\s{}[\],:]+/g), ...text.matchAll(TOKEN), undefined]);
  const at = random(text.length + 1);
  const [start, end] =
    token && random(2) ? [token.index, token.index + token[0].length] : [at, at + random(2)];
  const quote = text[start] === '"' ? '"' : "";
  const middle = pick([
    () => "",
    () => pick(CHARACTERS),
    () => pick(CHARACTERS),
    () => pick(WORDS),
    () => pick(WORDS),
    () => digits(1 + random(random(40) + 1)),
    () => float(),
    () => quote + timestamp() + quote,
  ])();
  const inserted = random(8) ? Buffer.from(middle).toString("latin1") : text.slice(random(at), at);
  return Buffer.from(text.slice(0, start) + inserted + text.slice(end), "latin1");
}

export function mutateAll(seed: Buffer[], isFlat: boolean, others: Buffer[][]): Buffer[] {
  if (isFlat && (seed.length === 0 || random(4) === 0)) {
    return [...seed.slice(2 * random(2)), ...pick(others).slice(0, 2 * random(3))];
  }
  const chosen = random(seed.length);
  const changed = seed.map((bytes, index) => (index === chosen ? mutate(bytes) : bytes));
  return random(4) === 0 ? mutateAll(changed, isFlat, others) : changed;
}

/** Each group of the common cases, with the values to start from. */
export function valueSeeds() {
  return readCases<{ stored: Stored; written?: Stored }>("values").map((group) => {
    // A valid case counts twice, since most changes make it invalid.
    const seeds = group.cases.flatMap(({ stored, written }) =>
      (written ? [stored, written] : [stored]).map(strings),
    );
    return { group, seeds, isFlat: Array.isArray(group.cases[0]?.stored) };
  });
}
