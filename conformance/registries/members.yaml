version: 1
name: members
description: Every type as a member, and an application's own scalars in every place.

x-zset: &zset { role: kv, structure: zset, ttl: 1h }

types:
  Level: { enum: [low, high] }
  Count: u32
  Job:
    fields:
      id: u64
      to: string
      note: string?
      tries: { type: u8, default: 0 }
  Event:
    tag: kind
    variants: { job: Job, ping: {} }
  Outcome:
    tagging: external
    variants: { Done: Job, Lost: {} }
  Open:
    unknown_fields: keep
    fields: { id: u8, token: { type: string?, sensitive: true } }
  User: { extern: crate::models::User }
  Blob: { extern: crate::models::Blob, codec: crate::models::BigEndian }

  ProjectId: { type: segment, max_len: 8, rust_type: crate::models::ProjectId }
  Amount: { type: f64, min: 0, rust_type: crate::models::Amount }
  Tier: { enum: [free, pro], rust_type: crate::models::Tier }
  Port: { type: u16, as: string, rust_type: std::num::NonZeroU16 }
  Moment: { type: timestamp, as: seconds, rust_type: keyplan_runtime::Timestamp }
  Address: { type: string, rust_type: std::net::IpAddr }
  Bill:
    fields:
      project: ProjectId
      amount: Amount
      tier: Tier
      port: Port?
      at: Moment?
      others: { type: list<ProjectId>, default: [] }

entries:
  texts: { <<: *zset, key: "texts:{id}", value: string }
  blobs: { <<: *zset, key: "blobs:{id}", value: bytes }
  counts: { <<: *zset, key: "counts:{id}", value: Count }
  days: { <<: *zset, key: "days:{id}", value: date }
  levels: { <<: *zset, key: "levels:{id}", value: Level }
  flags: { <<: *zset, key: "flags:{id}", value: bool }
  reals: { <<: *zset, key: "reals:{id}", value: f64 }
  ids: { <<: *zset, key: "ids:{id}", value: uuid }
  times: { <<: *zset, key: "times:{id}", value: timestamp }
  seconds: { <<: *zset, key: "seconds:{id}", value: { type: timestamp, as: seconds } }
  json_texts: { <<: *zset, key: "json-texts:{id}", value: string, encoding: json }
  json_counts: { <<: *zset, key: "json-counts:{id}", value: { type: u64, as: string }, encoding: json }
  anys: { <<: *zset, key: "anys:{id}", value: json }
  maybes: { <<: *zset, key: "maybes:{id}", value: u8? }
  lists: { <<: *zset, key: "lists:{id}", value: list<u8> }
  maps: { <<: *zset, key: "maps:{id}", value: map<u8> }
  jobs: { <<: *zset, key: "jobs:{id}", value: Job }
  events: { <<: *zset, key: "events:{id}", value: Event }
  outcomes: { <<: *zset, key: "outcomes:{id}", value: Outcome }
  opens: { <<: *zset, key: "opens:{id}", value: Open }
  users: { <<: *zset, key: "users:{id}", value: User }
  customs: { <<: *zset, key: "customs:{id}", value: Blob }
  addresses: { <<: *zset, key: "addresses:{id}", value: Address }
  job_set: { role: kv, structure: set, key: "job-set:{id}", value: Job, ttl: 1h }
  text_set: { role: kv, structure: set, key: "text-set:{id}", value: string, ttl: 1h }

  lock: { role: kv, key: "lock:{id}", value: uuid, ttl: 1h }
  current_job: { role: kv, key: "current-job:{id}", value: Job, ttl: 1h }
  open_at: { role: kv, key: "open:{id}", value: Open, ttl: 1h }
  bill_at: { role: kv, key: "bill:{project}:{tier}", params: { project: ProjectId, tier: Tier }, value: Bill, ttl: 1h }
  flat_bill: { role: kv, structure: hash, key: "flat-bill:{id}", value: Bill, ttl: 1h }
  owner: { role: kv, key: "owner:{{{project}}}:{n}:{project}", params: { project: ProjectId, n: u8 }, value: ProjectId, ttl: 1h }
  uses: { role: kv, structure: hash, key: "uses:{id}", value: map<Port>, ttl: 1h }
