version: 1
name: t
prefix: "shop:"
x-cache: &cache { role: cache, source: Postgres, ttl: 5m, value: string }
entries:
  account: { <<: *cache, key: "account:{tenant}" }
  seats: { <<: *cache, key: "seats:{tenant}", params: { tenant: u64 } }
  rates: { <<: *cache, key: rates, invalidates: [everything] }
  tags: { <<: *cache, key: "tags:{tenant}", structure: set, partial: true }
  legacy: { <<: *cache, key: "legacy:{tenant}", prefix: false }
  cart: { role: kv, key: "cart:{tenant}", value: string, ttl: 1h }
scopes:
  everything: { entries: [account, rates] }
  wrong_kinds: { params: [tenant], entries: [cart, tags, acount] }
  lacking: { params: [tenant], entries: [account, rates] }
  two_types: { params: [tenant], entries: [account, seats] }
  two_prefixes: { entries: [account, legacy] }
  cart: { entries: [account] }
  empty: { entries: [] }
scripts:
  peek: { lua: "return 1", keys: { a: account, b: everything } }
