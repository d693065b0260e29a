version: 1
name: t
x-cache: &cache { role: cache, value: u8, ttl: 1h, source: Postgres }
entries:
  a: { <<: *cache, key: a, ttl: { default: 2h, max: 1h } }
  b: { <<: *cache, key: b, ttl: { default: 30m } }
  c: { <<: *cache, key: c, jitter: 0.1 }
  d: { <<: *cache, key: d, jitter: 100% }
  e: { <<: *cache, key: e, jitter: 10%, ttl: none, allow: { cache-without-ttl: Tiny. } }
  f: { <<: *cache, key: f, ttl_if_none: 30s }
  g: { <<: *cache, key: g, role: kv, jitter: 10% }
  h: { <<: *cache, key: h, value: u8?, ttl_if_none: 2h }
