# Between `bare` and `tuned`.
version: 1
name: settings
x-cache: &cache { role: cache, value: string, ttl: 5m, source: The database }
entries:
  rates: { <<: *cache, key: rates, stale: { while_loading: 10m } }
  page: { <<: *cache, key: page, single_flight: fleet, compression: gzip }
  account: { <<: *cache, key: account }
  doc: { role: kv, key: doc, value: string, ttl: 1h, compression: { with: gzip, over: 32MiB } }
  calls: { role: limit, key: calls, rate: 5/2h }
  job: { role: lock, key: job, ttl: 5m }
scopes:
  everything: { entries: [account] }
