version: 1
name: t
prefix: "${env}:"
types:
  Customer:
    fields:
      email?: string
      created: Date
      born: date
entries:
  cached: { role: kv, key: "customer:${customerId}", value: Customer, ttl: 1h }
  ruby: { role: kv, key: "ruby:#{id}", value: list<Date>, ttl: 1h }
  template: { role: kv, key: "template:%{id}", value: u8, ttl: 1h }
  separated: { role: kv, key: "user#{id}#{day}", params: { day: Date }, value: u8, ttl: 1h }
scripts:
  past:
    keys: { one: ruby }
    args: { limit?: u32 }
    lua: |
      local limit, extra = ARGV[1], ARGV[2]
      return redis.call('EXISTS', KEYS[1], KEYS[2])
  lists:
    keys: { many: list<ruby> }
    args: { words: list<string> }
    lua: return { KEYS[9], ARGV[9], ARGV[0] }
  unrelated:
    lua: local t = { ARGV = {} } ARGV[1] = 'ARGV[2]' return t.ARGV[3]
cluster: false
