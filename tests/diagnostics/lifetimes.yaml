version: 1
name: t
x-kv: &kv { role: kv, value: u8, source: none }
x-stream: &stream { role: stream, value: u8, source: none }
entries:
  a: { <<: *kv, key: a, ttl: 60 }
  b: { <<: *kv, key: b, ttl: 0s }
  c: { <<: *kv, key: c, ttl: 5M }
  d: { <<: *kv, key: d, ttl: forever }
  e: { <<: *kv, key: e, ttl: 1500us }
  f: { <<: *kv, key: f, ttl: 9999y }
  g: { <<: *kv, key: g, ttl: { optional: true } }
  h: { <<: *kv, key: h, ttl: none, ttl_from: access, max_size: 1000 }
  i: { <<: *stream, key: i, retain: 100 }
  j: { <<: *stream, key: j, retain: { len: "10,000" } }
  k: { <<: *stream, key: k, retain: all, ttl: 1h, groups: { g: { max_attempts: 0, service: nobody } } }
