-- Moves the whole units of a meter into a new charge, and returns the oldest charge.
-- Returns 'invalid' if there is none and the count is invalid.
local meter, unit, token = KEYS[1], ARGV[1], ARGV[2]

local count = redis.call('GET', meter) or '0'
if not is_count(count) then return oldest() or 'invalid' end
local high, low = split(count)
local rest_high, rest_low, units = divide(high, low, split(unit))
if units == '0' then return oldest() end

-- A script does not roll back, so the units must not be both charged and left.
if redis.acl_check_cmd and not redis.acl_check_cmd('DECRBY', meter, '1') then
  return redis.error_reply('NOPERM this user may not lower the count')
end
local added = redis.pcall('XADD', charges, '*', 'token', token, 'units', units, 'unit', unit)
-- A full server takes no new charge, and the old ones can still be billed.
if added.err then return oldest() or added end
change_count(meter, count, join(rest_high, rest_low))
return oldest()
