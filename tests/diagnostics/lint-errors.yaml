version: 1
name: t
entries:
  forever: { role: cache, key: forever, value: u8, ttl: none, source: The database }
  funds: { role: meter, key: "user:{id}:walletBalance", ttl: none, source: self }
  profile: { role: kv, key: "user:{id}:profile", value: u8, ttl: 1h }
  a: { role: external, key: a, allow: [unused-entry] }
  b: { role: external, key: b, allow: { overlap: Please., unused-entyr: Why., unused-entry: "" } }
services:
  web: { near_cache: { entries: [profile] } }
