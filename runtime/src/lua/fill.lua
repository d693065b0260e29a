-- Stores a loaded record or collection, if its lease still stands and no other value has come.
local token, command, first_argument = ARGV[4], ARGV[5], 6

if redis.call('GET', lease) ~= token or redis.call('EXISTS', key) == 1 then return end
if #ARGV >= first_argument then call_in_chunks(command, first_argument, #ARGV) end
seal(MISSING)
