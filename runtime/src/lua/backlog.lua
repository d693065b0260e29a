-- Returns how many entries the group has yet to be given, or nil if Redis cannot tell, and how many
-- are pending.
local stream, name = KEYS[1], ARGV[1]

local len = redis.call('XLEN', stream)
local function lag(group)
  -- Redis loses count when entries are deleted or trimmed unread, so the ends are looked at.
  local last = group['last-delivered-id']
  local ends = redis.call('XREVRANGE', stream, '+', last, 'COUNT', 1)
  if #ends == 0 or ends[1][1] == last then return 0 end
  if #redis.call('XRANGE', stream, '-', last, 'COUNT', 1) == 0 then return len end
  return group.lag and math.min(group.lag, len) or false
end

for _, reply in ipairs(redis.call('EXISTS', stream) == 1 and redis.call('XINFO', 'GROUPS', stream) or {}) do
  local group = named(reply)
  if group.name == name then return { lag(group), group.pending } end
end
return { len, 0 }
