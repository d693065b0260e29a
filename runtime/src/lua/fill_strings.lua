-- Stores loaded strings, each only if its lease still stands and no other value has come.
-- KEYS has the keys, and then their leases. ARGV has a token, a TTL and a value for each key.
-- Returns how many it stored.
local count, used, stored = #KEYS / 2, {}, 0

for place, held in ipairs(redis.call('MGET', unpack(KEYS, count + 1))) do
  local token, ttl, value = unpack(ARGV, 3 * place - 2, 3 * place)
  if held == token then
    local is_set
    if ttl == '' or ttl == 'none' then
      is_set = redis.call('SET', KEYS[place], value, 'NX')
    else
      is_set = redis.call('SET', KEYS[place], value, 'NX', 'PX', ttl)
    end
    if is_set then stored = stored + 1 end
    used[#used + 1] = KEYS[count + place]
  end
end
if #used > 0 then redis.call('UNLINK', unpack(used)) end
return stored
