-- Creates the group after the id `start`. A new stream gets the TTL, unless that is ''.
local stream, group, ttl, start = KEYS[1], ARGV[1], ARGV[2], ARGV[3]

-- At `maxmemory`, Redis checks only the first write. This one is allowed, and changes nothing.
redis.call('XACK', stream, group, '0-0')
local needs_ttl = ttl ~= '' and redis.call('XLEN', stream) == 0 and redis.pcall('XINFO', 'GROUPS', stream).err
-- On a missing key this does nothing. If it is refused, no stream is left without its TTL.
if needs_ttl then redis.call('PEXPIRE', stream, ttl) end
local created = redis.pcall('XGROUP', 'CREATE', stream, group, start, 'MKSTREAM')
if created.err and not created.err:find('BUSYGROUP') then return created end
if needs_ttl then redis.call('PEXPIRE', stream, ttl) end

-- Forgets consumers that have been gone for an hour. One that holds entries must stay.
for _, reply in ipairs(redis.call('XINFO', 'CONSUMERS', stream, group)) do
  local consumer = named(reply)
  if consumer.pending == 0 and consumer.idle > 3600000 then
    redis.call('XGROUP', 'DELCONSUMER', stream, group, consumer.name)
  end
end
