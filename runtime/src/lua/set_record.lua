-- ARGV[4]: 'existing' if a missing record must not be created.
-- ARGV[5]: how many names of fields to remove follow. Then come names and values to set.
prepare()
if ARGV[4] == 'existing' and redis.call('HLEN', key) == 0 then return 0 end
local last_removed = 5 + tonumber(ARGV[5])
-- Setting first keeps the hash from being empty, and so from losing its TTL.
if #ARGV > last_removed then call_in_chunks('HSET', last_removed + 1, #ARGV) end
if last_removed > 5 then call_in_chunks('HDEL', 6, last_removed) end
expire()
return 1
