version: 1
name: t
x-kv: &kv { role: kv, value: u8, ttl: 1h }
entries:
  version: { <<: *kv, key: "v:{id}", params: { id: string } }
  shards: { <<: *kv, key: "v:{id}:shards", params: { id: string } }
  job: { <<: *kv, key: "bull:{queue}:{job_id}" }
  meta: { <<: *kv, key: "bull:{queue}:meta" }
  one: { <<: *kv, key: same }
  other: { <<: *kv, key: same }
