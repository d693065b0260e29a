version: 1
name: shop
types:
  Mode: { enum: [solo, team] }
entries:
  online: { role: kv, key: online, structure: set, value: u64, ttl: 1m }
  rank: { role: kv, key: "rank_{mode}_{page}", params: { mode: Mode, page: u32 }, value: json, ttl: 1m }
  user_by_id: { role: cache, key: "users:{id}", value: json, ttl: 1m, source: Postgres }
  version_by_id: { role: cache, key: "versions:{id}", value: json, ttl: 1m, source: Postgres }
  login: { role: kv, key: "login_{token}", value: u64, ttl: 1m }
  retries: { role: kv, key: "app:retries", structure: zset, value: string, ttl: none, source: none }
  basket: { role: kv, key: "app:basket:{id}", value: json, ttl: 1m }
  mail: { role: kv, key: mail, structure: list, value: string, ttl: none, source: none }
  hits: { role: meter, key: hits, ttl: 1m, source: none }
  orders: { role: stream, key: orders, value: u64, retain: all, source: Postgres, groups: { ship: {} } }
  news: { role: pubsub, channel: news, value: string, source: none }
