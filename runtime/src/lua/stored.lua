-- What the key holds, if that is the given structure, and a fingerprint that is '' only for nothing.
local function stored(structure)
  local found = redis.call('TYPE', KEYS[1]).ok
  if found == 'none' then return false, '' end
  if found ~= structure then return false, found end
  local value = redis.call(found == 'hash' and 'HGETALL' or 'GET', KEYS[1])
  return value, redis.sha1hex(cmsgpack.pack(value))
end
