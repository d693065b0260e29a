-- Returns a scope's generation. If there is none, the token becomes it.
-- `life` is how long it must still last, or 'none'. One that begins with 'lag' lasts for `source_lag`.
local key, token, life = KEYS[1], ARGV[1], tonumber(ARGV[2])

local generation = redis.call('GET', key)
if generation == 'lag' then
  -- Each invalidation leaves the same mark, and no two may give the same generation.
  generation = 'lag:' .. token
  redis.call('SET', key, generation, 'KEEPTTL')
elseif not generation then
  generation = token
  redis.call('SET', key, generation)
end
-- Near caches take any change of the TTL for an invalidation, so it is changed seldom.
if life and generation:sub(1, 4) ~= 'lag:' and redis.call('PTTL', key) < life then
  redis.call('PEXPIRE', key, string.format('%d', 2 * life))
end
return generation
