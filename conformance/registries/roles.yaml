version: 1
name: roles
description: Every role and structure, with every kind of TTL.

x-cache: &cache { role: cache, ttl: 1h, source: The database }
x-kv: &kv { role: kv, ttl: 1h, source: none }
x-stream: &stream { role: stream, value: Job, retain: all, source: none }
x-quick: &quick { work: { retry_after: 200ms, max_attempts: 3 } }

types:
  Profile:
    fields:
      name: { type: string, min_len: 1 }
      age: u8?
      visits: { type: u32, default: 7 }
  Note:
    fields: { text: string, tags: list<string> }
  Job:
    fields: { n: u32, note: string? }
  Basket:
    fields: { items: list<Job>, last: Job? }

entries:
  balance: { <<: *cache, key: "balance:{id}", value: i64 }
  brief: { <<: *cache, key: "brief:{id}", value: u8, ttl: 700ms }
  endless: { <<: *cache, key: "endless:{id}", value: u8, ttl: none, allow: { cache-without-ttl: It never changes. } }
  windowed: { <<: *cache, key: "windowed:{id}", value: u8, ttl_from: create }
  flexible: { <<: *cache, key: "flexible:{id}", value: u8, ttl: { max: 1h } }
  cached_profile: { <<: *cache, key: "cached-profile:{id}", structure: hash, value: Profile }
  feed: { <<: *cache, key: "feed:{id}", structure: list, value: u32, partial: true, invalidates: [feed_size] }
  feed_size: { <<: *cache, key: "feed-size:{id}", value: u32 }
  tags: { <<: *cache, key: "tags:{id}", structure: set, value: u32 }
  top: { <<: *cache, key: "top:{id}", structure: zset, value: u32 }
  history: { <<: *cache, key: "history:{id}", structure: list, value: u32 }
  stock: { <<: *cache, key: "stock:{id}", structure: hash, value: map<i8> }
  cached_note: { <<: *cache, key: "note:{id}", value: Note }
  small: { <<: *cache, key: "small:{id}", value: string, max_size: 10B }
  tunable: { <<: *cache, key: "tunable:{id}", value: u8, ttl: { default: 30m, max: 24h }, jitter: 10% }
  maybe: { <<: *cache, key: "maybe:{id}", value: Note?, ttl_if_none: 30s }
  maybe_json: { <<: *cache, key: "maybe-json:{id}", value: json?, ttl_if_none: 30s }
  seen_at: { <<: *cache, key: "seen:{id}", value: { type: timestamp, as: seconds } }
  before_move: { <<: *cache, key: "before:{team}:{id}", value: u8, invalidates: [after_move] }
  after_move: { <<: *cache, key: "after:{id}:{team}", value: u8, invalidates: [before_move] }
  rates: { <<: *cache, key: "rates:{id}", value: u32, stale: { while_loading: 1m, if_error: 1d } }
  backup: { <<: *cache, key: "backup:{id}", structure: hash, value: Profile, stale: { if_error: 1d }, single_flight: fleet }
  labels: { <<: *cache, key: "labels:{id}", structure: set, value: u32, stale: { while_loading: 1m } }
  report: { <<: *cache, key: "report:{id}", value: u32, single_flight: fleet }
  replica: { <<: *cache, key: "replica:{tenant}", value: u32, source_lag: 1m }
  primary: { <<: *cache, key: "primary:{tenant}", value: u32, invalidates: [replica] }
  account: { <<: *cache, key: "account:{tenant}:{id}", value: u32 }
  seats: { <<: *cache, key: "seats:{tenant}", structure: set, value: u32, stale: { while_loading: 1m } }
  soaked_quote: { <<: *cache, key: "quote:{tenant}:{id}", value: u32, ttl: 300ms, stale: { while_loading: 1s, if_error: 1m }, single_flight: fleet }
  page: { <<: *cache, key: "page:{id}", value: string, max_size: 1KiB, compression: { with: zstd, over: 20B } }

  archive: { <<: *kv, key: "archive:{id}", value: string, max_size: 1KiB, compression: { with: gzip, over: 20B } }
  packed_job: { <<: *kv, key: "packed-job:{id}", value: Job, max_size: 200B, compression: { with: gzip, over: 20B } }
  setting: { <<: *kv, key: "setting:{id}", value: u32, default: 5, ttl: none }
  token: { <<: *kv, key: "token:{id}", value: string, ttl: 1500ms, max_size: 100B }
  lock: { <<: *kv, key: "lock:{id}", value: string, ttl: { max: 1m, optional: true } }
  pass: { <<: *kv, key: "pass:{id}", structure: hash, value: Profile, ttl: { max: none } }
  session: { <<: *kv, key: "session:{id}", value: u8, ttl_from: access }
  stored_profile: { <<: *kv, key: "profile:{id}", structure: hash, value: Profile }
  sliding_profile: { <<: *kv, key: "sliding:{id}", structure: hash, value: Profile, ttl_from: access }
  scores: { <<: *kv, key: "scores:{id}", structure: hash, value: map<i8> }
  totals: { <<: *kv, key: "totals:{id}", structure: hash, value: map<i64>, ttl: none }
  members: { <<: *kv, key: "members:{id}", structure: set, value: u32 }
  visitors: { <<: *kv, key: "visitors:{id}", structure: set, value: u32, ttl: { max: 30d } }
  ranking: { <<: *kv, key: "ranking:{id}", structure: zset, value: u32 }
  lasting_ranking: { <<: *kv, key: "lasting:{id}", structure: zset, value: u32, ttl: none }
  queue: { <<: *kv, key: "queue:{id}", structure: list, value: u32 }
  document: { <<: *kv, key: "doc:{tenant}:{name}", params: { name: string }, value: u8 }
  folder: { <<: *kv, key: "doc:{tenant}", value: u8 }
  cart: { <<: *kv, key: "cart:{{{id}}}:{part}", value: u8 }
  label: { <<: *kv, key: "label:{id}", value: string, max_size: 10B }
  owner: { <<: *kv, key: "owner:{id}", value: uuid }
  current: { <<: *kv, key: "current:{id}", value: Job }
  saved_basket: { <<: *kv, key: "basket:{id}", value: Basket }
  due: { <<: *kv, key: "due:{id}", structure: zset, value: Job }
  done: { <<: *kv, key: "done:{id}", structure: set, value: Job }
  seconds: { <<: *kv, key: "seconds:{id}", structure: set, value: { type: timestamp, as: seconds } }
  millis: { <<: *kv, key: "millis:{id}", structure: set, value: { type: timestamp, as: millis } }

  usage: { role: meter, key: "usage:{id}", ttl: 1h, source: none }
  forgetful: { role: meter, key: "forgetful:{id}", ttl: 1h, dedupe: 100ms, source: none }
  quota: { role: meter, key: "quota:{id}", ttl: { max: 1h }, source: none }
  window: { role: meter, key: "window:{id}", ttl: 1m, ttl_from: create, source: none }
  rate: { role: meter, key: "rate:{id}", ttl: 1h, ttl_from: create, dedupe: none, source: none }

  api_calls: { role: limit, key: "calls:{id}", rate: 3/1h }
  uploads: { role: limit, key: "uploads:{id}", rate: 1/1h, burst: 5 }
  per_plan: { role: limit, key: "plan:{id}", rate: caller }
  lenient: { role: limit, key: "lenient:{id}", rate: 1/1h, if_down: allow }
  strict: { role: limit, key: "strict:{id}", rate: 1/1h, if_down: deny }
  nightly: { role: lock, key: "nightly:{id}", ttl: 1h }
  short_job: { role: lock, key: "short-job:{id}", ttl: 3s }
  tiny_job: { role: lock, key: "tiny-job:{id}", ttl: 1s }

  room: { role: pubsub, channel: "room:{id}", value: Job, source: none }
  room_typing: { role: pubsub, channel: "room:{id}:typing", value: bool, source: none }
  shard: { role: pubsub, channel: "shard:{id}", value: Job, sharded: true, source: none }

  jobs: { <<: *stream, key: "jobs:{id}", groups: { <<: *quick, audit: { retry_after: 200ms, max_attempts: 3 } } }
  patient: { <<: *stream, key: "patient:{id}", groups: { work: { timeout: none } } }
  single_try: { <<: *stream, key: "single:{id}", groups: { work: { retry_after: 200ms, max_attempts: 1 } } }
  stubborn: { <<: *stream, key: "stubborn:{id}", groups: { work: { retry_after: 100ms, max_attempts: 4 } } }
  timed: { <<: *stream, key: "timed:{id}", groups: { work: { retry_after: 200ms, max_attempts: 2, timeout: 300ms } } }
  soaked: { <<: *stream, key: soaked, retain: { len: 50 }, groups: { work: { retry_after: 1s, max_attempts: 3, timeout: 1s } } }
  latest: { <<: *stream, key: "latest:{id}", groups: { work: { start: new } } }
  ordered: { <<: *stream, key: "ordered:{id}", retain: { len: 10 }, groups: { work: { ordered_by: n, retry_after: 3s, max_attempts: 5 } } }
  capped: { <<: *stream, key: "capped:{id}", retain: { len: 10 }, groups: *quick }
  lossy: { <<: *stream, key: "lossy:{id}", retain: { len: 10, lossy: true }, ttl: 1h, groups: *quick }
  firehose: { <<: *stream, key: "firehose:{id}", retain: { len: 1000, lossy: true } }
  recent: { <<: *stream, key: "recent:{id}", retain: { age: 1h } }

scopes:
  tenant_data: { params: [tenant], entries: [account, seats] }
  soaked_tenant: { params: [tenant], entries: [soaked_quote] }
  all_accounts: { entries: [account] }
  replicated: { params: [tenant], entries: [replica] }

services:
  push:
    near_cache: &held { entries: [balance, brief, setting, cached_profile, scores, cached_note, rates, account, page], max_size: 8MiB }
  redirect:
    near_cache: { <<: *held, transport: redirect }
  through:
    near_cache: { <<: *held, write_through: true }
  through_redirect:
    near_cache: { <<: *held, write_through: true, transport: redirect }
  hasty:
    near_cache: { entries: [balance], mode: keys, max_age: 200ms }
