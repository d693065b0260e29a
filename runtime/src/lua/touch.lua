-- Restarts the TTL of a cache that keeps "not found" for a shorter time. Returns whether the key exists.
local ttl_if_none = ARGV[4]

return redis.call('PEXPIRE', key, redis.pcall('GET', key) == 'null' and ttl_if_none or ttl)
