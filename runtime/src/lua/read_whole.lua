-- Runs a read on a cached collection, and returns its reply in a list. Returns nothing for a miss.
-- `whole.lua` says what the lease holds.
local lease, command, first_argument = KEYS[2], ARGV[1], 2

if redis.call('EXISTS', key) == 0 and redis.call('GET', lease) ~= 'empty' then return false end
return { call_in_chunks(command, first_argument, #ARGV) }
