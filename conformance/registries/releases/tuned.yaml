# Every setting.
version: 1
name: settings
x-cache: &cache { role: cache, value: string, ttl: 5m, source: The database }
entries:
  rates: { <<: *cache, key: rates, stale: { while_loading: 1m, if_error: 1d } }
  page: { <<: *cache, key: page, source_lag: 1m, compression: zstd }
  account: { <<: *cache, key: account }
  doc: { role: kv, key: doc, value: string, ttl: 1h, compression: zstd }
  calls: { role: limit, key: calls, rate: 1/1h, burst: 4 }
  job: { role: lock, key: job, ttl: 30s }
scopes:
  everything: { entries: [account] }
