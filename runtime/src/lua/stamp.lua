-- Stamps a key with the generations of its scopes. What it has from other generations goes, and so
-- does the lease of a load that began in one. The stamp lasts for `life`, unless that is 'none'.
local key, lease, stamp = KEYS[1], KEYS[2], KEYS[3]
local generations, life = ARGV[1], ARGV[2]

if redis.call('GET', stamp) ~= generations then
  -- A full server must refuse the first write, and a failure must not leave an old value current.
  redis.call('SET', stamp, '', 'PX', 1000)
  redis.call('UNLINK', lease)
  redis.call('UNLINK', key)
  redis.call('SET', stamp, generations)
end
if life ~= 'none' then redis.call('PEXPIRE', stamp, life) end
