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
    -- The index of order.lua only repeats its group's entries, and may outlive the setting.
    local is_index = group.name:find('^keyplan:order:')
    if group.pending > 0 and not is_index then needed = earlier(needed, redis.call('XPENDING', stream, group.name, '-', '+', 1)[1][1]) end
  end
  for _, name in ipairs(declared) do
    if not live[name] then return '0-0' end
  end
  return needed
end

-- The id that an entry of that age has. Some servers deny scripts TIME, and then age counts back from
-- the newest entry. An id with a sequence may only continue one from the future, so `added`, the id
-- of the append in progress, counts only without one.
local function id_of_age(stream, age, added)
  local time, now = redis.pcall('TIME')
  if not time.err then
    now = time[1] * 1000 + time[2] / 1000
  elseif added then
    now = added:match('^(%d+)%-0$')
  else
    local newest = redis.call('XREVRANGE', stream, '+', '-', 'COUNT', 1)[1]
    now = newest and newest[1]:match('^%d+')
  end
  return string.format('%.0f-0', math.max(0, (now or 0) - age))
end

-- Whether the stream holds more than it retains.
local function exceeds(stream, retain, amount, added)
  if retain == 'len' then return redis.call('XLEN', stream) > amount end
  return retain == 'age' and #redis.call('XRANGE', stream, '-', id_of_age(stream, amount, added), 'COUNT', 1) > 0
end

-- Trims a stream that exceeds its retention, and returns how many entries went. It spares what the
-- groups need, unless `declared`, the names of those in the registry, is nil for a lossy stream.
local function trim(stream, retain, amount, declared)
  local keep = declared and oldest_needed(stream, declared) or LAST_ID
  local most, before = 10000, redis.call('XLEN', stream)
  if retain == 'len' then most = math.min(most, before - amount) else keep = earlier(keep, id_of_age(stream, amount)) end
  -- Whole nodes go first, which is cheap, and then the odd entries. Some servers lack LIMIT.
  local whole = redis.pcall('XTRIM', stream, 'MINID', '~', keep, 'LIMIT', most)
  local left = type(whole) == 'number' and math.min(most - whole, 100) or math.min(most, 1000)
  local entries = redis.call('XRANGE', stream, '-', keep, 'COUNT', left + 1)
  redis.call('XTRIM', stream, 'MINID', #entries > left and entries[#entries][1] or keep)
  return before - redis.call('XLEN', stream)
end

-- Trims after `count` entries were added. That waits for an excess of up to a tenth, so that most
-- appends skip it. `added` is the last one's id, if the caller has it.
local function trim_if_due(stream, retain, amount, declared, count, added)
  local is_due
  if retain == 'len' then
    local excess = redis.call('XLEN', stream) - amount
    is_due = excess > 0 and excess % math.min(100, math.ceil(amount / 10)) < count
  else
    is_due = exceeds(stream, retain, amount + math.min(amount / 10, 60000), added)
  end
  if is_due then trim(stream, retain, amount, declared) end
end
