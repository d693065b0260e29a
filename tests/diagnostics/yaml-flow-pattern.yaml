version: 1
name: t
entries:
  rate: { role: meter, key: rate:{id}, ttl: 1m }
