-- Adds ARGV[5] to the hash's field ARGV[4] if that is from ARGV[6] to ARGV[7], and a stored value
-- also from ARGV[8] to ARGV[9]. Gives whether it did, and the field.

-- Lua's numbers lose digits past 2^53, so integers are compared as text.
local function at_most(a, b)
  local a_negative, b_negative = a:sub(1, 1) == '-', b:sub(1, 1) == '-'
  if a_negative ~= b_negative then return a_negative end
  if a_negative then a, b = b, a end
  return #a < #b or #a == #b and a <= b
end

prepare()
local stored = redis.call('HGET', key, ARGV[4])
local before = stored or '0'
if not (before == '0' or before:find('^%-?[1-9]%d*$'))
  or not (at_most(ARGV[6], before) and at_most(before, ARGV[7]))
  or stored and not (at_most(ARGV[8], before) and at_most(before, ARGV[9])) then
  return { 0, stored }
end
redis.call('HINCRBY', key, ARGV[4], ARGV[5])
expire()
return { 1, redis.call('HGET', key, ARGV[4]) }
