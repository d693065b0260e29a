-- Stores loaded strings, each only if its lease still stands and no other value has come.
-- KEYS has the keys, and then their leases. ARGV has a token, a TTL and a value for each key.
local count, used = #KEYS / 2, {}

for place, held in ipairs(redis.call('MGET', unpack(KEYS, count + 1))) do
  local token, ttl, value = unpack(ARGV, 3 * place - 2, 3 * place)
  if held == token then
    if ttl == '' or ttl == 'none' then
      redis.call('SET', KEYS[place], value, 'NX')
    else
      redis.call('SET', KEYS[place], value, 'NX', 'PX', ttl)
    end
    used[#used + 1] = KEYS[count + place]
  end
end
if #used > 0 then redis.call('UNLINK', unpack(used)) end
