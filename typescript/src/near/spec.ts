import type { Pattern } from "../key/pattern.js";
import type { Many, Spec } from "../key/spec.js";

/** A service's `near_cache`, as the generator writes it. */
export interface NearSpec {
  readonly service: string;
  readonly mode: "broadcast" | "keys";
  readonly writeThrough?: boolean;
  /** How many bytes the copies may take, and for how many milliseconds each is kept at most. */
  readonly maxSize: number;
  readonly maxAge: number;
  /** The key prefixes that a broadcast covers. */
  readonly prefixes: readonly string[];
  /** More of them, which follow the registry's `prefix`. */
  readonly prefixesAfter?: readonly string[];
  readonly prefix?: Pattern;
  readonly entries: Many<{ readonly spec: Spec }>;
}
