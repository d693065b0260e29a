-- Does 'delete', or 'extend', which restarts the TTL, if the string is as expected.
-- Otherwise returns the string, which may be another spelling of the same value, or 0 if there is none.
local action, expected = ARGV[4], ARGV[5]

local stored = redis.call('GET', key)
if stored ~= expected then return stored or 0 end
if action == 'delete' then redis.call('UNLINK', key) else expire() end
return 1
