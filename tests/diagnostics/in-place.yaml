version: 1
name: in place
types:
  Order:
    fields:
      state: { type: string, enum: [open, paid] }
      gift: { fields: { note: string }, optional: true }
      cents: { type: int, max: 9007199254740992, unknown_fields: keep }
      count: { type: u8, example: 300 }
  Day: { type: date, example: tomorrow }
entries:
  order:
    role: cache
    key: "order:{id}"
    params: { id: { type: int, example: "007" } }
    value: Order
    ttl: 1h
    source: Postgres
    partial: true
    ttl_when_missing: 1m
  lead:
    role: kv
    key: "lead:{a}_{b}"
    value: { type: Day, example: 3 }
    ttl: 1h
    allow: { ambiguous-pattern: It is only built. }
  tags: { role: cache, key: tags, structure: set, value: u8, ttl: 1h, source: Postgres }
scripts:
  tag: { keys: { tags: tags }, writes: [tags], lua: "redis.call('SADD', KEYS[1], 1)" }
  peek: { keys: { lead: lead }, keeps_ttl: [lead, leed], lua: return 1 }
services:
  api: { lists: [lead] }
