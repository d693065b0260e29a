-- Deletes a cached value, and revokes the lease of any load in progress.
redis.call('DEL', KEYS[2])
return redis.call('UNLINK', KEYS[1])
