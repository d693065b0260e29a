version: 1
name: t
x-kv: &kv { role: kv, value: u8, ttl: 1h }
types:
  Spare: u8
entries:
  news: { role: pubsub, channel: news, value: json }
  brief: { <<: *kv, key: brief, ttl: 2s, allow: { missing-source: Not needed. } }
  c: { <<: *kv, key: c }
  d: { <<: *kv, key: d }
  e: { <<: *kv, key: e }
  f: { <<: *kv, key: f }
  g: { <<: *kv, key: g }
  h: { <<: *kv, key: h }
  i: { <<: *kv, key: i }
  j: { <<: *kv, key: j }
  k: { <<: *kv, key: k }
  l: { <<: *kv, key: l }
  m: { <<: *kv, key: m }
  n: { <<: *kv, key: n }
  o: { <<: *kv, key: o }
  p: { <<: *kv, key: p }
  q: { <<: *kv, key: q }
  r: { <<: *kv, key: r }
services:
  web: { near_cache: { entries: [brief, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r] } }
