// Seeded payloads, of the shapes and sizes that the Rust benchmarks use.

import { type Event, type Order, Role, type Session } from "../generated/speed.js";
import { seeded } from "../support.js";

const random = seeded(7);

function times<T>(count: number, make: () => T): T[] {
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

export const orders = times<Order>(16, () => ({
  id: BigInt(random(2 ** 40)),
  customer: words(2),
  lines: times(15, () => ({
    sku: word(8, 13),
    title: words(4),
    quantity: 1 + random(11),
    priceCents: BigInt(100 + random(99_900)),
    gift: random(2) === 0,
  })),
}));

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
