version: 1
name: t
x-kv: &kv { role: kv, value: u8, ttl: 1h }
entries:
  a: { <<: *kv, key: "x:{a}", yields_to: [b, a, news, nothing] }
  b: { <<: *kv, key: "{b}:x", yields_to: all }
  news: { role: pubsub, channel: news, value: u8, source: none }
