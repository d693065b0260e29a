version: 1
name: t
x-cache: &cache { role: cache, source: Postgres, ttl: 5m, value: string }
entries:
  ageless: { <<: *cache, key: a, ttl: none, stale: { if_error: 1d }, allow: { cache-without-ttl: Meant } }
  window: { <<: *cache, key: b, ttl_from: create, stale: { if_error: 1d } }
  bare: { <<: *cache, key: c, stale: 1m, single_flight: cluster }
  pieces: { <<: *cache, key: d, structure: set, partial: true, source_lag: 2s }
  setting: { role: kv, key: e, value: string, ttl: 1h, stale: { if_error: 1d } }
  members: { <<: *cache, key: f, structure: set, compression: zstd }
  blob: { <<: *cache, key: g, value: bytes, compression: gzip }
  number: { <<: *cache, key: h, value: u64, compression: gzip }
  unnamed: { <<: *cache, key: i, compression: { over: 2KiB } }
  packed: { <<: *cache, key: j, compression: zstd }
  old: { <<: *cache, key: k, stale: { while_loading: 1m } }
  lagging: { <<: *cache, key: l, source_lag: 2s }
scripts:
  peek: { lua: "return 1", keys: { a: packed, b: old, c: lagging }, writes: [c] }
