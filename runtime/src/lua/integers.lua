-- Lua's numbers lose digits past 2^53, so an integer is two of them: billions, and the rest.
local BILLION = 1e9
-- The largest count, which is the largest integer of Redis.
local MAX_HIGH, MAX_LOW = 9223372036, 854775807

local function split(text)
  if #text <= 9 then return 0, tonumber(text) end
  return tonumber(text:sub(1, -10)), tonumber(text:sub(-9))
end

local function join(high, low)
  return high == 0 and string.format('%d', low) or string.format('%.0f%09d', high, low)
end

local function carry(high, low)
  return high + math.floor(low / BILLION), low % BILLION
end

local function less(a_high, a_low, b_high, b_low)
  return a_high < b_high or a_high == b_high and a_low < b_low
end

-- Returns the remainder, and the quotient as text.
local function divide(high, low, unit_high, unit_low)
  if high < 9e6 then
    local whole, unit = high * BILLION + low, unit_high * BILLION + unit_low
    local rest = math.fmod(whole, unit)
    high, low = carry(0, rest)
    return high, low, join(carry(0, (whole - rest) / unit))
  end
  local digits, quotient = join(high, low), ''
  high, low = 0, 0
  for at = 1, #digits do
    local times = 0
    high, low = carry(high * 10, low * 10 + tonumber(digits:sub(at, at)))
    while not less(high, low, unit_high, unit_low) do
      times, high, low = times + 1, carry(high - unit_high, low - unit_low)
    end
    quotient = quotient .. times
  end
  return high, low, quotient:match('^0*(%d+)$')
end

local function is_count(text)
  if #text > 19 or text ~= '0' and not text:find('^[1-9]%d*$') then return false end
  return #text < 19 or not less(MAX_HIGH, MAX_LOW, split(text))
end

-- Writes the difference, and not the count. Servers that replicate both ways add up only differences.
local function change_count(counter, from, to)
  local from_high, from_low = split(from)
  local high, low = split(to)
  if less(high, low, from_high, from_low) then
    redis.call('DECRBY', counter, join(carry(from_high - high, from_low - low)))
  else
    redis.call('INCRBY', counter, join(carry(high - from_high, low - from_low)))
  end
end
