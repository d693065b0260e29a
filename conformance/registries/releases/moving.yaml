version: 1
name: users
entries:
  user: { role: cache, key: "user:v1:{id}", value: u64, ttl: 1h, source: The database, invalidates: [user_v2] }
  user_v2: { role: cache, key: "user:v2:{id}", value: u64, ttl: 1h, source: The database, invalidates: [user] }
