-- Stores a loaded value, if its lease still stands and no other value has come. Gives whether it did.
local lease, token, first_part = KEYS[2], ARGV[4], 5

if redis.call('GET', lease) ~= token or redis.call('EXISTS', key) == 1 then return 0 end
call_in_chunks(cached == 'hash' and 'HSET' or 'SET', first_part, #ARGV)
expire()
redis.call('UNLINK', lease)
return 1
