# Scopes under a prefix with parameters.
version: 1
name: scoped
prefix: "{env}:{tenant}:"
params:
  user: UserId
  team: string
  topic: string
types:
  UserId: { type: u64, sensitive: true }
x-cache: &cache { role: cache, value: string, ttl: 5m, source: The database }
entries:
  profile: { <<: *cache, key: "profile:{user}", stale: { if_error: 1h } }
  feed: { <<: *cache, key: "feed:{user}:{team}", ttl: 1d }
  notes: { <<: *cache, key: "notes:{team}:{{{user}}}:{topic}" }
  rest: { role: external, key: "{rest}", params: { rest: string }, yields_to: all }
scopes:
  everything: { params: [tenant], entries: [profile, feed] }
  of_user: { params: [user], entries: [profile, notes] }
  of_topic: { params: [team, topic], entries: [notes] }
services:
  web:
    writes: [profile]
    allow: { near-cache-noise: The catch-all refuses those keys. }
    near_cache: { entries: [profile], prefixes: ["{env}:{tenant}:profile:", "{env}:{tenant}:keyplan:scope:"] }
  admin:
    writes: [feed, notes, everything, of_user, of_topic]
