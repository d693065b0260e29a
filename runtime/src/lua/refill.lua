-- Lets `fill.lua` replace a stale value. The last argument is how long a key outlives its TTL.
local grace, left = tonumber(table.remove(ARGV)), redis.call('PTTL', key)

if left >= 0 and left <= grace and redis.call('GET', lease) == ARGV[4] then redis.call('UNLINK', key) end
