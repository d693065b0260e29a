version: 1
name: t
types:
  Loop: { fields: { next: { type: Loop?, default: {} } } }
  Row: { fields: { n: { type: u8, default: 300 }, note: { type: string?, default: hi } } }
  Blob: { extern: crate::Blob, codec: crate::Codec }
entries:
  a: { role: kv, key: a, value: list<u8>, default: [1, x], ttl: 1h }
  b: { role: kv, key: b, structure: set, value: u8, default: 1, ttl: 1h }
  c: { role: kv, key: c, structure: hash, value: Row, ttl: 1h }
  d: { role: kv, key: d, value: Blob, default: 1, ttl: 1h }
