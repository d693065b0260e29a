-- Does ARGV[4] ('add', 'within', 'subtract', 'settle' or 'reset') with the amount ARGV[5] and the
-- limit or unit ARGV[6]. With receipts in KEYS[2], ARGV[7] is their life and ARGV[8] the id.
-- Gives a status and the count before, from which the caller works out the rest.
local kind, receipts = ARGV[4], KEYS[2]
local MAX_HIGH, MAX_LOW = 9223372036, 854775807

-- A receipt is 'deadline amount bound before', under 'kind id'.
local now, name, arguments
if receipts then
  local time = redis.call('TIME')
  now, name, arguments = time[1] * 1000 + math.floor(time[2] / 1000), kind .. ' ' .. ARGV[8], ARGV[5] .. ' ' .. ARGV[6]
  local deadline, first_arguments, before = (redis.call('HGET', receipts, name) or ''):match('^(%d+) (%d+ %d+) (%d+)$')
  if deadline and tonumber(deadline) > now then
    return { first_arguments == arguments and 'replayed' or 'reused', before }
  end
  if not redis.acl_check_cmd('HSET', receipts, name, '') then
    return redis.error_reply('NOPERM this user may not keep receipts')
  end
end

local before = redis.call('GET', key) or '0'
if #before > 19 or not (before == '0' or before:find('^[1-9]%d*$')) then return { 'invalid', '0' } end
local high, low = split(before)
if less(MAX_HIGH, MAX_LOW, high, low) then return { 'invalid', '0' } end

local amount_high, amount_low = split(ARGV[5])
if kind == 'subtract' then amount_high, amount_low = -amount_high, -amount_low end
high, low = carry(high + amount_high, low + amount_low)
if high < 0 then high, low = 0, 0 end
if kind == 'settle' then high, low = remainder(high, low, split(ARGV[6])) end

local bound_high, bound_low = split(ARGV[6])
if kind == 'within' and less(bound_high, bound_low, high, low) then
  -- A refusal is no write, so it only repairs a missing TTL.
  keeps_window = true
elseif less(MAX_HIGH, MAX_LOW, high, low) then
  return { 'overflow', before }
elseif kind == 'reset' or kind == 'subtract' and before == '0' then
  if kind == 'reset' then redis.call('DEL', key) end
else
  redis.call('SET', key, join(high, low), 'KEEPTTL')
end
expire()

if receipts then
  -- Each call looks at a few receipts, which keeps the expired ones to about a quarter.
  local sample = redis.call('HRANDFIELD', receipts, 4, 'WITHVALUES')
  for at = 1, #sample, 2 do
    if (tonumber(sample[at + 1]:match('^%d+')) or 0) <= now then redis.call('HDEL', receipts, sample[at]) end
  end
  redis.call('HSET', receipts, name, string.format('%.0f %s %s', now + ARGV[7], arguments, before))
  redis.call('PEXPIRE', receipts, ARGV[7])
end
return { 'done', before }
