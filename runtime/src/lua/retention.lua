-- Begins the scripts that trim a stream. `retain` is 'all', 'len' or 'age', and `amount` is in
-- entries or in milliseconds.

local function earlier(a, b)
  local a_time, a_number = a:match('(%d+)-(%d+)')
  local b_time, b_number = b:match('(%d+)-(%d+)')
  if a_time == b_time then a_time, b_time = a_number, b_number end
  return (#a_time < #b_time or #a_time == #b_time and a_time < b_time) and a or b
end

local LAST_ID = '18446744073709551615-18446744073709551615'

-- The oldest id that some group still needs. A declared group that does not exist needs all.
local function oldest_needed(stream, declared)
  local needed, live = LAST_ID, {}
  for _, reply in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
    local group = named(reply)
    live[group.name] = true
    needed = earlier(needed, group['last-delivered-id'])
    if group.pending > 0 then needed = earlier(needed, redis.call('XPENDING', stream, group.name, '-', '+', 1)[1][1]) end
  end
  for _, name in ipairs(declared) do
    if not live[name] then return '0-0' end
  end
  return needed
end

local function id_of_age(age)
  local now = redis.call('TIME')
  return string.format('%.0f-0', math.max(0, now[1] * 1000 + now[2] / 1000 - age))
end

-- Whether the stream holds more than it retains.
local function exceeds(stream, retain, amount)
  if retain == 'len' then return redis.call('XLEN', stream) > amount end
  return retain == 'age' and #redis.call('XRANGE', stream, '-', id_of_age(amount), 'COUNT', 1) > 0
end

-- Trims a stream that exceeds its retention, sparing the ids from `keep` on. Returns how many went.
local function trim(stream, retain, amount, keep)
  local most, before = 10000, redis.call('XLEN', stream)
  if retain == 'len' then most = math.min(most, before - amount) else keep = earlier(keep, id_of_age(amount)) end
  -- Whole nodes go first, which is cheap, and then the odd entries.
  local left = math.min(most - redis.call('XTRIM', stream, 'MINID', '~', keep, 'LIMIT', most), 100)
  local entries = redis.call('XRANGE', stream, '-', keep, 'COUNT', left + 1)
  redis.call('XTRIM', stream, 'MINID', #entries > left and entries[#entries][1] or keep)
  return before - redis.call('XLEN', stream)
end
