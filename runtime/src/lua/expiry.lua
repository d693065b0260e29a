-- Begins every script that writes an entry's key.
--
-- A full server checks only a script's first write, so a script that adds data must do that first.
local key = KEYS[1]
-- In milliseconds, or 'none' to remove the TTL, or '' to leave it.
local ttl = ARGV[1]
-- What happens to a TTL that the key already has. The catalogue's `TtlRule` explains each word.
local rule = ARGV[2]
-- The structure of a cache, and '' for the other roles.
local cached = ARGV[3]

-- What PTTL says of a missing key, and of one that never expires.
local MISSING, FOREVER = -2, -1

-- Some servers cannot tell in advance.
local function may(...)
  return not redis.acl_check_cmd or redis.acl_check_cmd(...)
end

-- A script does not roll back, so what could stop the TTL must stop it before it writes.
if ttl ~= '' and not may('PEXPIRE', key, '1') then
  return redis.error_reply('NOPERM this user may not set a TTL on the key')
end
local time_left = ttl ~= '' and rule ~= '' and redis.call('PTTL', key) or MISSING

-- A write replaces a cache of another structure.
local function prepare()
  if cached == '' then return end
  local found = redis.call('TYPE', key).ok
  if found ~= cached and found ~= 'none' then
    redis.call('UNLINK', key)
    time_left = MISSING
  end
end

local function takes_ttl()
  if time_left == MISSING then return true end
  if time_left == FOREVER then return rule ~= 'extend-finite' end
  return rule ~= 'create' and rule ~= 'keep' and time_left < tonumber(ttl)
end

local function expire()
  if ttl == 'none' then
    if rule ~= 'keep' then redis.call('PERSIST', key) end
  elseif ttl ~= '' and takes_ttl() then
    redis.call('PEXPIRE', key, ttl)
  end
end

-- Ends a write of a part. `if_present.lua` replaces this.
local function finish(reply)
  expire()
  return reply
end
