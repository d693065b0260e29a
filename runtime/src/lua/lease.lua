-- Takes the lease KEYS[2] as ARGV[2] for ARGV[3] milliseconds, or shares the one that is there.
-- A value that has come since the caller looked is given instead, unless ARGV[4] is 'invalid'.
-- Gives the lease, the value, and the value's fingerprint.
local value, fingerprint = stored(ARGV[1])
if value and ARGV[4] ~= 'invalid' then return { false, value, fingerprint } end
local shared = redis.call('SET', KEYS[2], ARGV[2], 'PX', ARGV[3], 'NX', 'GET')
return { shared or ARGV[2], value, fingerprint }
