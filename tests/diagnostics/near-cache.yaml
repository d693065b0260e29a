version: 1
name: t
prefix: "app:"
x-kv: &kv { role: kv, value: u8, ttl: 1h }
entries:
  bare: { <<: *kv, key: "{id}" }
  list: { <<: *kv, key: "list:a", structure: list }
  sliding: { <<: *kv, key: "sliding:a", ttl_from: access }
  user: { <<: *kv, key: "user:{id}" }
services:
  a: { reads: [usr], near_cache: { entries: [bare, list, sliding] } }
  b: { near_cache: { entries: [user], mode: keys, write_through: true } }
  c: { near_cache: { entries: [user], prefixes: ["app:x", "app:xy"] } }
  d: { near_cache: { entries: [user], prefixes: ["app"] }, allow: { near-cache-noise: Not the point here. } }
  e: { near_cache: { entries: [] } }
