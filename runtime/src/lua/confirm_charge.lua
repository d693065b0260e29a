-- Removes a charge that the ledger has, and returns the oldest of those that are left.
local id, token = ARGV[1], ARGV[2]

-- Another caller may have removed it, and a new stream may have used its id again.
local entry = redis.call('XRANGE', charges, id, id)[1]
if entry and entry[2][2] == token then redis.call('XDEL', charges, id) end
if redis.call('XLEN', charges) == 0 then redis.call('UNLINK', charges) end
return oldest()
