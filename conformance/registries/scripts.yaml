version: 1
name: scripts
description: Scripts as teams write them, and some that go wrong.

types:
  Name: { type: segment, max_len: 8 }
  Mode: { enum: [fast, slow] }
  Point: { fields: { lon: f64, lat: f64 } }
  Place: { fields: { name: Name, km: f64, at: Point } }
  Verdict:
    fields:
      allowed: bool
      left: u8
      reasons: list<string>?
      mode: { type: Mode, default: fast }
      next: Verdict?
  Event: { tag: kind, variants: { ping: {} } }

entries:
  org_quota: { role: kv, key: "quota:{{{org}}}", value: u64, ttl: 1h, ttl_from: create }
  team_quota: { role: kv, key: "quota:{{{org}}}:{team}", value: u64, ttl: 1m }
  visitors: { role: kv, key: "visitors:{{{site}}}:{day}", params: { day: u16 }, value: bytes, ttl: 1d }
  attendance: { role: kv, key: "attendance:{id}", value: bytes, ttl: 1d }
  shops: { role: kv, key: "shops:{city}", structure: zset, value: Name, ttl: none, source: none }
  tally: { role: kv, key: "{{tally}}:{id}", value: i64, ttl: { max: 1h, optional: true }, source: none }
  ticket: { role: kv, key: "{{tally}}:ticket:{id}", value: i64, ttl: { default: 1m, max: 1h } }
  queue: { role: kv, key: "queue:{{{id}}}:{name}", structure: list, value: string, ttl: 1h }
  stock: { role: cache, key: "stock:{id}", value: i64, ttl: 1h, jitter: 50%, source: Postgres, invalidates: [stock_page] }
  stock_page: { role: cache, key: "stock-page:{id}", value: string, ttl: 1h, source: Postgres }
  restocked: { role: pubsub, channel: "restocked:{id}", value: i64, source: none }
  foreign: { role: external, key: "foreign:{id}" }

scripts:
  take_quota:
    description: Charges both quotas, or neither.
    file: lua/take_quota.lua
    keys: { org: org_quota, team: team_quota }
    writes: [org, team]
    args: { amount: { type: u64, min: 1 }, limit: u64 }
    returns: bool

  visit:
    keys: { day: visitors }
    writes: [day]
    args: { users: { type: list<Name>, min_len: 1 } }
    returns: bool
    lua: return redis.call('PFADD', KEYS[1], unpack(ARGV))
  count_visitors:
    keys: { days: list<visitors> }
    returns: u64
    lua: return redis.call('PFCOUNT', unpack(KEYS))
  attend:
    keys: { days: attendance }
    writes: [days]
    args: { day: u16 }
    returns: u16
    lua: |
      redis.call('SETBIT', KEYS[1], ARGV[1], 1)
      return redis.call('BITCOUNT', KEYS[1])
  add_shop:
    keys: { shops: shops }
    writes: [shops]
    args: { lon: f64, lat: f64, name: Name }
    lua: redis.call('GEOADD', KEYS[1], ARGV[1], ARGV[2], ARGV[3])
  shops_near:
    keys: { shops: shops }
    args: { lon: f64, lat: f64 }
    returns: list<Place>
    lua: |
      #!lua flags=allow-stale
      return redis.call('GEOSEARCH', KEYS[1], 'FROMLONLAT', ARGV[1], ARGV[2], 'BYRADIUS', 5, 'km', 'WITHDIST', 'WITHCOORD')

  # TTLs
  count_in_window:
    keys: { count: team_quota }
    writes: [count]
    returns: u64
    lua: |
      local count = redis.call('INCR', KEYS[1])
      if count == 1 then redis.call('EXPIRE', KEYS[1], 30) end
      return count
  lock:
    keys: { lock: team_quota }
    writes: [lock]
    returns: bool
    lua: return redis.call('SET', KEYS[1], 1, 'NX')
  overwrite:
    keys: { count: org_quota }
    writes: [count]
    lua: redis.call('SET', KEYS[1], 7)
  bump:
    keys: { ticket: ticket, tallies: list<tally> }
    writes: [ticket, tallies]
    args: { amount: i64 }
    returns: list<u8>
    lua: |
      local rcall = redis.call
      local sizes = { #KEYS, #ARGV }
      while #KEYS > 0 do rcall('INCRBY', table.remove(KEYS), ARGV[#ARGV]) end
      return sizes
  hand_over:
    keys: { from: queue, to: queue }
    writes: [from, to]
    returns: string?
    lua: return select(2, pcall(redis.call, 'LMOVE', KEYS[1], KEYS[2], 'LEFT', 'RIGHT'))
  push_or_pop:
    keys: { queue: queue }
    writes: [queue]
    args: { words: list<string> }
    commands: [RPUSH, lpop]
    lua: redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))
  restock:
    keys: { stock: stock }
    writes: [stock]
    publishes: [restocked]
    args: { channel: string, amount: i64 }
    lua: |
      redis.call('SET', KEYS[1], ARGV[2])
      redis.call('PUBLISH', ARGV[1], ARGV[2])

  # Faults
  fail:
    keys: { count: team_quota }
    writes: [count]
    args: { how: string }
    lua: |
      #!lua flags=allow-oom
      redis.call('INCR', KEYS[1])
      if ARGV[1] == 'reply' then return redis.error_reply('LIMIT too many') end
      if ARGV[1] == 'raise' then error('boom') end
      if ARGV[1] == 'table' then error({ err = 'MINE boom' }) end
      if ARGV[1] == 'nil' then return 1 + nil end
      if ARGV[1] == 'global' then return missing end
      return redis.call('LPUSH', KEYS[1], ARGV[1])
  miswritten:
    keys: { count: team_quota }
    writes: [count]
    args: { word: string }
    lua: |
      redis.call('INCR', KEYS[1])
      return 1 +* 2
  sneak:
    allow: { cross-slot: The tests pass no foreign key. }
    keys: { count: team_quota, foreign: list<foreign> }
    args: { command: string }
    commands: [GET]
    lua: redis.call(ARGV[1], KEYS[1])

  # Arguments and results
  echo:
    args:
      type: bool
      mode: Mode
      point: Point
      note: string?
      count: u8?
      blob: bytes
      id: uuid
      many: list<u8>
      packed: { type: list<u8>, encoding: json }
      maybe: { type: string?, encoding: json, description: As JSON. }
      script: i128
    returns: list<bytes>
    lua: return ARGV
  as_verdict: &given { args: { json: string }, returns: Verdict, lua: "return cjson.decode(ARGV[1])" }
  as_text: { <<: *given, returns: Name? }
  as_number: { <<: *given, returns: u64 }
  as_map: { <<: *given, returns: map<u8> }
  as_event: { <<: *given, returns: Event }

services:
  limiter: { runs: [take_quota] }
  analytics: { runs: [visit, attend, add_shop] }
  dashboard: { runs: [count_visitors, shops_near] }
  warehouse: { runs: [restock, overwrite, bump, hand_over, push_or_pop] }
