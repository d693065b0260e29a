-- Returns a list of one field's value, or nothing if the record is missing. After `expiry.lua`, it
-- also restarts the TTL.
local record, field, restarts_ttl = KEYS[1], ARGV[#ARGV], #ARGV > 1

local value = redis.call('HGET', record, field)
if restarts_ttl then expire() end
return (value or redis.call('HLEN', record) > 0) and { value }
