import { shareAcrossCopies } from "./copies.js";

/** One step towards a fault: a field's name, an index, or a map's key. */
export type Step = string | number | MapKey;

/** A map's key in a path. It is data, so it is kept where no logger finds it. */
export class MapKey {
  readonly #name: string;

  constructor(name: string) {
    this.#name = name;
  }

  reveal(): string {
    return this.#name;
  }
}

/** Stands in a path for a map's key that is not known. */
export const MAP_VALUE = new MapKey("*");

/**
 * A key part or a value that does not fit its declaration.
 *
 * It says where and what was expected. It never shows the offending value, nor a map's key, so it
 * is safe to log.
 */
export class Invalid extends Error {
  override readonly name = "Invalid";
  /** What should have been there, such as `an integer from 0 to 255`. */
  readonly expected: string;
  /** The steps from the whole value to the fault. */
  readonly steps: readonly Step[];
  /** Where the fault is, such as `payload.messages[3].id`. A map's key shows as `[*]`. */
  readonly path: string;
  /** The entry or type that was being read or written. */
  readonly subject: string | undefined;

  constructor(expected: string, steps: readonly Step[] = [], subject?: string) {
    const path = steps.map(showStep).join("");
    const place = steps.length > 0 ? `at \`${path}\`: ` : "";
    super(`${subject === undefined ? "" : `${subject}: `}${place}expected ${expected}`);
    this.expected = expected;
    this.steps = steps;
    this.path = path;
    this.subject = subject;
  }

  static {
    shareAcrossCopies(Invalid, "Invalid");
  }
}

function showStep(step: Step, index: number): string {
  if (typeof step === "string") return index === 0 ? step : `.${step}`;
  return typeof step === "number" ? `[${step}]` : "[*]";
}

/** Puts `step` before the path of an `Invalid`. Any other error passes through. */
export function within(error: unknown, step: Step): unknown {
  return error instanceof Invalid ? new Invalid(error.expected, [step, ...error.steps]) : error;
}

/** Runs the work that is `step` further down. */
export function inside<T>(step: Step, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw within(error, step);
  }
}

/** Names the entry or type of an `Invalid`. Any other error passes through. */
export function about(error: unknown, subject: string): unknown {
  return error instanceof Invalid ? new Invalid(error.expected, error.steps, subject) : error;
}

export const MISSING = "this field, but it is missing";
export const REPEATED = "this field once, but it is repeated";
