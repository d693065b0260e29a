-- Deletes the key. For `source_lag`, it then leaves a mark there for so many milliseconds.
local key, lag = KEYS[1], ARGV[1]

-- A full server checks only the first write, and must not refuse an invalidation.
redis.call('UNLINK', key)
if lag ~= '0' then redis.call('SET', key, 'lag', 'PX', lag) end
