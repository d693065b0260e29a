-- Replaces a cached collection. The arguments of the command that adds its parts follow that command.
local command, first_argument = ARGV[4], 5
local left = rule == 'create' and life_left() or MISSING

-- This comes first so that a full server refuses it.
mark_empty(tonumber(ttl))
redis.call('UNLINK', key)
if #ARGV >= first_argument then call_in_chunks(command, first_argument, #ARGV) end
seal(left)
