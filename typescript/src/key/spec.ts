import type { Pattern } from "./pattern.js";

/**
 * An array whose literal the compiler types as a tuple. As a plain array it would compare each pair
 * of items, and give up at a thousand.
 */
export type Many<T> = readonly [] | readonly T[];

/** What an entry is for. */
export type Role = "cache" | "kv" | "meter" | "pubsub" | "stream" | "limit" | "lock" | "external";

/** What an entry's keys hold. */
export type Kind =
  | "String"
  | "Record"
  | "Map"
  | "Set"
  | "SortedSet"
  | "List"
  | "Meter"
  | "Stream"
  | "Channel"
  | "Limit"
  | "Lock"
  | "Scope"
  | "External";

/** How much a limit allows. */
export interface Rate {
  /** How many units are allowed in each period. */
  readonly count: number;
  /** The period, in milliseconds. */
  readonly per: number;
  /** The size of a token bucket. Without one, no period ever has more than `count`. */
  readonly burst?: number;
}

/** A stream's consumer group. */
export interface Group {
  readonly name: string;
  readonly retryAfter: number;
  readonly maxAttempts: number;
  readonly startsAtNew?: boolean;
  readonly orderedBy?: string;
  /** How long one call of a handler may take. */
  readonly timeout?: number;
}

/**
 * An entry's declaration, as the generator writes it. The fields mirror those of the registry, and
 * one that does not apply is left out. Durations are in milliseconds.
 */
export interface Spec<C = unknown> {
  /** The entry's name in the registry. */
  readonly name: string;
  readonly role: Role;
  readonly kind: Kind;
  readonly pattern: Pattern;
  /** Whether two sets of parameters may build one key, which then does not tell its parameters. */
  readonly isAmbiguous?: true;
  /** Of the value, a member, a map's item, a message or an event. It does not check `maxSize`. */
  readonly codec: C;
  /** The size of the largest encoded value, in bytes. */
  readonly maxSize: number;
  /** For each operation, the name of its row in the catalogue, and its form for this entry. */
  readonly operations: Readonly<Record<string, string>>;
  /** The TTL of a write for which the caller passes none. */
  readonly ttl?: number;
  /** Present if the caller may pass a TTL: the longest, and whether it may be "never". */
  readonly callerTtl?: { readonly max: number; readonly optional: boolean };
  /** What restarts the TTL, if that is not each write. */
  readonly ttlFrom?: "create" | "access";
  /** The greatest share, in percent, by which a cache shortens a TTL at random. */
  readonly jitter?: number;
  /** How long a cache keeps a `null`. */
  readonly ttlIfNone?: number;
  /** Whether a missing key reads as `codec.absent()`. */
  readonly hasDefault?: true;
  /** The range, within `i64`, of an integer that `increment` can change. */
  readonly bounds?: readonly [min: bigint, max: bigint];
  /** Whether members with different bytes can read as one value. */
  readonly hasSpellings?: true;
  /** The caches whose key with the same parameters goes when this one changes. */
  readonly invalidates?: () => Many<{ readonly spec: Spec }>;
  /** The entries whose keys this one refuses. */
  readonly yieldsTo?: () => Many<{ readonly spec: Spec }>;
  /** How long a meter remembers an operation with a random id, and one with the caller's. */
  readonly dedupe?: number;
  readonly callerDedupe?: number;
  readonly sharded?: true;
  /** Whether the registry says `cluster: false`. */
  readonly singleServer?: true;
  /** How much of a stream is kept, if not all. */
  readonly retain?: { readonly len: bigint } | { readonly age: number };
  /** Whether trimming may remove entries that a group has not acknowledged. */
  readonly lossy?: true;
  readonly groups?: readonly Group[];
  readonly rate?: Rate | "caller";
  /** What a limit answers while Redis is down. */
  readonly ifDown?: "allow" | "deny";
  /** For how long after its TTL a cache's old value is given out. Either can be 0. */
  readonly stale?: { readonly whileLoading: number; readonly ifError: number };
  /** Present if other processes wait for a load too. */
  readonly singleFlight?: "fleet";
  /** For how long after an invalidation a cache's loads are not stored. */
  readonly sourceLag?: number;
  /** A value of up to `over` bytes stays plain. */
  readonly compression?: { readonly with: "zstd" | "gzip"; readonly over: number };
  /** The scopes that a cache is in. */
  readonly scopes?: () => Many<{ readonly spec: Spec }>;
}
