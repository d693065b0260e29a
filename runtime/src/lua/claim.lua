-- Claims entries whose wait is over: up to `count` retries, or one suspect.
-- Returns how many milliseconds to wait before the next call, whether it is a suspect, each entry
-- as {id, this attempt's number, fields}, and the lost ids.
local count, takes_suspect, is_dead_letters = math.min(tonumber(ARGV[4]), 1000), ARGV[5] == 'suspect', ARGV[6] == 'dead'
-- The most entries that one consumer holds. More than that were not left by one crash, and are
-- tried in batches first. If that crashes, the few that are left become suspects.
local most_held = tonumber(ARGV[7])
local PAGE, USUAL_PAUSE = 1000, 500

-- Calls `act` with the ids of each run of XPENDING's rows that agree in one column or two.
local function each_run(rows, column, other, act)
  local ids = {}
  for at, row in ipairs(rows) do
    local following = rows[at + 1]
    ids[#ids + 1] = row[1]
    if not following or following[column] ~= row[column] or following[other] ~= row[other] then
      act(ids, math.max(row[4] - 1, 0), row[3])
      ids = {}
    end
  end
end
local IDLE, DELIVERIES = 3, 4

-- The kind of a queue and when it is due, or nothing for a real consumer.
local function as_queue(owner)
  local kind, due = owner:match('^(keyplan:%l+):?(%d*)$')
  if kind == RETRY or kind == SUSPECT then return kind, tonumber(due) or 0 end
end

local summary = redis.pcall('XPENDING', stream, group)
-- Dead letters have a group only once one is retried.
if summary.err and not is_dead_letters then return summary end

-- Queues the entries that their consumers have not renewed.
local held, abandoned = 0, 0
for _, owner in ipairs(summary[4] or {}) do
  local name, size = owner[1], tonumber(owner[2])
  if not as_queue(name) and abandoned < PAGE then
    local rows = redis.call('XPENDING', stream, group, 'IDLE', retry_after, '-', '+', PAGE, name)
    each_run(rows, DELIVERIES, IDLE, function(ids, attempts, idle)
      move(queue_for(size > most_held and RETRY or SUSPECT, attempts, idle), ids, 'JUSTID')
    end)
    held, abandoned = held + size, abandoned + #rows
  end
end
if abandoned > 0 then summary = redis.call('XPENDING', stream, group) end

local queues = {}
for _, owner in ipairs(summary[4] or {}) do
  local kind, due = as_queue(owner[1])
  if kind == RETRY or kind and takes_suspect then
    queues[#queues + 1] = { name = owner[1], size = tonumber(owner[2]), is_suspect = kind == SUSPECT, due = due }
  end
end
table.sort(queues, function(a, b) return a.due < b.due end)

local entries, first = {}, queues[1]
if first and first.due <= now then
  local rows = redis.call('XPENDING', stream, group, '-', '+', first.is_suspect and 1 or count, first.name)
  each_run(rows, DELIVERIES, DELIVERIES, function(ids, attempts)
    for _, entry in ipairs(move(consumer, ids, 'RETRYCOUNT', attempts + 1)) do
      entries[#entries + 1] = { entry[1], attempts + 1, entry[2] }
    end
  end)
  if #rows == first.size then
    redis.call('XGROUP', 'DELCONSUMER', stream, group, first.name)
    table.remove(queues, 1)
  end
end

-- Redis walks over all that consumers hold, so the more that is, the less often it is asked.
local pause = math.ceil(math.min(retry_after / 4, math.max(USUAL_PAUSE, held / 10)))
if abandoned >= PAGE then pause = 0 end
if queues[1] then pause = math.min(pause, math.max(queues[1].due - now, 0)) end
return { pause, #entries > 0 and first.is_suspect and 1 or 0, entries, lost }
