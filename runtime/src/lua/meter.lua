-- Changes a meter. Returns a status, the count afterwards, and the action's own result:
--   'add'       1
--   'within'    1 if the count stays within the bound, or else 0 and no change
--   'subtract'  how much it took
--   'settle'    how many times it took out the bound
--   'reset'     the count before
-- The status is 'done' or 'replayed', or, with nothing after it, 'reused', 'invalid', 'overflow'
-- or 'missing'.
local action, amount, bound, receipt_life, id = ARGV[4], ARGV[5], ARGV[6], ARGV[7], ARGV[8]
-- What a missing count starts from, if not from 0. With '?', it stays missing.
local start = ARGV[9]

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

local name, arguments = action .. ' ' .. id, amount .. ' ' .. bound
if receipts then
  local first_arguments, before = recall(name)
  if first_arguments == arguments then return { 'replayed', apply(before) } end
  if first_arguments then return { 'reused' } end
  if not may('HSET', receipts, name, '') then return redis.error_reply('NOPERM this user may not keep receipts') end
end

local stored = redis.call('GET', key)
if not stored and start == '?' then return { 'missing' } end
local before = stored or start or '0'
if not is_count(before) then return { 'invalid' } end
local after, result = apply(before)
if not after then return { 'overflow' } end

if action == 'within' and result == '0' then
  -- A refusal leaves no receipt. It only keeps a loaded count, and repairs a missing TTL.
  if start and not stored then change_count(key, '0', start) end
  if redis.call('PTTL', key) == FOREVER then expire() end
  return { 'done', after, result }
end

if action ~= 'reset' and (stored or action ~= 'subtract') then change_count(key, stored or '0', after) end
if receipts then remember(name, arguments, before, tonumber(receipt_life)) end
if action == 'reset' then redis.call('UNLINK', key) end
expire()
return { 'done', after, result }
