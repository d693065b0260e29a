version: 1
name: t
x-cache: &cache { role: cache, value: u8, ttl: 1h, source: A table }
entries:
  a: { <<: *cache, key: "a:{id}", invalidates: [a, b, c, d, f] }
  b: { <<: *cache, key: "b:{user}" }
  c: { role: kv, key: "c:{id}", value: u8, ttl: 1h, invalidates: [a] }
  d: { <<: *cache, key: "d:{id}", invalidates: a }
  e: { role: external, channel: e }
services:
  s: { lists: [a, e] }
accept:
  a.ttl:
  b.ttl: <why this is fine>
  c.ttl: true
  d.ttl: A minute is enough.
