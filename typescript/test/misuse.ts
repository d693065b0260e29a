// This file is only type-checked. Each marked line must be an error.

import type { StandardSchemaV1 } from "@standard-schema/spec";
import * as app from "./generated/example.js";
import { type Prefix, setting } from "./generated/prefixed.js";
import * as roles from "./generated/roles.js";
import type { Everything } from "./generated/shapes.js";

const userId = app.UserId.parse("u_42");

export function keys(prefix: Prefix, text: string) {
  // @ts-expect-error Text is no checked id.
  app.userFlux({ userId: text });
  // @ts-expect-error A part is missing.
  app.userFlux({});
  // @ts-expect-error A part is misspelled.
  app.userFlux({ user_id: userId });
  // @ts-expect-error A `u64` is a bigint.
  app.productById({ id: 7 });
  // @ts-expect-error It has no parts.
  app.billingEvents({ userId });
  // @ts-expect-error The prefix is missing.
  setting({ name: text });
  // @ts-expect-error The prefix has an enum.
  setting({ ...prefix, env: "test", name: text });
  setting({ ...prefix, name: text });

  const flux = app.userFlux({ userId });
  // @ts-expect-error A key cannot be changed.
  flux.key = text;
  // @ts-expect-error A key of one entry is no key of another.
  flux satisfies app.TtsDebtKey;

  const found = app.AnyKey.parse(text);
  if (found.entry === "product_by_id") found.params.id satisfies bigint;
  // @ts-expect-error It may be another entry's.
  found.params.id satisfies bigint;
}

export function operations(id: string) {
  return [
    // @ts-expect-error A channel keeps nothing.
    app.chatBroadcast({ userId }).get,
    // @ts-expect-error A meter is only changed by its own operations.
    app.ttsDebt({ userId }).set,
    // @ts-expect-error Only a cache loads.
    roles.token({ id }).getOrLoad,
    // @ts-expect-error A cache is no lock.
    app.userFlux({ userId }).setIfAbsent,
    // @ts-expect-error Text cannot be incremented.
    roles.token({ id }).increment,
    // @ts-expect-error The registry fixes its TTL.
    app.userFlux({ userId }).withTtl,
    // @ts-expect-error Its TTL is not optional.
    roles.flexible({ id }).withoutTtl,
    // @ts-expect-error A write needs a TTL first.
    roles.lock({ id }).set(undefined as never, "mine"),
    // @ts-expect-error It has no groups.
    roles.recent({ id }).consume,
    roles.lock({ id }).withTtl(1000),
    roles.lock({ id }).withoutTtl(),
  ];
}

export function payloads(product: app.Product, event: app.BillingEvent) {
  // @ts-expect-error It is no value of the enum.
  app.Product.toJson({ ...product, state: "sold" });
  // @ts-expect-error Fields have their wire names.
  app.Product.toJson({ id: 1n, title: "Tea", price_cents: 450, state: "draft" });
  // @ts-expect-error Only some variants have it.
  event.payload.currency;
  if (event.event_type === "checkout.completed") event.payload.currency satisfies string;

  const schema = app.Product satisfies StandardSchemaV1<app.Product.Input, app.Product>;
  product satisfies StandardSchemaV1.InferOutput<typeof schema>;
}

type Input<S extends StandardSchemaV1> = StandardSchemaV1.InferInput<S>;

export function inputs(event: app.BillingEvent, everything: Everything) {
  "u_42" satisfies Input<typeof app.UserId>;
  ({ id: 7, title: "Tea", priceCents: 450, state: "draft" }) satisfies Input<typeof app.Product>;
  ({ id: "v", name: "Ann", previewUrl: null }) satisfies Input<typeof app.Voice>;
  ({ ...everything, at: "2030-01-31T12:00:00Z", counts: { a: 1 }, limits: {} }) satisfies Input<
    typeof Everything
  >;
  event satisfies Input<typeof app.BillingEvent>;
  // @ts-expect-error A field without a default is missing.
  ({ id: "v" }) satisfies Input<typeof app.Voice>;
  // @ts-expect-error An id is text.
  42 satisfies Input<typeof app.UserId>;
}
