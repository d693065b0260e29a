-- Takes `cost` from a limit. Returns whether it did, how much room is left, and in how many
-- milliseconds a refused cost fits. With a burst the limit is a token bucket, and otherwise a window.
local key = KEYS[1]
local cost, count, per, burst = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])

-- The key holds a head, and then the time and the cost of each take before the last, oldest first.
-- A window and a bucket can read each other's state. As text it would take half as long again.
local MARK, HEAD, HEAD_SIZE, TAKE, TAKE_SIZE = 'limit:', '>c6dddd', 38, '>dd', 16
-- Takes in the same slice of a window are kept as one, with the time of the last. So the state stays
-- small, and room comes back at most one slice late.
local SLICES = 32
-- Redis refuses an expiry that overflows.
local LONGEST = 1000 * 366 * 86400000

local state = redis.call('GET', key)
if state and (state:sub(1, #MARK) ~= MARK or #state < HEAD_SIZE or (#state - HEAD_SIZE) % TAKE_SIZE ~= 0) then
  return redis.error_reply('WRONGTYPE the key holds a string that is no limit')
end

-- Some servers refuse TIME in a script. So each key has a clock of its own, which starts at 0 and
-- shows `deadline` when the key expires.
local now, deadline, used, last, last_cost, older = 0, 0, 0, 0, 0, ''
local expires_at = state and redis.call('PEXPIRETIME', key) or 0
if expires_at > 0 then
  deadline, used, last, last_cost = select(2, struct.unpack(HEAD, state))
  older = state:sub(HEAD_SIZE + 1)
  now = math.max(deadline - redis.call('PTTL', key), last)
end

-- A refused cost gets a wait, and one that is taken gives the key a life.
local wait, life
if burst then
  used = math.max(used - (now - last) * count / per, 0)
  if used + cost > burst then
    wait = math.ceil((used + cost - burst) * per / count)
  else
    used = used + cost
    life, last_cost, older = math.ceil(used * per / count), used, ''
  end
else
  -- The clock has whole milliseconds, so a take counts until more than `per` has passed.
  if now - last > per then used, last_cost, older = 0, 0, '' end
  while older ~= '' do
    local time, amount = struct.unpack(TAKE, older)
    if now - time <= per then break end
    used, older = used - amount, older:sub(TAKE_SIZE + 1)
  end

  local excess = used + cost - count
  if excess > 0 then
    local time, amount
    for at = 1, #older, TAKE_SIZE do
      time, amount = struct.unpack(TAKE, older, at)
      excess = excess - amount
      if excess <= 0 then break end
    end
    wait = (excess > 0 and last or time) + per + 1 - now
  else
    local slice = count > SLICES and per / SLICES or 1
    if last_cost > 0 and math.floor(now / slice) ~= math.floor(last / slice) then
      older, last_cost = older .. struct.pack(TAKE, last, last_cost), 0
    end
    life, used, last_cost = per, used + cost, last_cost + cost
  end
end

local remaining = math.max(math.floor((burst or count) - used), 0)
-- A caller's timer can end a millisecond early.
if wait then return { 0, remaining, math.min(wait, LONGEST) + 1 } end

if cost > 0 then
  local new_deadline = now + math.min(life, LONGEST)
  state = struct.pack(HEAD, MARK, new_deadline, used, now, last_cost) .. older
  -- A fixed time keeps the key's clock from drifting.
  local expiry = string.format('%d', expires_at > 0 and expires_at + new_deadline - deadline or new_deadline)
  redis.call('SET', key, state, expires_at > 0 and 'PXAT' or 'PX', expiry)
end
return { 1, remaining, 0 }
