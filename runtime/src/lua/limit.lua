-- Takes `cost` from a limit. Returns whether it did, how much room is left, and in how many
-- milliseconds a refused cost fits. With a burst the limit is a token bucket, and otherwise a window.
--
-- The key holds 'limit deadline used last last_cost', and then the time and the cost of each older
-- take, oldest first. A window and a bucket can read each other's state.
local key = KEYS[1]
local cost, count, per, burst = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
-- Takes in the same slice of a window are kept as one, with the time of the last. So the state stays
-- small, and room comes back at most one slice late.
local SLICES = 32
-- Redis refuses an expiry that overflows.
local LONGEST = 1000 * 366 * 86400000

-- Some servers refuse TIME in a script. So each key has a clock of its own, which starts at 0 and
-- shows `deadline` when the key expires.
local now, deadline, used, last, last_cost, older = 0, 0, 0, 0, 0, ''
local expires_at = -1
local state = redis.call('GET', key)
if state then
  local parts = { state:match('^limit (%d+) ([%d.e+-]+) (%d+) ([%d.e+-]+)([%d.e+ -]*)$') }
  if not parts[1] then return redis.error_reply('WRONGTYPE the key holds a string that is no limit') end
  expires_at = redis.call('PEXPIRETIME', key)
  if expires_at > 0 then
    deadline, used, last, last_cost = tonumber(parts[1]), tonumber(parts[2]), tonumber(parts[3]), tonumber(parts[4])
    older = parts[5]
    now = math.max(deadline - redis.call('PTTL', key), last)
  end
end

-- Each of the two takes the cost and returns how long the key must live, or returns nil and the wait.
local function bucket()
  used = math.max(used - (now - last) * count / per, 0)
  if used + cost > burst then return nil, math.ceil((used + cost - burst) * per / count) end
  used = used + cost
  last_cost, older = used, ''
  return math.ceil(used * per / count)
end

-- The clock has whole milliseconds, so a take counts until more than `per` has passed.
local function window()
  if now - last > per then used, last_cost, older = 0, 0, '' end
  local kept = 1
  for time, amount, following in older:gmatch(' (%d+) (%S+)()') do
    if now - time <= per then break end
    used, kept = used - amount, following
  end
  older = older:sub(kept)

  local excess = used + cost - count
  if excess > 0 then
    for time, amount in older:gmatch(' (%d+) (%S+)') do
      excess = excess - amount
      if excess <= 0 then return nil, time + per + 1 - now end
    end
    return nil, last + per + 1 - now
  end

  local slice = count > SLICES and per / SLICES or 1
  if last_cost > 0 and math.floor(now / slice) ~= math.floor(last / slice) then
    older = string.format('%s %d %.17g', older, last, last_cost)
    last_cost = 0
  end
  used, last_cost = used + cost, last_cost + cost
  return per
end

local life, wait = (burst and bucket or window)()
local remaining = math.max(math.floor((burst or count) - used), 0)
-- A caller's timer can end a millisecond early.
if not life then return { 0, remaining, math.min(wait, LONGEST) + 1 } end

if cost > 0 then
  local new_deadline = now + math.min(life, LONGEST)
  state = string.format('limit %d %.17g %d %.17g%s', new_deadline, used, now, last_cost, older)
  if expires_at > 0 then
    redis.call('SET', key, state, 'PXAT', expires_at + new_deadline - deadline)
  else
    redis.call('SET', key, state, 'PX', new_deadline)
  end
end
return { 1, remaining, 0 }
