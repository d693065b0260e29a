-- Sets the string to ARGV[4].
prepare()
redis.call('SET', key, ARGV[4], 'KEEPTTL')
expire()
