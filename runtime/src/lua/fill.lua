-- Stores a loaded value, if its lease still stands and no other value has come.
-- Returns whether it did.
local token, command, first_argument = ARGV[4], ARGV[5], 6

if redis.call('GET', lease) ~= token or redis.call('EXISTS', key) == 1 then return 0 end
if #ARGV >= first_argument then call_in_chunks(command, first_argument, #ARGV) end
seal(MISSING)
return 1
