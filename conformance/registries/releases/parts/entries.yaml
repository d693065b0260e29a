# Every role and structure, and each way for a TTL to restart. Each release gives `T` a meaning.
x-kv: &kv { role: kv, value: T, ttl: 1h, source: The users }
x-cache: &cache { role: cache, value: T, ttl: 1h, source: The database }

entries:
  text: { <<: *kv, key: "text:{id}" }
  lasting: { <<: *kv, key: "lasting:{id}", ttl: none }
  sliding: { <<: *kv, key: "sliding:{id}", ttl_from: access }
  record: { <<: *kv, key: "record:{id}", structure: hash }
  window: { <<: *kv, key: "window:{id}", structure: hash, ttl_from: create }
  table: { <<: *kv, key: "table:{id}", structure: hash, value: map<T> }
  ranking: { <<: *kv, key: "ranking:{id}", structure: zset }
  queue: { <<: *kv, key: "queue:{id}", structure: list, ttl_from: create }
  cached: { <<: *cache, key: "cached:{id}" }
  cached_record: { <<: *cache, key: "cached_record:{id}", structure: hash }
  cached_set: { <<: *cache, key: "cached_set:{id}", structure: set, partial: true }
  usage: { role: meter, key: "usage:{id}", ttl: 1h, source: The users }
  news: { role: pubsub, channel: "news:{id}", value: T, source: The users }
  events: { role: stream, key: "events:{id}", value: T, retain: { len: 100 }, source: The users }
