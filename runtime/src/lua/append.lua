-- Appends to the stream and trims it. ARGV[4] is 'all', 'len' or 'age', ARGV[5] its amount, ARGV[6]
-- 'lossy' or '', and ARGV[7] how many declared groups follow. Then come the names and values.
local retain, amount, last_group = ARGV[4], tonumber(ARGV[5]), 7 + tonumber(ARGV[7])
local id = redis.call('XADD', key, '*', unpack(ARGV, last_group + 1))
expire()

local function earlier(a, b)
  local a_time, a_number = a:match('(%d+)-(%d+)')
  local b_time, b_number = b:match('(%d+)-(%d+)')
  if a_time == b_time then a_time, b_time = a_number, b_number end
  return (#a_time < #b_time or #a_time == #b_time and a_time < b_time) and a or b
end

-- The oldest id that some group still needs. A declared group that does not exist needs all.
local function oldest_needed()
  if ARGV[6] == 'lossy' then return id end
  local needed, live = id, {}
  for _, reply in ipairs(redis.call('XINFO', 'GROUPS', key)) do
    local group = {}
    for at = 1, #reply, 2 do group[reply[at]] = reply[at + 1] end
    live[group.name] = true
    needed = earlier(needed, group['last-delivered-id'])
    if group.pending > 0 then needed = earlier(needed, redis.call('XPENDING', key, group.name, '-', '+', 1)[1][1]) end
  end
  for at = 8, last_group do
    if not live[ARGV[at]] then return '0-0' end
  end
  return needed
end

-- Removes up to `most` entries before `keep`: whole nodes, which is cheap, then the odd ones.
local function trim(keep, most)
  local left = most - redis.call('XTRIM', key, 'MINID', '~', keep, 'LIMIT', most)
  local entries = redis.call('XRANGE', key, '-', keep, 'COUNT', math.min(left, 100) + 1)
  if #entries > 1 then redis.call('XTRIM', key, 'MINID', entries[#entries][1]) end
  if #entries <= math.min(left, 100) then redis.call('XTRIM', key, 'MINID', keep) end
end

-- Trimming waits for an excess of up to a tenth, so that most appends skip it.
local MOST = 10000
if retain == 'len' then
  local excess = redis.call('XLEN', key) - amount
  if excess > 0 and excess % math.min(100, math.ceil(amount / 10)) == 0 then trim(oldest_needed(), math.min(excess, MOST)) end
elseif retain == 'age' then
  local now = redis.call('TIME')
  local function before(age) return string.format('%.0f-0', math.max(0, now[1] * 1000 + now[2] / 1000 - age)) end
  if #redis.call('XRANGE', key, '-', before(amount + math.min(amount / 10, 60000)), 'COUNT', 1) > 0 then
    trim(earlier(oldest_needed(), before(amount)), MOST)
  end
end
return id
