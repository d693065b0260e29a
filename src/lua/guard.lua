-- Follows a user's script, which is `keyplan_script`. It runs that, and then sets the TTLs.
--
-- `rules` has a rule, or false, for each declared key; the last stands for all keys of a list.
-- ARGV ends with a TTL for each key that has a rule: milliseconds, or 'none'.
-- `restarts` has a key only if its TTL may restart, and is true once the script has changed it.
local ttls, restarts = {}, {}
for index = #KEYS, 1, -1 do
  local key, rule = KEYS[index], rules[index] or index > #rules and rules[#rules]
  if rule then
    local ttl = table.remove(ARGV)
    -- A script does not roll back, so what could stop the TTL must stop it before it writes.
    if redis.acl_check_cmd and not redis.acl_check_cmd('PEXPIRE', key, '1') then
      return redis.error_reply('NOPERM this user may not set a TTL on the key')
    end
    local left = rule == 'window' and ttl ~= 'none' and redis.call('PTTL', key) or 0
    ttls[key] = left > 0 and left or ttl
    if rule == 'restart' then restarts[key] = has_unseen_calls end
  end
end

-- It sees the words of each command that changes a key. Some have a second key.
keyplan_note = function(...)
  local _, first, second = ...
  if restarts[first] == false then restarts[first] = true end
  if restarts[second] == false then restarts[second] = true end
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
  elseif restarts[key] then
    redis.call('PEXPIRE', key, ttl)
  else
    redis.call('PEXPIRE', key, ttl, 'NX')
  end
end

if is_ok then return result end
-- In the server's own form.
local text = type(result) == 'table' and tostring(result.err or 'ERR unknown error') or 'ERR ' .. tostring(result)
return { err = place == '' and text or text .. ' script: on @' .. place:sub(1, -3) .. '.' }
