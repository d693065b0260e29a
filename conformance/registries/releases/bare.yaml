# None of the settings that `tuned` has.
version: 1
name: settings
x-cache: &cache { role: cache, value: string, ttl: 5m, source: The database }
entries:
  rates: { <<: *cache, key: rates }
  page: { <<: *cache, key: page }
  account: { <<: *cache, key: account }
  doc: { role: kv, key: doc, value: string, ttl: 1h }
  calls: { role: limit, key: calls, rate: 3/1h }
  job: { role: lock, key: job, ttl: 1m }
