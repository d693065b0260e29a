version: 1
name: users
entries:
  user: { role: cache, key: "user:v1:{id}", value: u64, ttl: 1h, source: The database }
