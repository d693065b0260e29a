-- Stores a record. ARGV[4] counts the fields to remove that follow. Then come the names and values to set.
local first_removed, last_removed = 5, 4 + tonumber(ARGV[4])

prepare()
-- Setting first keeps the hash from being empty, and so from losing its TTL.
if #ARGV > last_removed then call_in_chunks('HSET', last_removed + 1, #ARGV) end
if last_removed >= first_removed then call_in_chunks('HDEL', first_removed, last_removed) end
expire()
