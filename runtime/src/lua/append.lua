-- Appends to the stream and trims it. Returns the new id.
local retain, amount, is_lossy = ARGV[4], tonumber(ARGV[5]), ARGV[6] == 'lossy'
-- ARGV[7] counts the declared groups that follow. Then come the entry's names and values.
local last_group = 7 + tonumber(ARGV[7])

local function trim_excess()
  return trim(key, retain, amount, is_lossy and LAST_ID or oldest_needed(key, { unpack(ARGV, 8, last_group) }))
end

local id = redis.pcall('XADD', key, '*', unpack(ARGV, last_group + 1))
if id.err then
  -- A full server takes the entry only in the place of others. After a write it refuses nothing.
  if not (id.err:find('OOM') and exceeds(key, retain, amount) and trim_excess() > 0) then return id end
  id = redis.call('XADD', key, '*', unpack(ARGV, last_group + 1))
end
expire()

-- Trimming waits for an excess of up to a tenth, so that most appends skip it.
if retain == 'len' then
  local excess = redis.call('XLEN', key) - amount
  if excess > 0 and excess % math.min(100, math.ceil(amount / 10)) == 0 then trim_excess() end
elseif exceeds(key, retain, amount + math.min(amount / 10, 60000)) then
  trim_excess()
end
return id
