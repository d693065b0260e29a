-- Gives whether the record exists, and its field that the last argument names.
local value = redis.call('HGET', KEYS[1], ARGV[#ARGV])
if #ARGV > 1 then expire() end
return { value and 1 or redis.call('HLEN', KEYS[1]), value }
