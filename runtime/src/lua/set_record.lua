-- Removes and sets fields of a record, and returns whether it did. After the names of the fields to
-- remove come the names and values to set.
local needs_record, first_removed, last_removed = ARGV[4] == 'existing', 6, 5 + tonumber(ARGV[5])

prepare()
if needs_record and redis.call('HLEN', key) == 0 then return 0 end
-- Setting first keeps the hash from being empty, and so from losing its TTL.
if #ARGV > last_removed then call_in_chunks('HSET', last_removed + 1, #ARGV) end
if last_removed >= first_removed then call_in_chunks('HDEL', first_removed, last_removed) end
expire()
return 1
