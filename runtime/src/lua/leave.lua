-- Hands back the entries that were read for a consumer as it closed its connection.
for _, row in ipairs(redis.call('XPENDING', stream, group, '-', '+', 1000, consumer)) do
  if row[DELIVERIES] == 1 then move(RETRY, { row[ID] }, 'TIME', 0, 'JUSTID') end
end
