-- Lets a consumer trim a stream that has filled the server, where no append may come to do it.
-- Returns 1 while the stream still exceeds its retention. The next call then passes 'was_oom'.
local stream, group, consumer, was_oom = KEYS[1], ARGV[1], ARGV[2], ARGV[3] == 'was_oom'
local retain, amount, declared = ARGV[4], tonumber(ARGV[5]), { unpack(ARGV, 6) }

-- A full server refuses this command even when the consumer exists.
local function is_oom()
  local reply = redis.pcall('XGROUP', 'CREATECONSUMER', stream, group, consumer)
  return type(reply) == 'table' and reply.err:find('OOM')
end

if not (exceeds(stream, retain, amount) and (was_oom or is_oom())) then return 0 end
trim(stream, retain, amount, declared)
return exceeds(stream, retain, amount) and 1 or 0
