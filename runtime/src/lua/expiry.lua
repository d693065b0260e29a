-- Begins every script that writes an entry's key, KEYS[1].
-- ARGV[1]: the TTL in milliseconds, 'none' to remove it, or '' to leave it.
-- ARGV[2]: 'create' if only a new key takes the TTL.
-- ARGV[3]: for a cache, its structure. KEYS[2] is then its lease, if it has one.
local key, ttl, keeps_window, cached = KEYS[1], ARGV[1], ARGV[2] == 'create', ARGV[3]

-- A script does not roll back, so what could stop the TTL must stop it before it writes.
if ttl ~= '' and not redis.acl_check_cmd('PEXPIRE', key, '1') then
  return redis.error_reply('NOPERM this user may not set a TTL on the key')
end

local function prepare()
  if cached == '' then return end
  if KEYS[2] then redis.call('DEL', KEYS[2]) end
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
