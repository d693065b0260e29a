-- Begins the scripts that write a cached collection, which is whole or missing. Redis keeps no
-- empty collection, so the lease of one that is loaded and empty holds this word.
local lease, EMPTY = KEYS[2], 'empty'

-- Returns what the collection has left of its TTL, whether it is empty or not.
local function life_left()
  local left = redis.call('PTTL', key)
  if left == MISSING and redis.call('GET', lease) == EMPTY then return redis.call('PTTL', lease) end
  return left
end

local function mark_empty(life)
  if life then return redis.call('SET', lease, EMPTY, 'PX', life) end
  redis.call('SET', lease, EMPTY)
end

-- Ends any load in progress. The collection keeps the `left` of its TTL, or else gets a new one.
local function seal(left)
  local life, own = left >= 0 and math.max(left, 1) or tonumber(ttl), redis.call('PTTL', key)
  if own == MISSING then return mark_empty(life) end
  if own == FOREVER and life then redis.call('PEXPIRE', key, life) end
  redis.call('UNLINK', lease)
end
