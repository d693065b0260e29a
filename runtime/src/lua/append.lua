-- Appends to the stream and trims it. Returns the new id.
local retain, amount, is_lossy = ARGV[4], tonumber(ARGV[5]), ARGV[6] == 'lossy'
-- ARGV[7] counts the declared groups that follow. Then come the entry's names and values.
local last_group = 7 + tonumber(ARGV[7])
local declared = not is_lossy and { unpack(ARGV, 8, last_group) } or nil

local id = redis.pcall('XADD', key, '*', unpack(ARGV, last_group + 1))
if id.err then
  -- A full server takes the entry only in the place of others. After a write it refuses nothing.
  if not (id.err:find('OOM') and exceeds(key, retain, amount) and trim(key, retain, amount, declared) > 0) then return id end
  id = redis.call('XADD', key, '*', unpack(ARGV, last_group + 1))
end
expire()
trim_if_due(key, retain, amount, declared, 1, id)
return id
