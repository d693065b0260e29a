-- Lets a lease live longer, if it still holds the token.
local lease, token, life = KEYS[1], ARGV[1], ARGV[2]

if redis.call('GET', lease) == token then redis.call('PEXPIRE', lease, life) end
