-- Sets the string, and returns whether it did. With 'XX' as its condition, a missing key stays missing.
local value, condition = ARGV[4], 5

prepare()
local is_set = redis.call('SET', key, value, 'KEEPTTL', unpack(ARGV, condition))
expire()
return is_set and 1 or 0
