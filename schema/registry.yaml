# yaml-language-server: $schema=registry.schema.json
version: 1
name: flux
description: |
  The Redis keyspace of a chat and speech service that bills in Flux credits.
  Postgres holds the truth about balances, ledgers, orders and messages.

output:
  rust: ../generated-example/src/keys.rs
  markdown: ../generated-example/INVENTORY.md

params:
  user_id: UserId

types:
  UserId: { type: segment, max_len: 64, description: The id of an account. }

  Voice:
    fields:
      id: { type: string, min_len: 1 }
      name: string
      languages: { type: list<string>, default: [] }
      previewUrl: string?

  Product:
    fields:
      id: u64
      title: { type: string, min_len: 1, max_len: 200 }
      priceCents: u32
      state: ProductState
  ProductState: { enum: [draft, on_sale, retired] }

  BroadcastMessage:
    description: Tells the other instances that a chat has new messages.
    fields:
      userId: UserId
      payload: NewMessages
  NewMessages:
    fields:
      chatId: { type: string, min_len: 1 }
      messages: list<json>
      fromSeq: u64
      toSeq: u64

  BillingEvent:
    tag: event_type
    fields:
      event_id: uuid
      user_id: UserId
      request_id: string?
      occurred_at: timestamp
    variants:
      flux.debited: { fields: { payload: BalanceChange } }
      flux.credited: { fields: { payload: BalanceChange } }
      checkout.completed: { fields: { payload: Checkout } }
  BalanceChange:
    fields:
      amount: { type: u64, min: 1 }
      balanceAfter: i64?
      metadata: json?
  Checkout:
    fields:
      sessionId: { type: string, min_len: 1, sensitive: true }
      amount: u64
      currency: { type: string, pattern: "[a-z]{3}" }

entries:
  user_flux:
    role: cache
    description: A user's Flux balance, for reads that can be a minute old.
    owner: billing
    key: "user:{user_id}:flux"
    value: i64
    ttl: 60s
    source: Postgres, table user_flux

  upstream_voices:
    role: cache
    description: The voices that a speech model offers. Only a successful reply is stored.
    owner: speech
    key: "tts:voices:upstream:{model}"
    params: { model: string }
    value: list<Voice>
    ttl: 600s
    source: The speech provider's API

  product_by_id:
    role: cache
    description: A product as the shop shows it.
    owner: shop
    key: "product:{id}"
    params: { id: u64 }
    value: Product
    ttl: 1h
    source: Postgres, table products

  chars_per_flux:
    role: kv
    description: How many spoken characters cost one Flux.
    owner: billing
    key: "config:TTS_CHARS_PER_FLUX"
    value: { type: u32, min: 1 }
    default: 1000
    ttl: none
    source: The price list in the deployment repository

  config:
    role: kv
    description: A setting that has no entry of its own.
    owner: platform
    key: "config:{name}"
    yields_to: [chars_per_flux]
    value: json
    ttl: none
    source: The settings in the deployment repository

  tts_debt:
    role: meter
    description: Spoken characters that do not yet add up to a whole Flux.
    owner: billing
    key: "user:{user_id}:flux-meter:tts:debt"
    ttl: 24h
    source: Postgres, table flux_ledger. Less than one Flux is forgiven on expiry.

  chat_broadcast:
    role: pubsub
    description: Wakes the instance that holds a user's WebSocket.
    owner: chat
    channel: "chat:{user_id}:broadcast"
    value: BroadcastMessage
    source: Postgres, table messages. Clients catch up by pulling from their last sequence number.

  billing_events:
    role: stream
    description: Billing facts for the ledger writer.
    owner: billing
    key: "billing-events"
    value: BillingEvent
    retain: { len: 100000 }
    source: Postgres, table flux_ledger
    groups:
      ledger: { service: ledger_writer, description: Writes the audit trail to Postgres. }

services:
  api:
    description: HTTP and WebSocket front end.
    reads: [chars_per_flux, config, chat_broadcast]
    writes: [user_flux, upstream_voices, tts_debt, chat_broadcast, billing_events]
    lists: [tts_debt]
    near_cache:
      entries: [chars_per_flux, config]
  admin:
    description: Back office.
    writes: [chars_per_flux, config, product_by_id]
  ledger_writer:
    reads: [billing_events]
  catalog:
    description: Serves product pages.
    writes: [product_by_id]
    near_cache:
      entries: [product_by_id]
      write_through: true
