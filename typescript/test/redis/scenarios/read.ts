// Reads the files of conformance/scenarios, whose README has the format.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { ROOT } from "../../support.js";

export interface Scenario {
  readonly title: string;
  readonly steps: readonly string[];
}

export function readScenarios(): Scenario[] {
  const folder = join(ROOT, "conformance/scenarios");
  return readdirSync(folder)
    .filter((file) => file.endsWith(".yaml"))
    .flatMap((file) =>
      Object.entries<string>(parse(readFileSync(join(folder, file), "utf8"))).flatMap(
        ([title, text]) => runsOf(`${file}: ${title}`, text),
      ),
    )
    .filter(({ title }) => title.includes(process.env.KEYPLAN_SCENARIO ?? ""))
    .filter(({ steps }) => !steps.includes("only rust"));
}

function runsOf(title: string, text: string): Scenario[] {
  const lines = text.split("\n").filter((line) => line !== "" && !line.startsWith("#"));
  const steps = lines.filter((line) => !line.startsWith("with "));
  const rows = lines.flatMap((line) => /^with (.*)/.exec(line)?.[1]?.split(" | ") ?? []);
  if (rows.length === 0) return [{ title, steps }];
  return rows.map((row) => ({
    title: `${title} (${row})`,
    steps: steps.map((step) => step.replace(/\$(\d)/g, (_, n) => row.split("; ")[n - 1] ?? "")),
  }));
}

/** Writes out each `<first..last: text>`. */
export function expand(step: string): string {
  return step.replace(/<(\d+)\.\.(\d+)(?:: ([^>]*))?>/g, (_, first, last, text = "#") =>
    Array.from({ length: last - first + 1 }, (_, n) =>
      text.replaceAll("#", Number(first) + n),
    ).join(", "),
  );
}

/** An integer is a `bigint` only if a `number` would round it. */
export function yaml(text: string): unknown {
  const exact = (_: unknown, value: unknown) =>
    typeof value === "bigint" && Number.isSafeInteger(Number(value)) ? Number(value) : value;
  return parse(text, exact, { intAsBigInt: true });
}

/** The words of a command by hand. */
export function words(line: string): string[] {
  const found = [...line.matchAll(/'([^']*)'|(\S+?),?(?= |$)/g)];
  return found.map(([, quoted, word]) => quoted ?? word ?? "");
}

const UNITS: Record<string, number> = { "": 1, s: 1000, m: 60_000, h: 3_600_000 };

/** The bounds of `1..5` or `~1h`. */
function boundsOf(text: string): [number, number] | undefined {
  const [, low, lowUnit = "", high, unit = ""] =
    /^(?:~|(\d+)([smh]?)\.\.)(\d+)([smh]?)$/.exec(text) ?? [];
  if (high === undefined) return undefined;
  const most = Number(high) * Number(UNITS[unit]);
  return [low ? Number(low) * Number(UNITS[lowUnit]) : Math.max(most - 60_000, 1), most];
}

const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function matches(found: unknown, expected: unknown): boolean {
  if (expected === "_") return true;
  if (Array.isArray(expected)) {
    const isAsLong = Array.isArray(found) && found.length === expected.length;
    return isAsLong && expected.every((item, n) => matches(found[n], item));
  }
  if (isMap(expected)) return matchesMap(found, expected);
  if (typeof found === "object" || expected === null) return found === expected;
  const bounds = boundsOf(String(expected));
  if (bounds) return Number(found) >= bounds[0] && Number(found) <= bounds[1];
  return String(found) === String(expected);
}

function matchesMap(found: unknown, expected: Record<string, unknown>): boolean {
  if (Array.isArray(expected.any_order)) {
    const sorted = (items: unknown[]) => items.map(String).sort();
    return Array.isArray(found) && matches(sorted(found), sorted(expected.any_order));
  }
  if (!isMap(found)) return false;
  const isOpen = ".." in expected || "error" in expected;
  if (!isOpen && Object.keys(found).length !== Object.keys(expected).length) return false;
  return Object.entries(expected).every(([name, value]) => {
    if (name === "says") return String(found.says).includes(String(value));
    return name === ".." || matches(found[name], value);
  });
}

/** Without an expectation, anything but an error will do. */
export function check(found: unknown, expected: string | undefined): void {
  const isRight =
    expected === undefined ? !(isMap(found) && "error" in found) : matches(found, yaml(expected));
  if (isRight) return;
  const text = JSON.stringify(found, (_, value) =>
    typeof value === "bigint" ? `${value}` : value,
  );
  assert.fail(`got ${text.slice(0, 1000)}`);
}
