version: 1
name: t
x-kv: &kv { role: kv, value: u8, ttl: 1h }
entries:
  pair: { <<: *kv, key: "p:{a}_{b}" }
  room: { <<: *kv, key: "room:{a}:{b}", params: { a: string, b: string } }
