-- Does the action, 'retry' or 'discard', with a dead letter. Returns whether it exists.
-- To retry a letter is to make it pending, here among the dead letters, for the group that failed.
local dead, action, id = KEYS[1], ARGV[1], ARGV[2]

local letter = redis.call('XRANGE', dead, id, id)[1]
if not letter then return 0 end
local group = letter[2][4] or ''
if action == 'discard' then
  redis.call('XACK', dead, group, id)
  return redis.call('XDEL', dead, id)
end
-- At `maxmemory`, Redis checks only the first write. This one is allowed, and changes nothing.
redis.call('XACK', dead, group, '0-0')
redis.pcall('XGROUP', 'CREATE', dead, group, '$')
if #redis.call('XPENDING', dead, group, id, id, 1) == 0 then
  redis.call('XCLAIM', dead, group, 'keyplan:retry', 0, id, 'TIME', 0, 'RETRYCOUNT', 1, 'FORCE', 'JUSTID')
end
return 1
