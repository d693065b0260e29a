// Checks each kind of parameter, and turns it into words. Bad input throws `Invalid`.

import { Buffer } from "node:buffer";
import { randomUUID } from "node:crypto";
import { type Codec, checkSize, type RecordCodec } from "../codec/codec.js";
import { Invalid, inside } from "../invalid.js";
import type { Spec } from "../key/spec.js";
import { Member } from "../roles/member.js";
import type { Scored } from "../roles/sorted-set.js";
import { KINDS } from "../rows.js";
import { checkId, idRange } from "../stream/entries.js";
import type { Argument } from "../transport/command.js";
import { bytes, list, type Reply } from "../transport/reply.js";
import { checkCount, checkInteger, checkItems, checkPairs, checkText } from "./checks.js";
import type { Call } from "./plan.js";
import { type Range, ranks, scores } from "./range.js";
import { type Cost, costWords } from "./rate.js";
import { encode, encodeFlat } from "./values.js";

export const MAX_I64 = 2n ** 63n - 1n;
const MAX_U64 = 2n ** 64n - 1n;
const MAX_ID_BYTES = 512;
/** A script can pass on fewer than 8,000 values. */
const MAX_FIELDS = 3500;

/** The row says which of the two the entry's codec is. */
export type AnySpec = Spec<Codec<unknown> & RecordCodec<unknown>>;

type Writer = (given: never, call: Call) => readonly Argument[];

/** Stands for a missing count that stays missing, so that the caller can load it. */
export const STAYS_MISSING: unique symbol = Symbol("stays missing");

/** Sixteen characters. It is short because a meter stores one in each receipt. */
export function randomId(): string {
  const uuid = randomUUID();
  return Buffer.from(uuid.slice(0, 8) + uuid.slice(9, 13) + uuid.slice(24), "hex").toString(
    "base64url",
  );
}

const name = (given: unknown) => checkText(given, "a field name");
const amount = (what: string, given: unknown, min = 0n, max = MAX_I64) =>
  inside(what, () => checkInteger(given, min, max));

function score(given: unknown): number {
  if (Number.isFinite(given)) return given as number;
  throw new Invalid("a finite score");
}

export const PARAMS = {
  Value: (given, { spec }) => [encode(spec, given)],
  Values: (given, { spec }) => checkItems(given).map((item) => encode(spec, item)),
  Member: (given, { spec }) => [Member.write(spec, given)],
  Members: (given, { spec }) => checkItems(given).map((item) => Member.write(spec, item)),
  ScoredMembers: (given, { spec }) =>
    checkItems<Scored<unknown>>(given).flatMap((item) => [
      score(item?.score),
      Member.write(spec, item.member),
    ]),
  Name: (given) => [name(given)],
  Names: (given) => checkItems(given).map(name),
  Items: (given, { spec }) =>
    checkPairs(given).flatMap(([field, value]) => [name(field), encode(spec, value)]),
  Record(given, { spec }) {
    const fields = encodeFlat(spec, given);
    const present = new Set(fields.filter((_, place) => place % 2 === 0));
    const absent = spec.codec.names.filter((name) => !present.has(name));
    return [absent.length, ...absent, ...fields];
  },
  Field(given, { spec }) {
    spec.codec.field(given);
    return [given];
  },
  FieldValue(given, { spec, args }) {
    const encoded = spec.codec.field(args[0] as string).encodeField(given);
    const words = encoded === undefined ? [] : [encoded];
    checkSize(words, spec.maxSize);
    return words;
  },
  Contents: (given, { spec }): Argument[] => [KINDS[spec.kind].write, ...parts(given, spec)],
  Event(given, { spec }) {
    const fields = encodeFlat(spec, given);
    if (fields.length > 0 && fields.length <= 2 * MAX_FIELDS) return fields;
    throw new Invalid(`a stream entry of 1 to ${MAX_FIELDS} fields`);
  },
  Score: (given) => [score(given)],
  Scores: scores,
  Ranks: ranks,
  Count: (given) => [checkCount(given)],
  First: (given) => ranks({ lt: checkCount(given) }),
  Last: (given) => (checkCount(given) === 0 ? ranks({ lt: 0 }) : [-given, -1]),
  AllButLast: (given) => [0, -1 - checkCount(given)],
  Increment(given, { spec }) {
    const by = checkInteger(given, -MAX_I64 - 1n, MAX_I64);
    const [min, max] = spec.bounds ?? [-MAX_I64 - 1n, MAX_I64];
    return [by, min, max, min - by, max - by, ifMissing(spec)];
  },
  Amount: (given) => [amount("amount", given)],
  Deduction(given) {
    const taken = amount("amount", given, 0n, MAX_U64);
    return [taken > MAX_I64 ? MAX_I64 : taken];
  },
  Limit: (given) => [amount("limit", given)],
  Unit: (given) => [amount("unit", given, 1n)],
  OperationId(options, call) {
    const { dedupe, callerDedupe = 0 } = call.spec;
    const own = callersId(options);
    if (own !== undefined && dedupe === undefined) {
      throw new Invalid("no id, since the meter has `dedupe: none`");
    }
    call.id = own ?? (dedupe === undefined ? "" : randomId());
    return [own === undefined ? (dedupe ?? 0) : callerDedupe, call.id];
  },
  Start(given) {
    if (given === undefined) return [];
    return [given === STAYS_MISSING ? "?" : amount("orLoad", given)];
  },
  Cost: (given: Cost, { spec }) => costWords(given, spec),
  Token: (given: string) => [given],
  Stored(given: Reply, { spec }): Argument[] {
    const parts = given instanceof Uint8Array ? [given] : list(given).map(bytes);
    return [...parts, parts.length, KINDS[spec.kind].structure];
  },
  Id: (given) => [checkId(given)],
  Ids: idRange,
  IdsBackwards: (given: Range<string>) => idRange(given).reverse(),
  Group: (given, { spec }) => [groupOf(spec, given).name],
  Timeout: () => [],
} satisfies Record<string, Writer>;

export type Param = keyof typeof PARAMS;

/** The parameters that take any number of items. */
export const LISTS: readonly Param[] = ["Values", "Members", "ScoredMembers", "Names", "Items"];

/** The arguments of the command that fills a missing collection. */
export function parts(given: unknown, spec: AnySpec): readonly Argument[] {
  const param = { Map: "Items", Set: "Members", SortedSet: "ScoredMembers" } as const;
  return PARAMS[param[spec.kind as keyof typeof param] ?? "Values"](
    given as never,
    { spec } as Call,
  );
}

export function groupOf({ groups = [] }: Spec, name: unknown) {
  const group = groups.find((group) => group.name === name);
  if (group === undefined) throw new Invalid("the name of a declared group");
  return group;
}

/** What a missing integer counts as. A cached string stays missing. */
function ifMissing(spec: AnySpec): Argument {
  if (spec.kind === "String" && spec.role === "cache") return "";
  return spec.hasDefault ? encode(spec, spec.codec.absent()) : 0;
}

/** An id that is passed and undefined is a mistake, and a random one would hide it. */
function callersId(options: { id?: unknown } | undefined): string | undefined {
  if (options === undefined) return undefined;
  if (typeof options !== "object" || options === null) {
    throw new Invalid("options, such as `{ id }`");
  }
  if (!("id" in options)) return undefined;
  const id = checkText(options.id, "an operation id");
  if (id !== "" && Buffer.byteLength(id) <= MAX_ID_BYTES) return id;
  throw new Invalid(`an operation id of 1 to ${MAX_ID_BYTES} bytes`);
}
