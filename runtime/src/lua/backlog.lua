-- Returns how many entries the group has yet to be given, or nil if Redis cannot tell, how many are
-- pending, how many dead letters the stream has, and the age of the oldest unfinished entry or nil.
local stream, dead, name, callers_clock = KEYS[1], KEYS[2], ARGV[1], ARGV[2]

local len = redis.call('XLEN', stream)
local group = { ['last-delivered-id'] = '0-0', pending = 0 }
for _, reply in ipairs(redis.call('EXISTS', stream) == 1 and redis.call('XINFO', 'GROUPS', stream) or {}) do
  local each = named(reply)
  if each.name == name then group = each end
end

local last = group['last-delivered-id']
local following = redis.call('XRANGE', stream, last, '+', 'COUNT', 2)
local first_unread = following[following[1] and following[1][1] == last and 2 or 1]

local function lag()
  -- Redis loses count when entries are deleted or trimmed unread, so the ends are looked at.
  if not first_unread then return 0 end
  if #redis.call('XRANGE', stream, '-', last, 'COUNT', 1) == 0 then return len end
  return group.lag and math.min(group.lag, len) or false
end

local function oldest_age()
  local oldest = group.pending > 0 and redis.call('XPENDING', stream, name, '-', '+', 1)[1] or first_unread
  if not oldest then return false end
  -- Some servers deny scripts TIME.
  local time = redis.pcall('TIME')
  local now = time.err and callers_clock or time[1] * 1000 + time[2] / 1000
  return math.max(now - oldest[1]:match('^%d+'), 0)
end

return { lag(), group.pending, redis.call('XLEN', dead), oldest_age() }
