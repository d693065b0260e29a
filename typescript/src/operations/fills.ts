// The scripts that store loaded values.

import type { Encoded } from "../codec/codec.js";
import { FILL_RECORD, FILL_STRINGS } from "../lua.js";
import { type Command, call } from "../transport/command.js";
import type { Expiry } from "./expiry.js";
import { scripted } from "./plan.js";
import type { LoadKey } from "./whole.js";

/** One call stores no more than about this, so that it holds up the server only briefly. */
const MOST_KEYS = 128;
const MOST_BYTES = 64 << 10;

/** A loaded value, which is stored if its lease still holds the token. */
export interface Fill {
  readonly key: LoadKey;
  readonly lease: string;
  readonly token: string;
  readonly ttl: Expiry;
  readonly encoded: Encoded | Encoded[];
}

/** The call for one key. */
export function fillOne(fill: Fill): Command {
  const { key, lease, token, ttl, encoded } = fill;
  const command = Array.isArray(encoded)
    ? scripted(key, FILL_RECORD, [token, ...encoded], ttl, [lease])
    : strings([fill]);
  return { ...command, isOptional: true };
}

/** Fewer calls, on keys of any slots. There are none if a key is a hash. */
export function fillMany(fills: readonly Fill[]): Command[] | undefined {
  if (fills.some(({ encoded }) => Array.isArray(encoded))) return undefined;
  const largest = fills.reduce((most, { encoded }) => Math.max(most, encoded.length), 1);
  const size = Math.min(Math.ceil(MOST_BYTES / largest), MOST_KEYS);
  return Array.from({ length: Math.ceil(fills.length / size) }, (_, index) =>
    strings(fills.slice(index * size, (index + 1) * size)),
  );
}

function strings(fills: readonly Fill[]): Command {
  const keys = [...fills.map(({ key }) => key.key), ...fills.map(({ lease }) => lease)];
  const args = fills.flatMap(({ token, ttl, encoded }) => [token, ttl, encoded as Encoded]);
  return call(FILL_STRINGS, keys, args);
}
