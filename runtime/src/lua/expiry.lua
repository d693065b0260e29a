-- Begins every script that writes an entry's key.
--
-- A full server checks only a script's first write, so a script that adds data must do that first.
local key = KEYS[1]
-- In milliseconds, or 'none' to remove the TTL, or '' to leave it.
local ttl = ARGV[1]
-- Whether only a key without a TTL takes it.
local keeps_window = ARGV[2] == 'create'
-- The structure of a cache, and '' for the other roles.
local cached = ARGV[3]

-- Some servers cannot tell in advance.
local function may(...)
  return not redis.acl_check_cmd or redis.acl_check_cmd(...)
end

-- A script does not roll back, so what could stop the TTL must stop it before it writes.
if ttl ~= '' and not may('PEXPIRE', key, '1') then
  return redis.error_reply('NOPERM this user may not set a TTL on the key')
end

-- A write replaces a cache of another structure.
local function prepare()
  if cached == '' then return end
  local found = redis.call('TYPE', key).ok
  if found ~= cached and found ~= 'none' then redis.call('UNLINK', key) end
end

local function expire()
  if ttl == 'none' then
    redis.call('PERSIST', key)
  elseif ttl ~= '' and keeps_window then
    redis.call('PEXPIRE', key, ttl, 'NX')
  elseif ttl ~= '' then
    redis.call('PEXPIRE', key, ttl)
  end
end
