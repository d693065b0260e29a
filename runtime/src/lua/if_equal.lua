-- Does 'delete', or 'extend', which restarts the TTL, if the string is as expected.
local action, expected = ARGV[4], ARGV[5]

if redis.call('GET', key) ~= expected then return 0 end
if action == 'delete' then
  redis.call('UNLINK', key)
else
  keeps_window = false
  expire()
end
return 1
