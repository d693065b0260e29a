-- Takes a lock, and returns the holder's fence. Returns nothing if another token has it.
--
-- A fence is the server's clock in microseconds, so it still grows after an eviction or a restart.
-- The last one is kept for a while, for holders in one millisecond and for a clock that is set back.
local lock, last_fence, ttl, token = KEYS[1], KEYS[2], ARGV[1], ARGV[2]
local FENCE_LIFE = 60000

-- A client may send this again after a lost reply, and then finds its own token.
local holder = redis.call('GET', lock)
if holder and holder ~= token then return false end

local last = tonumber((redis.call('GET', last_fence) or ''):match('^%d+$')) or 0
redis.call('SET', lock, token, 'PX', ttl)
-- Some servers refuse TIME in a script, so the clock is read from the lock's expiry.
local now = redis.call('PEXPIRETIME', lock) - ttl
local fence = math.max(now * 1000, last + 1)
redis.call('SET', last_fence, string.format('%d', fence), 'PXAT', math.floor(fence / 1000) + FENCE_LIFE)
return fence
