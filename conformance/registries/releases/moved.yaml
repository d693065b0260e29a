version: 1
name: users
entries:
  user_v2: { role: cache, key: "user:v2:{id}", value: u64, ttl: 1h, source: The database }
