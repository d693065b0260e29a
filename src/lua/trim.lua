-- Follows a script, which is `keyplan_call`, and `retention.lua`. It trims the streams that the
-- script appends to.
--
-- `streams` has the retention, or false, for each declared key; the last stands for all keys of a list.
local retentions, lengths = {}, {}
for index, key in ipairs(KEYS) do
  local retention = streams[math.min(index, #streams)]
  if retention then
    -- A script does not roll back, so what could stop the trim must stop it before it writes.
    if redis.acl_check_cmd and not redis.acl_check_cmd('XINFO', 'GROUPS', key) then
      return redis.error_reply('NOPERM this user may not trim the stream')
    end
    retentions[key] = retention
    lengths[key] = redis.call('XLEN', key)
  end
end

local result = keyplan_call()
for key, retention in next, retentions do
  local added = redis.call('XLEN', key) - lengths[key]
  trim_if_due(key, retention.retain, retention.amount, retention.groups, added)
end
return result
