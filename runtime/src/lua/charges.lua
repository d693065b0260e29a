-- Begins the scripts of `bill`. A meter's charges are the entries of one stream, which never
-- expires. Each has the fields 'token', 'units' and 'unit'.
local charges = KEYS[#KEYS]

-- Returns how many charges there are, and the oldest: its entry's id, its token, units and unit.
local function oldest()
  local entry = redis.call('XRANGE', charges, '-', '+', 'COUNT', 1)[1]
  if not entry then return false end
  local fields = entry[2]
  return { redis.call('XLEN', charges), entry[1], fields[2], fields[4], fields[6] }
end
