-- Stores the value in ARGV[6..] if the lease is still ARGV[4], and the key is absent or still has
-- the fingerprint ARGV[5].
if redis.call('GET', KEYS[2]) ~= ARGV[4] then return 0 end
local _, fingerprint = stored(cached)
if #ARGV < 6 or fingerprint ~= '' and fingerprint ~= ARGV[5] then return 0 end
redis.call('UNLINK', key, KEYS[2])
call_in_chunks(cached == 'hash' and 'HSET' or 'SET', 6, #ARGV)
expire()
return 1
