// Seeded payloads, of the shapes and sizes that the Rust benchmarks use.

import {
  type Article,
  type Counters,
  type Event,
  type Order,
  type Readings,
  Role,
  type Session,
} from "../generated/speed.js";
import { seeded } from "../support.js";

const random = seeded(7);

export function times<T>(count: number, make: () => T): T[] {
  return Array.from({ length: count }, make);
}

function word(shortest: number, longest: number): string {
  const length = shortest + random(longest - shortest);
  return String.fromCharCode(...times(length, () => 97 + random(26)));
}

function words(count: number): string {
  return times(count, () => word(3, 9)).join(" ");
}

export const sessions = times<Session>(64, () => ({
  userId: word(8, 20),
  deviceId: BigInt(random(1e8)),
  role: Role.values[random(3)] as Role,
  expiresAt: BigInt(1.7e9 + random(2e8)),
  verified: random(2) === 0,
  locale: "en-GB",
  ...(random(4) === 0 && { campaign: word(4, 10) }),
}));

const order = (lines: number): Order => ({
  id: BigInt(random(2 ** 40)),
  customer: words(2),
  lines: times(lines, () => ({
    sku: word(8, 13),
    title: words(4),
    quantity: 1 + random(11),
    priceCents: BigInt(100 + random(99_900)),
    gift: random(2) === 0,
  })),
});

export const orders = times(16, () => order(15));

export const events = times<Event>(64, () => {
  const hex = (count: number) => times(count, () => random(16).toString(16)).join("");
  const shared = {
    id: [8, 4, 4, 4, 12].map(hex).join("-"),
    at: new Date(2 ** 40 + random(2 ** 40)),
  };
  return random(2) === 0
    ? { type: "signed_in", ...shared, userId: word(8, 20), attempts: random(5) }
    : { type: "paid", ...shared, orderId: BigInt(random(2 ** 40)), cents: BigInt(random(1e5)) };
});

export const largeOrder = order(10_000);

const articlesOf = (paragraph: () => string) =>
  times<Article>(16, () => ({ title: words(5), paragraphs: times(6, paragraph) }));

export const articles = {
  plain: articlesOf(() => words(40)),
  escaped: articlesOf(() => times(4, () => `${words(8)} "${words(2)}"`).join("\n")),
  chinese: articlesOf(() => String.fromCharCode(...times(80, () => 0x4e00 + random(5000)))),
};

/** Half have all their digits, and half are rounded. */
export const readings = times<Readings>(16, () => ({
  sensor: word(6, 12),
  values: times(100, () => random(1e7) / (random(2) === 0 ? 100 : 7919)),
}));

export const counters = times<Counters>(16, () => ({
  counts: new Map(times(50, () => [word(6, 16), BigInt(random(1e6))])),
}));
