-- Changes a meter. Returns a status, the count afterwards, and the action's own result:
--   'add'       1
--   'within'    1 if the count stays within the bound, or else 0 and no change
--   'subtract'  how much it took
--   'settle'    how many times it took out the bound
--   'reset'     the count before
-- The status is 'done' or 'replayed', or, with nothing after it, 'reused', 'invalid' or 'overflow'.
local action, amount, bound, receipt_life, id = ARGV[4], ARGV[5], ARGV[6], ARGV[7], ARGV[8]
local MAX_HIGH, MAX_LOW = 9223372036, 854775807

-- Returns the count afterwards and the result, or nothing if that count would be too large.
local function apply(before)
  if action == 'reset' then return '0', before end
  local high, low = split(before)
  local amount_high, amount_low = split(amount)
  if action == 'subtract' then
    if less(high, low, amount_high, amount_low) then return '0', before end
    return join(carry(high - amount_high, low - amount_low)), amount
  end
  local result = '1'
  local bound_high, bound_low = split(bound)
  high, low = carry(high + amount_high, low + amount_low)
  if action == 'within' and less(bound_high, bound_low, high, low) then return before, '0' end
  if action == 'settle' then high, low, result = divide(high, low, bound_high, bound_low) end
  if not less(MAX_HIGH, MAX_LOW, high, low) then return join(high, low), result end
end

local now, name, arguments
if receipts then
  local time = redis.call('TIME')
  now, name, arguments = time[1] * 1000 + math.floor(time[2] / 1000), action .. ' ' .. id, amount .. ' ' .. bound
  local first_arguments, before = recall(name, now)
  if first_arguments == arguments then return { 'replayed', apply(before) } end
  if first_arguments then return { 'reused' } end
  if not may('HSET', receipts, name, '') then return redis.error_reply('NOPERM this user may not keep receipts') end
end

local before = redis.call('GET', key) or '0'
local is_count = #before <= 19 and (before == '0' or before:find('^[1-9]%d*$'))
if not is_count or #before == 19 and less(MAX_HIGH, MAX_LOW, split(before)) then return { 'invalid' } end
local after, result = apply(before)
if not after then return { 'overflow' } end

local is_refused = action == 'within' and result == '0'
if not (is_refused or action == 'reset' or action == 'subtract' and before == '0') then
  redis.call('SET', key, after, 'KEEPTTL')
end
if receipts then remember(name, arguments, before, now, receipt_life) end
if action == 'reset' then redis.call('UNLINK', key) end
-- A refusal is no write, so it only repairs a missing TTL.
keeps_window = keeps_window or is_refused
expire()
return { 'done', after, result }
