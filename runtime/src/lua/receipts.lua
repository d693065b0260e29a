-- A meter's receipts are the fields of one hash: 'deadline amount bound before', under 'action id'.
local receipts = KEYS[2]

-- Some servers refuse TIME in a script, so the clock is read from the TTL of the receipts.
local last_deadline = receipts and redis.call('PEXPIRETIME', receipts) or MISSING
local now = last_deadline > 0 and last_deadline - redis.call('PTTL', receipts) or 0

-- Returns the arguments of the operation that has this name and the count before it, while they last.
local function recall(name)
  local receipt = redis.call('HGET', receipts, name) or ''
  local deadline, arguments, before = receipt:match('^(%d+) (%d+ %d+) (%d+)$')
  if deadline and tonumber(deadline) > now then return arguments, before end
end

-- Looks at a few receipts, and at ever more of them while most have expired. So a steady meter
-- pays little, and what a burst has left goes in steps of some milliseconds.
local function sweep()
  local size, budget = 4, 10000
  repeat
    local sample, expired = redis.call('HRANDFIELD', receipts, size, 'WITHVALUES'), {}
    for at = 1, #sample, 2 do
      if (tonumber(sample[at + 1]:match('^%d+')) or 0) <= now then expired[#expired + 1] = sample[at] end
    end
    if #expired > 0 then redis.call('HDEL', receipts, unpack(expired)) end
    local is_mostly_expired = #expired * 2 > size
    size, budget = math.min(size * 4, 1000), budget - size
  until not is_mostly_expired or budget <= 0
end

local function remember(name, arguments, before, life)
  if last_deadline < 0 then
    redis.call('HSET', receipts, name, '')
    redis.call('PEXPIRE', receipts, life)
    now = redis.call('PEXPIRETIME', receipts) - life
  end
  redis.call('HSET', receipts, name, string.format('%.0f %s %s', now + life, arguments, before))
  -- The hash lives as long as its longest receipt.
  if now + life > last_deadline then redis.call('PEXPIRE', receipts, life) end
  sweep()
end
