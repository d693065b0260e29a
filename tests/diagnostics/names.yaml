version: 1
name: t
types:
  User: { fields: { userId: u8, user_id: u8, other: { type: u8, rust_name: Not-A-Name } } }
  Sign: { enum: ["-1", "1"] }
  AnyKey: u8
  WebCache: u8
entries:
  user: { role: kv, key: "u:{aB}:{a_b}", value: User, ttl: 1h }
services:
  web: { near_cache: { entries: [user] } }
