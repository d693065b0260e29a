version: 1
name: shapes
description: Payloads of many shapes and sizes, for the benchmarks.

types:
  Seen:
    fields: { id: u32, ok: bool }
  Session:
    fields:
      userId: { type: segment, max_len: 64 }
      deviceId: u64
      role: Role
      expiresAt: i64
      verified: bool
      locale: { type: string, min_len: 2, max_len: 16 }
      referrer: string?
      campaign: string?
  Role: { enum: [guest, member, admin] }
  Order:
    fields:
      id: u64
      customer: { type: string, min_len: 1, max_len: 100 }
      note: string?
      lines: { type: list<Line>, min_len: 1 }
  Line:
    fields:
      sku: { type: string, min_len: 1, max_len: 32 }
      title: string
      quantity: { type: u32, min: 1 }
      priceCents: u64
      gift: bool
  Article:
    fields:
      title: { type: string, min_len: 1 }
      paragraphs: list<string>
  Readings:
    fields:
      sensor: string
      values: list<f64>
  Counters:
    fields:
      counts: map<u64>
  Event:
    tag: type
    fields: { id: uuid, at: timestamp }
    variants:
      signed_in: { fields: { userId: string, attempts: u8 } }
      paid: { fields: { orderId: u64, cents: u64 } }
  Placed:
    fields: { orderId: u64, order: Order }

entries:
  seen_by_id: { role: kv, key: "seen:{id}", params: { id: u64 }, value: Seen, ttl: 1h }
  session_by_id: { role: cache, key: "session:{id}", params: { id: u64 }, value: Session, ttl: 1h, source: The database }
  order_by_id: { role: cache, key: "order:{id}", params: { id: u64 }, value: Order, ttl: 1h, source: The database }
  stale_order: { role: cache, key: "stale:{id}", params: { id: u64 }, value: Order, ttl: 1h, stale: { while_loading: 1m }, source: The database }
  shop_order: { role: cache, key: "shop:{shop}:{id}", params: { shop: u64, id: u64 }, value: Order, ttl: 1h, source: The database }
  packed_order: { role: cache, key: "packed:{id}", params: { id: u64 }, value: Order, ttl: 1h, compression: zstd, source: The database }
  visitor: { role: cache, key: "visitor:{id}", params: { id: u64 }, value: Session, ttl: { max: 1d }, source: The database }
  session_hash: { role: kv, key: "hash:{id}", params: { id: u64 }, structure: hash, value: Session, ttl: 1h }
  article_by_slug: { role: kv, key: "article:{site}:{slug}", value: Article, ttl: 1h }
  readings_of: { role: kv, key: "readings:{sensor}", params: { sensor: uuid }, value: Readings, ttl: 1h }
  counters_of: { role: kv, key: "counters:{name}", value: Counters, ttl: 1h }
  usage: { role: meter, key: "usage:{id}", params: { id: u64 }, ttl: 1h, source: none }
  usage_undeduped: { role: meter, key: "hits:{id}", params: { id: u64 }, ttl: 1h, dedupe: none, source: none }
  recent: { role: kv, key: "recent:{id}", params: { id: u64 }, structure: zset, value: u64, ttl: 1h }
  session_changed: { role: pubsub, channel: "sessions:{id}", params: { id: u64 }, value: Session, source: none }
  order_changed: { role: pubsub, channel: "orders:{id}", params: { id: u64 }, value: Order, source: none }
  events: { role: stream, key: events, value: Event, retain: all, source: none, groups: { readers: {} } }
  placements: { role: stream, key: placements, value: Placed, retain: all, source: none, groups: { readers: {} } }
  capped: { role: stream, key: capped, value: Event, retain: { len: 1000, lossy: true }, source: none }
  quota: { role: kv, key: "quota:{{{org}}}:{team}", params: { org: u64, team: u64 }, value: u64, ttl: 1h }
  unbounded: { role: limit, key: "unbounded:{id}", params: { id: u64 }, rate: 1000000000/1h }
  hourly: { role: limit, key: "hourly:{id}", params: { id: u64 }, rate: 1/1h }
  nightly: { role: lock, key: "nightly:{id}", params: { id: u64 }, ttl: 30s }

scopes:
  shop_data: { params: [shop], entries: [shop_order] }

scripts:
  take_quota:
    file: take_quota.lua
    keys: { org: quota, team: quota }
    writes: [org, team]
    args: { amount: u64, limit: u64 }
    returns: bool

services:
  shop:
    runs: [take_quota]
    writes: [seen_by_id, session_by_id, order_by_id, stale_order, shop_order, packed_order, shop_data, visitor, session_hash, article_by_slug, readings_of, counters_of, usage, usage_undeduped,
      recent, session_changed, order_changed, events, placements, capped, quota, unbounded, hourly, nightly]
    near_cache: { entries: [session_by_id, order_by_id] }
