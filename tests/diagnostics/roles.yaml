version: 1
name: t
entries:
  a: { role: cahce, key: a }
  b: { key: b }
  c: { role: cache, key: c, vlaue: u8, default: 1 }
  d: { role: pubsub, key: d, value: u8, ttl: 1h, source: self }
  e: { role: meter, channel: e, value: u8, ttl: 1h, sharded: true, source: "" }
  f: { role: stream, key: f, value: u8, structure: list, source: none }
  g: { role: external, key: g, ttl: 1h }
  h: { role: cache, key: h, value: u8, ttl: 1h, source: none }
