-- Restarts the TTL of a cache that keeps "not found" for a shorter time, or that outlives its TTL
-- by `grace`. Returns whether it had a fresh value.
local ttl_if_none, grace = ARGV[4], tonumber(ARGV[5])

if grace then
  local left = redis.call('PTTL', key)
  if left >= 0 and left <= grace then return 0 end
end
return redis.call('PEXPIRE', key, redis.pcall('GET', key) == 'null' and ttl_if_none or ttl)
