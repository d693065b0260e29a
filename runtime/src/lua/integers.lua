-- Lua's numbers lose digits past 2^53, so an integer is two of them: billions, and the rest.
local BILLION = 1e9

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
