-- Follows a user's script, which is `keyplan_script`. It runs that, and then sets the TTLs.
--
-- `rules` has a `TtlRule`, or false, for each declared key; the last stands for all keys of a list.
-- ARGV ends with a TTL for each key whose entry has one: milliseconds, or 'none'.
-- `restarts` has a key only if its TTL may be replaced, and is true once it must be.
local ttls, restarts = {}, {}
for index = #KEYS, 1, -1 do
  local key, rule = KEYS[index], rules[math.min(index, #rules)]
  if rule then
    local ttl = rule == 'Persist' and 'none' or table.remove(ARGV)
    -- A script does not roll back, so what could stop the TTL must stop it before it writes.
    if redis.acl_check_cmd and not redis.acl_check_cmd('PEXPIRE', key, '1') then
      return redis.error_reply('NOPERM this user may not set a TTL on the key')
    end
    local left = redis.call('PTTL', key)
    local keeps_window = (rule == 'Window' or rule == 'Restore') and ttl ~= 'none' and left > 0
    ttls[key] = keeps_window and left or ttl
    if rule ~= 'Fill' and rule ~= 'Window' then restarts[key] = rule == 'Slide' or has_unseen_calls end
  end
end

-- It sees the words of each command that changes keys, and where among them those keys are.
keyplan_note = function(first, last, ...)
  for index = first, last or select('#', ...) do
    local key = select(index, ...)
    if restarts[key] == false then restarts[key] = true end
  end
  return ...
end

-- Scripts have no `debug`, but `error` tells the line of the function that failed, or of its caller.
local place = ''
local is_ok, result = xpcall(keyplan_script, function(fault)
  for level = 3, 4 do
    if place == '' then place = select(2, pcall(error, '', level)) end
  end
  return fault
end)

for key, ttl in next, ttls do
  if ttl == 'none' then
    if restarts[key] then redis.call('PERSIST', key) end
  elseif restarts[key] or redis.call('PTTL', key) == -1 then
    redis.call('PEXPIRE', key, ttl)
  end
end

if is_ok then return result end
-- In the server's own form.
local text = type(result) == 'table' and tostring(result.err or 'ERR unknown error') or 'ERR ' .. tostring(result)
return { err = place == '' and text or text .. ' script: on @' .. place:sub(1, -3) .. '.' }
