-- Counts down.
if redis.call('EXISTS', 'a') == 1 then
  return 1
return 0
