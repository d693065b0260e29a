-- Stores a loaded record, if its lease still stands and no other value has come.
local lease, token, first_name = KEYS[2], ARGV[4], 5

if redis.call('GET', lease) ~= token or redis.call('EXISTS', key) == 1 then return end
call_in_chunks('HSET', first_name, #ARGV)
expire()
redis.call('UNLINK', lease)
