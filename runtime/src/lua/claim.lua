-- Claims for the consumer ARGV[2] the first pending entry of the group ARGV[1], from the id ARGV[4]
-- on, whose wait is over. The first wait is ARGV[3] milliseconds.
--
-- An entry's delivery count is one more than its attempts. A first delivery is not charged, since
-- the entry may only have been waiting in a batch. A claim takes one entry and charges it at once.
--
-- Gives {} at the end, {id} to go on after that id, {id, 0} if the entry is gone, or
-- {id, this attempt's number, fields}.
local stream, group, first_wait = KEYS[1], ARGV[1], tonumber(ARGV[3])
local PAGE, LONGEST_WAIT = 200, math.max(3600000, first_wait)

local pending = redis.pcall('XPENDING', stream, group, ARGV[4], '+', PAGE)
if pending.err then
  -- Dead letters have a group only once one is retried.
  return ARGV[5] == 'dead' and {} or pending
end
for _, entry in ipairs(pending) do
  local id, idle, attempts = entry[1], entry[3], math.max(entry[4] - 1, 0)
  if idle >= math.min(first_wait * 2 ^ math.max(attempts - 1, 0), LONGEST_WAIT) then
    local claimed = redis.call('XCLAIM', stream, group, ARGV[2], 0, id, 'RETRYCOUNT', attempts + 2)[1]
    if claimed then return { id, attempts + 1, claimed[2] } end
    redis.call('XACK', stream, group, id)
    return { id, 0 }
  end
end
return #pending == PAGE and { pending[PAGE][1] } or {}
