# `plain`, with less of everything that can be measured.
version: 1
name: brief
types:
  T: { fields: { id: u32 } }

x-kv: &kv { role: kv, value: T, ttl: 1m, source: The users }
x-cache: &cache { role: cache, value: T, ttl: 1m, source: The database }

entries:
  text: { <<: *kv, key: "text:{id}" }
  lasting: { <<: *kv, key: "lasting:{id}", ttl: 1d }
  sliding: { <<: *kv, key: "sliding:{id}", ttl: 1h }
  record: { <<: *kv, key: "record:{id}", structure: hash, ttl: 1h, ttl_from: create }
  window: { <<: *kv, key: "window:{id}", structure: hash, ttl_from: create }
  table: { <<: *kv, key: "table:{id}", structure: hash, value: map<T> }
  ranking: { <<: *kv, key: "ranking:{id}", structure: zset }
  queue: { <<: *kv, key: "queue:{id}", structure: list, ttl_from: create }
  cached: { <<: *cache, key: "cached:{id}" }
  cached_record: { <<: *cache, key: "cached_record:{id}", structure: hash }
  cached_set: { <<: *cache, key: "cached_set:{id}", structure: set, partial: true }
  usage: { role: meter, key: "usage:{id}", ttl: 1h, dedupe: 1m, source: The users }
  news: { role: pubsub, channel: "news:{id}", value: T, source: The users }
  events: { role: stream, key: "events:{id}", value: T, retain: { len: 20 }, source: The users }
