version: 1
name: t
types:
  File: { fields: { body: bytes } }
  Folder: { fields: { files: list<File> } }
entries:
  a: { role: kv, key: a, value: File, ttl: 1h }
  b: { role: kv, key: b, value: list<bytes>, ttl: 1h }
  c: { role: kv, key: c, structure: hash, value: u8, ttl: 1h }
  d: { role: kv, key: d, structure: hash, value: map<u8?>, ttl: 1h }
  e: { role: kv, key: e, structure: hash, value: { type: map<u8>, max_len: 9 }, ttl: 1h }
  f: { role: kv, key: f, structure: hash, value: File, encoding: json, ttl: 1h }
