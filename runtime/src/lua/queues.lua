-- Begins the scripts that move a group's pending entries. KEYS[1] is a stream or its dead letters.
--
-- An entry's delivery count is one more than its attempts so far. An entry that no consumer has
-- waits in a queue, which is a consumer in name only:
--   keyplan:retry      may be handled in a batch, which uses up no attempt until it fails
--   keyplan:suspect    may have crashed a consumer, so it is handled alone and charged first
-- Either name with ':' and a time holds entries that are due then, so waiting needs no search.
local stream, group, consumer, retry_after = KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3])
local RETRY, SUSPECT = 'keyplan:retry', 'keyplan:suspect'

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- The queue for an entry that has waited for `idle` milliseconds since its last attempt.
local function queue_for(kind, attempts, idle)
  local wait = math.min(retry_after * 2 ^ math.max(attempts - 1, 0), math.max(3600000, retry_after))
  if idle >= wait then return kind end
  -- Rounding up by at most a sixteenth of the wait keeps the queues few.
  local step = 2 ^ math.floor(math.log(math.max(wait / 16, 1)) / math.log(2))
  return string.format('%s:%.0f', kind, math.ceil((now - idle + wait) / step) * step)
end

-- The ids of pending entries that turned out to be trimmed or deleted.
local lost = {}

-- Runs XCLAIM with the options that follow the ids. Returns its reply, and notes what is lost.
local function move(owner, ids, ...)
  local arguments = { unpack(ids) }
  for _, option in ipairs({ ... }) do arguments[#arguments + 1] = option end
  local moved = redis.call('XCLAIM', stream, group, owner, 0, unpack(arguments))
  local found = 1
  for at = 1, #moved < #ids and #ids or 0 do
    local entry = moved[found]
    if entry and (entry[1] or entry) == ids[at] then
      found = found + 1
    else
      redis.call('XACK', stream, group, ids[at])
      lost[#lost + 1] = ids[at]
    end
  end
  return moved
end
