version: 1
name: prefixed
prefix: "{env}:{tenant}:"
params:
  env: Env
types:
  Env: { enum: [dev, prod] }
entries:
  setting: { role: kv, key: "setting:{name}", value: string, ttl: 1h }
  motd: { role: kv, key: motd, value: string, ttl: 1h }
  pair: { role: kv, key: "pair:{prefix}:{n}", params: { n: i8 }, value: u8, ttl: 1h }
  shared: { role: kv, key: "shared:{name}", prefix: false, value: string, ttl: 1h }
  news: { role: pubsub, channel: "news:{topic}", value: string, source: none }
  foreign: { role: external, key: "bull:{rest}", params: { rest: string }, prefix: false }
services:
  web:
    writes: [setting, motd, pair, shared, news]
    near_cache: { entries: [setting, shared] }
