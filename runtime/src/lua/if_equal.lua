-- If the string is ARGV[5], does ARGV[4]: 'delete', or 'extend', which restarts the TTL.
if redis.call('GET', key) ~= ARGV[5] then return 0 end
if ARGV[4] == 'delete' then
  redis.call('UNLINK', key)
else
  keeps_window = false
  expire()
end
return 1
