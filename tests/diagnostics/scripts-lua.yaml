version: 1
name: t
entries:
  quota: { role: kv, key: "quota:{id}", value: u64, ttl: 1h }
scripts:
  in_a_file: { file: included/unclosed.lua }
  unequal: { lua: return 1 != 2 }
  empty: { lua: "-- to do" }
  program: { lua: "#!/usr/bin/env lua\nreturn 1" }
  flagged: { lua: "#!lua flags=no-writes\nreturn 1", keys: { a: quota }, writes: [a] }
  undeclared:
    keys: { org: quota, team: quota }
    writes: [org]
    lua: |
      redis.call('INCR', KEYS[1])
      redis.call('INCR', KEYS[2])
      redis.call('HGETAL', KEYS[1])
      redis.call('PUBLISH', 'news', 1)
      return redis.call(ARGV[1], KEYS[1])
  not_read_only:
    keys: { places: quota }
    lua: return redis.call('georadius', KEYS[1], 0, 0, 1, 'km')
