-- Follows queues.lua, and keeps the order in a group with `ordered_by`. ARGV[4] is that field, or ''.
--
-- Consumers read for the placeholder NEW, and never for themselves. A second group, the index, has
-- one consumer for each value of the field, which holds the unfinished entries with that value. Only
-- the first of those is ever queued for a handler. The others wait in the placeholder BLOCKED.
local ordered_by = ARGV[4] ~= '' and ARGV[4]
local NEW, BLOCKED, index = 'keyplan:new', 'keyplan:blocked', 'keyplan:order:' .. group

local function first_with(value)
  local row = redis.call('XPENDING', stream, index, '-', '+', 1, value)[1]
  return row and row[ID]
end

-- Takes a finished or lost entry out of the index, and queues its successor.
local function unblock_after(id)
  local row = ordered_by and redis.pcall('XPENDING', stream, index, id, id, 1)[1]
  if not row then return end
  redis.call('XACK', stream, index, id)
  local successor = first_with(row[OWNER])
  if not successor then
    redis.call('XGROUP', 'DELCONSUMER', stream, index, row[OWNER])
  elseif #redis.call('XPENDING', stream, group, successor, successor, 1, BLOCKED) > 0 then
    move(RETRY, { successor }, 'JUSTID')
  end
end

-- A successor may be lost too, which makes the list longer.
local function unblock_after_lost()
  for _, id in ipairs(lost) do unblock_after(id) end
end

-- Entries that something else has acknowledged, such as a person, must not block for ever.
local function repair_index()
  local pending = {}
  for _, reply in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
    local each = named(reply)
    pending[each.name] = each.pending
  end
  if (pending[index] or 0) <= pending[group] then return end
  for _, row in ipairs(redis.call('XPENDING', stream, index, '-', '+', pending[index])) do
    if #redis.call('XPENDING', stream, group, row[ID], row[ID], 1) == 0 then unblock_after(row[ID]) end
  end
end

-- Puts up to `most` new entries in line. Returns whether there may be more.
local function admit(most)
  local rows = redis.call('XPENDING', stream, group, '-', '+', most, NEW)
  if #rows > 0 then
    -- At `maxmemory`, Redis checks only the first write. This one is allowed, and changes nothing.
    redis.call('XACK', stream, group, '0-0')
    -- At the greatest id, the index has no unread entries to keep from being trimmed.
    redis.pcall('XGROUP', 'CREATE', stream, index, '18446744073709551615-0')
  end
  for _, row in ipairs(rows) do
    local id = row[ID]
    local entry = redis.call('XRANGE', stream, id, id)[1]
    if entry then
      local value = redis.sha1hex(named(entry[2])[ordered_by] or '')
      redis.call('XCLAIM', stream, index, value, 0, id, 'FORCE', 'JUSTID')
      move(first_with(value) == id and RETRY or BLOCKED, { id }, 'JUSTID')
    else
      lose(id)
    end
  end
  if #rows < most then repair_index() end
  return #rows == most
end
