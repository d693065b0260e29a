-- Adds to an integer: the string, or the hash's field if one is named. Returns a status and the
-- integer: 'done', 'missing', 'invalid' or 'overflow'.
local by, min, max = ARGV[4], ARGV[5], ARGV[6]
-- The integers from which the sum is still within those bounds.
local lowest_start, highest_start = ARGV[7], ARGV[8]
-- What a missing integer counts as, or '' to leave it missing.
local if_missing, field = ARGV[9], ARGV[10]

-- Lua's numbers lose digits past 2^53, so integers are compared as text.
local function at_most(a, b)
  local a_negative, b_negative = a:sub(1, 1) == '-', b:sub(1, 1) == '-'
  if a_negative ~= b_negative then return a_negative end
  if a_negative then a, b = b, a end
  return #a < #b or #a == #b and a <= b
end

local function read()
  if field then return redis.call('HGET', key, field) end
  return redis.call('GET', key)
end

prepare()
local stored = read()
if stored then
  local is_integer = stored == '0' or stored:find('^%-?[1-9]%d*$')
  if not (is_integer and at_most(min, stored) and at_most(stored, max)) then return { 'invalid', stored } end
elseif if_missing == '' then
  return { 'missing', false }
end
local start = stored or if_missing
if not (at_most(lowest_start, start) and at_most(start, highest_start)) then return { 'overflow', start } end

if field then
  redis.call('HINCRBY', key, field, by)
else
  if not stored then redis.call('SET', key, start) end
  redis.call('INCRBY', key, by)
end
return finish({ 'done', read() })
