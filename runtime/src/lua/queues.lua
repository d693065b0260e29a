-- Begins the scripts that move a group's pending entries. KEYS[1] is a stream or its dead letters.
--
-- An entry's delivery count is one more than its attempts so far. An entry that no consumer has
-- waits in a queue, which is a consumer in name only:
--   keyplan:retry      may be handled in a batch, which uses up no attempt until it fails
--   keyplan:suspect    may have crashed a consumer, so it is handled alone and charged first
-- Either name with ':' and a time of the server's clock holds entries that are due then, so waiting
-- needs no search.
local stream, group, consumer, retry_after = KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3])
local RETRY, SUSPECT = 'keyplan:retry', 'keyplan:suspect'
-- The columns of XPENDING's rows.
local ID, OWNER, IDLE, DELIVERIES = 1, 2, 3, 4

-- The ids of pending entries that turned out to be trimmed or deleted.
local lost, is_lost = {}, {}

local function lose(id)
  if is_lost[id] then return end
  redis.call('XACK', stream, group, id)
  is_lost[id] = true
  lost[#lost + 1] = id
end

-- Runs XCLAIM with the options that follow the ids. Returns its reply, and notes what is lost.
local function move(owner, ids, ...)
  local arguments = { unpack(ids) }
  for _, option in ipairs({ ... }) do arguments[#arguments + 1] = option end
  local moved = redis.call('XCLAIM', stream, group, owner, 0, unpack(arguments))
  if #moved == #ids then return moved end
  local found = 1
  for _, id in ipairs(ids) do
    local entry = moved[found]
    if entry and (entry[1] or entry) == id then found = found + 1 else lose(id) end
  end
  return moved
end

-- The server's clock. Where TIME is denied, this sets the delivery time of one of XPENDING's `rows` to 0,
-- so that its idle time equals the clock. It returns nil if all their entries are lost.
local now
local function clock(rows)
  if now then return now end
  local time = redis.pcall('TIME')
  if not time.err then now = time[1] * 1000 + math.floor(time[2] / 1000) end
  for _, row in ipairs(rows) do
    if now then break end
    if #move(row[OWNER], { row[ID] }, 'TIME', 0, 'JUSTID') > 0 then
      now = redis.call('XPENDING', stream, group, row[ID], row[ID], 1)[1][IDLE]
    end
  end
  return now
end

-- How long an entry waits after that many attempts.
local function backoff(attempts)
  return math.min(retry_after * 2 ^ math.max(attempts - 1, 0), math.max(3600000, retry_after))
end

-- The queue for the entries of `rows`, which have waited `waited` of their `wait` milliseconds.
local function queue_for(kind, rows, wait, waited)
  if waited >= wait or not clock(rows) then return kind end
  -- Rounding up by at most a sixteenth of the wait keeps the queues few.
  local step = 2 ^ math.floor(math.log(math.max(wait / 16, 1)) / math.log(2))
  return string.format('%s:%.0f', kind, math.ceil((now - waited + wait) / step) * step)
end
