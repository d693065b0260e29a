-- Decides who loads a cache that has `stale`, `single_flight: fleet` or `source_lag`.
--
-- The lease says whether a load may be stored. The turn says whether another is worth starting: it
-- has a state, the process that set it and the lease's token, and it is void once that lease is gone.
-- The states are 'loading'; 'failed', after a refresh has failed; 'retrying', while one caller tries
-- again; and 'lag', which `lag.lua` sets while the source may be behind.
--
-- The step is 'ask' before a load, 'renew' during one, and 'failed' or 'unstored' after one.
-- It returns a verdict, the lease's token or '', and whether the value is an empty collection.
--
--   read     Take the value that a read finds. If there is none, load.
--   serve    Give the stale value.
--   refresh  Give the stale value, and load.
--   load     Load. The value is too old to be given yet.
--   wait     Another process is loading. Ask again soon.
local key, lease, turn = KEYS[1], KEYS[2], KEYS[3]
local step, token, process, lease_life = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local while_loading, grace, is_fleet = tonumber(ARGV[5]), tonumber(ARGV[6]), ARGV[7] == 'fleet'

local TURN_LIFE, FAILURE_LIFE, RETRY_AFTER = 3000, 30000, 1000

local held, left = redis.call('GET', lease), redis.call('PTTL', key)
-- An empty collection is a mark in its lease. While it is refreshed, a token follows the mark.
local is_empty = left == -2 and held and (held .. ':'):sub(1, 6) == 'empty:'
if is_empty then left = redis.call('PTTL', lease) end
local is_stale = grace > 0 and left >= 0 and left <= grace
local may_serve = is_stale and grace - left < while_loading

local state, owner, for_token = (redis.call('GET', turn) or ''):match('^(%a+) ?(%S*) ?(%S*)$')
if state ~= 'lag' and for_token ~= held then state = nil end

local function answer(verdict, with_token)
  return { verdict, with_token or '', is_empty and 1 or 0 }
end

local function keep_lease()
  if not is_empty then redis.call('PEXPIRE', lease, lease_life) end
end

local function take_turn(new_state, life)
  redis.call('SET', turn, new_state .. ' ' .. process .. ' ' .. held, 'PX', life)
  keep_lease()
end

local function without_lease()
  return answer(may_serve and 'serve' or is_stale and 'load' or 'read')
end

local function ask()
  if state == 'lag' or (held == 'empty' and not (is_empty and is_stale)) then return without_lease() end
  if not held then
    redis.call('SET', lease, token, 'PX', lease_life)
    held = token
  elseif held == 'empty' then
    redis.call('SET', lease, 'empty:' .. token, 'KEEPTTL')
    held = 'empty:' .. token
  end
  if not is_stale and (left ~= -2 or not is_fleet) then return answer('read', held) end

  local has_failed = is_stale and (state == 'failed' or state == 'retrying')
  if has_failed and (state == 'retrying' or redis.call('PTTL', turn) > FAILURE_LIFE - RETRY_AFTER) then
    return answer('serve', held)
  elseif state ~= 'loading' then
    take_turn(has_failed and 'retrying' or 'loading', TURN_LIFE)
    if may_serve then return answer('refresh', held) end
  elseif may_serve then
    return answer('serve', held)
  elseif is_fleet and owner ~= process then
    return answer('wait', held)
  end
  return answer(is_stale and 'load' or 'read', held)
end

local function report()
  if held ~= token then return end
  if step == 'renew' then
    keep_lease()
    if state == 'loading' or state == 'retrying' then redis.call('PEXPIRE', turn, TURN_LIFE) end
  elseif step == 'failed' and is_stale then
    take_turn('failed', FAILURE_LIFE)
  else
    if state ~= 'lag' then redis.call('UNLINK', turn) end
    -- The load has succeeded and stored nothing, so the stale value is outdated.
    if is_stale then redis.call('UNLINK', is_empty and lease or key) end
  end
end

local has_run, result = pcall(step == 'ask' and ask or report)
local failure = not has_run and (type(result) == 'table' and result.err or result)
-- A server that is full or read-only gives no lease, and still has the stale value.
if failure and not (is_stale and (failure:find('OOM') or failure:find('READONLY'))) then
  return redis.error_reply(failure)
end
if step == 'ask' then return has_run and result or without_lease() end
return answer(is_stale and 'serve' or 'read')
