-- Sets one field of an existing record, or removes it if no value follows. Returns whether it did.
local field, value = ARGV[4], ARGV[5]

prepare()
if redis.call('HLEN', key) == 0 then return 0 end
if value then redis.call('HSET', key, field, value) else redis.call('HDEL', key, field) end
return finish(1)
