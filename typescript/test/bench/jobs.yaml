version: 1
name: jobs
description: Caches with each setting, for the benchmarks of whole jobs.

x-cache: &cache { role: cache, value: Plan, ttl: 1h, source: The database }

types:
  Plan:
    fields: { name: string, seats: u32, trial: bool }

entries:
  plain: { <<: *cache, key: "plain:{tenant}:{id}" }
  stale: { <<: *cache, key: "stale:{tenant}:{id}", stale: { while_loading: 1m } }
  scoped: { <<: *cache, key: "scoped:{tenant}:{id}" }
  hot: { <<: *cache, key: hot, ttl: 1s, stale: { while_loading: 1h, if_error: 1h } }
  packed: { <<: *cache, key: packed, value: list<string>, compression: gzip }

scopes:
  tenant_data: { params: [tenant], entries: [scoped] }
