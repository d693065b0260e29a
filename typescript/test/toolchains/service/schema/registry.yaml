version: 1
name: service
output: { typescript: ../src/keys.ts }

types:
  UserId: segment
  Profile:
    fields:
      name: { type: string, min_len: 1 }
      visits: u64
      seen: timestamp
      attrs: map<string>
      extra: json
      token: { type: string, sensitive: true }

entries:
  profile:
    {
      role: cache,
      key: "profile:{user}",
      params: { user: UserId },
      value: Profile,
      ttl: 1m,
      source: a database,
    }
  avatar: { role: kv, key: "avatar:{user}", value: bytes, ttl: 1m }
  usage: { role: meter, key: "usage:{user}", ttl: 1h, source: none }
  news: { role: pubsub, channel: "news:{user}", value: Profile, source: none }
  signups:
    {
      role: stream,
      key: signups,
      value: Profile,
      retain: all,
      source: none,
      groups: { welcome: {} },
    }
  idle: { role: kv, key: "never-imported:{id}", value: u8, ttl: 1m }
