-- Follows queues.lua and order.lua.
-- Claims entries whose wait is over: up to `count` retries, or one suspect.
-- Returns how many milliseconds to wait before the next call, whether it is a suspect, each entry
-- as {id, this attempt's number, fields}, and the lost ids.
local count, takes_suspect, is_dead_letters = math.min(tonumber(ARGV[5]), 1000), ARGV[6] == 'suspect', ARGV[7] == 'dead'
-- The most entries that a live consumer holds. An owner with more was no crashed consumer, so they are
-- tried in batches first. If that crashes, the few that are left become suspects.
local most_held = tonumber(ARGV[8])
local PAGE = 1000

-- Calls `act` with the rows, the ids and the attempts of each run of rows that agree in their
-- deliveries and in `column`.
local function each_run(rows, column, act)
  local run, ids = {}, {}
  for at, row in ipairs(rows) do
    local following = rows[at + 1]
    run[#run + 1] = row
    ids[#ids + 1] = row[ID]
    if not following or following[DELIVERIES] ~= row[DELIVERIES] or following[column] ~= row[column] then
      act(run, ids, math.max(row[DELIVERIES] - 1, 0))
      run, ids = {}, {}
    end
  end
end

-- The kind of a queue and when it is due, or nothing for a real consumer.
local function as_queue(owner)
  local kind, due = owner:match('^(keyplan:%l+):?(%d*)$')
  if kind == RETRY or kind == SUSPECT then return kind, tonumber(due) or 0 end
end

local summary = redis.pcall('XPENDING', stream, group)
-- Dead letters have a group only once one is retried.
if summary.err and not is_dead_letters then return summary end
local has_more = ordered_by and admit(PAGE)
if ordered_by then summary = redis.call('XPENDING', stream, group) end

-- An entry that is read after this call is due no sooner than `retry_after`. So the pause only delays
-- entries that are handed back, and dead letters that are retried.
local pause = math.min(retry_after, is_dead_letters and 3000 or 2000)
if summary[4] then pause = math.min(pause, math.ceil(retry_after / 4)) end

-- Queues the entries that their consumers have not renewed, and looks again when the next one lapses.
local stale, looked_at, has_moved = retry_after - pause, 0, false
for _, owner in ipairs(summary[4] or {}) do
  local name, size = owner[1], tonumber(owner[2])
  if not as_queue(name) and not (ordered_by and (name == NEW or name == BLOCKED)) and looked_at < PAGE then
    local rows = redis.call('XPENDING', stream, group, 'IDLE', stale, '-', '+', PAGE, name)
    each_run(rows, IDLE, function(run, ids, attempts)
      local idle = run[1][IDLE]
      if idle < retry_after then
        pause = math.min(pause, retry_after - idle)
      else
        move(queue_for(size > most_held and RETRY or SUSPECT, run, backoff(attempts), idle), ids, 'JUSTID')
        has_moved = true
      end
    end)
    looked_at = looked_at + #rows
  end
end
if has_moved then summary = redis.call('XPENDING', stream, group) end
if has_more or has_moved and looked_at >= PAGE then pause = 0 end

local queues = {}
for _, owner in ipairs(summary[4] or {}) do
  local kind, due = as_queue(owner[1])
  if kind == RETRY or kind and takes_suspect then
    queues[#queues + 1] = { name = owner[1], is_suspect = kind == SUSPECT, due = due }
  end
end
table.sort(queues, function(a, b) return a.due < b.due end)

-- How long it is until a queue is due.
local function wait_for(queue)
  while queue.due > 0 and not now do
    local rows = redis.call('XPENDING', stream, group, '-', '+', 1, queue.name)
    if #rows == 0 then return 0 end
    clock(rows)
  end
  return math.max(queue.due - (now or 0), 0)
end

-- A busy ordered group never empties the plain queue, so another that is due must go before it.
if ordered_by and queues[2] and queues[1].name == RETRY and wait_for(queues[2]) == 0 then
  queues[1], queues[2] = queues[2], queues[1]
end

local entries, first = {}, queues[1]
if first and wait_for(first) == 0 then
  local rows = redis.call('XPENDING', stream, group, '-', '+', first.is_suspect and 1 or count, first.name)
  each_run(rows, DELIVERIES, function(_, ids, attempts)
    for _, entry in ipairs(move(consumer, ids, 'RETRYCOUNT', attempts + 1)) do
      entries[#entries + 1] = { entry[1], attempts + 1, entry[2] }
    end
  end)
  if #redis.call('XPENDING', stream, group, '-', '+', 1, first.name) == 0 then
    redis.call('XGROUP', 'DELCONSUMER', stream, group, first.name)
    table.remove(queues, 1)
  end
end

if queues[1] then pause = math.min(pause, wait_for(queues[1])) end
unblock_after_lost()
if #lost > 0 then pause = 0 end
return { pause, #entries > 0 and first.is_suspect and 1 or 0, entries, lost }
