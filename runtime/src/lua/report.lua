-- Follows queues.lua and order.lua.
-- Acts on entries that the consumer still holds. From ARGV[5] on, each has four arguments: the
-- action, its id, its attempts so far, and a detail. The actions:
--   renew          keeps the claim
--   release        hands it back, due at once; `release_suspect` does so for a suspect
--   retry          hands it back, due after its backoff, or after the detail's milliseconds
--   dead_letter    moves it to the dead letters, with the detail as the reason
--   acknowledge    ends an entry that has been handled; `delete` does so for a dead letter
-- Returns 1 or 0 for each, for whether it was still held and is not lost, and then the lost ids.
--
-- KEYS[2] is passed only for `dead_letter`, since a migrating slot refuses a script with a missing key.
local dead = KEYS[2]

local function dead_letter(id, fields, attempts, reason)
  local letter = { 'keyplan:id', id, 'keyplan:group', group, 'keyplan:attempts', attempts, 'keyplan:reason', reason }
  if stream == dead then
    letter[2] = fields[2]
    for at = 9, #fields do letter[at] = fields[at] end
  elseif #fields > 7000 or fields[1] == 'keyplan:packed' then
    -- `unpack` fails near 8,000 values, so these become one: each as its length, ':' and itself.
    for at = 1, #fields do fields[at] = #fields[at] .. ':' .. fields[at] end
    letter[9], letter[10] = 'keyplan:packed', table.concat(fields)
  else
    for at = 1, #fields do letter[8 + at] = fields[at] end
  end
  -- At `maxmemory`, Redis checks only the first write. This one is allowed, and changes nothing.
  redis.call('XACK', stream, group, '0-0')
  -- If this fails, the script stops here and the entry stays pending.
  redis.call('XADD', dead, '*', unpack(letter))
end

local function apply(action, id, attempts, detail)
  local rows = redis.call('XPENDING', stream, group, id, id, 1, consumer)
  if #rows == 0 then return false end
  if action == 'retry' then
    local queue = queue_for(RETRY, rows, tonumber(detail) or backoff(tonumber(attempts)), 0)
    return #move(queue, { id }, 'RETRYCOUNT', attempts + 1, 'JUSTID') > 0
  elseif action == 'release' or action == 'release_suspect' then
    return #move(action == 'release' and RETRY or SUSPECT, { id }, 'TIME', 0, 'RETRYCOUNT', attempts + 1, 'JUSTID') > 0
  end
  local entry = redis.call('XRANGE', stream, id, id)[1]
  if action == 'renew' then
    -- One that is gone stays pending, since its handler may yet succeed.
    if entry then move(consumer, { id }, 'RETRYCOUNT', attempts + 1, 'JUSTID') end
    return true
  end
  if action == 'dead_letter' then
    if entry then dead_letter(id, entry[2], attempts, detail) else lose(id) end
  end
  redis.call('XACK', stream, group, id)
  unblock_after(id)
  if action == 'delete' or stream == dead then redis.call('XDEL', stream, id) end
  return entry ~= nil
end

local were_held = {}
for at = 5, #ARGV, 4 do were_held[#were_held + 1] = apply(unpack(ARGV, at, at + 3)) and 1 or 0 end
unblock_after_lost()
return { were_held, lost }
