// Building a key, against a validator and a template string.

import { articleBySlug, sessionById } from "../generated/speed.js";
import * as peers from "./peers.js";
import { sessions } from "./samples.js";
import { compare, cycling, heading } from "./timing.js";

/** Both sides end by measuring the key, as a client does, which joins its pieces. */
async function build<P>(
  name: string,
  parts: P[],
  checks: peers.Peers,
  ours: (parts: P) => string,
  byHand: (parts: P) => string,
) {
  const others = Object.entries(checks).map(([peer, check]) => [
    peer,
    cycling(parts, (each) => Buffer.byteLength(byHand(check(each) as P))),
  ]);
  const own = cycling(parts, (each) => Buffer.byteLength(ours(each)));
  await compare(name, 1, own, Object.fromEntries(others));
}

export async function keys(): Promise<void> {
  heading("Build a key");
  await build(
    "An integer",
    sessions.map(({ deviceId }) => ({ id: Number(deviceId), exact: deviceId })),
    peers.idPart,
    ({ exact }) => sessionById({ id: exact }).key,
    ({ id }) => `session:${id}`,
  );
  await build(
    "Two texts",
    sessions.map(({ role, userId }) => ({ site: role, slug: userId })),
    peers.textParts,
    (parts) => articleBySlug(parts).key,
    ({ site, slug }) => `article:${site}:${slug}`,
  );
}
