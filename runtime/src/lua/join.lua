-- Creates the group ARGV[1] at the start of the stream. A new stream gets the TTL ARGV[2], if given.
local reply = redis.pcall('XGROUP', 'CREATE', KEYS[1], ARGV[1], '0', 'MKSTREAM')
if reply.err and not reply.err:find('BUSYGROUP') then return reply end
if ARGV[2] ~= '' and redis.call('XLEN', KEYS[1]) == 0 then redis.call('PEXPIRE', KEYS[1], ARGV[2], 'NX') end

-- Forgets consumers that have been gone for an hour. One that holds entries must stay.
for _, reply in ipairs(redis.call('XINFO', 'CONSUMERS', KEYS[1], ARGV[1])) do
  local consumer = {}
  for at = 1, #reply, 2 do consumer[reply[at]] = reply[at + 1] end
  if consumer.pending == 0 and consumer.idle > 3600000 then
    redis.call('XGROUP', 'DELCONSUMER', KEYS[1], ARGV[1], consumer.name)
  end
end
