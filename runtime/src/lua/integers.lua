-- Lua's numbers lose digits past 2^53, so an integer is two of them: billions, and the rest.
local BILLION = 1e9

local function split(text)
  return tonumber(text:sub(1, -10)) or 0, tonumber(text:sub(-9))
end

local function join(high, low)
  return high == 0 and string.format('%.0f', low) or string.format('%.0f%09.0f', high, low)
end

local function carry(high, low)
  return high + math.floor(low / BILLION), low % BILLION
end

local function less(a_high, a_low, b_high, b_low)
  return a_high < b_high or a_high == b_high and a_low < b_low
end

local function remainder(high, low, unit_high, unit_low)
  if high < 9e6 then return carry(0, math.fmod(high * BILLION + low, unit_high * BILLION + unit_low)) end
  local digits = join(high, low)
  high, low = 0, 0
  for at = 1, #digits do
    high, low = carry(high * 10, low * 10 + tonumber(digits:sub(at, at)))
    while not less(high, low, unit_high, unit_low) do high, low = carry(high - unit_high, low - unit_low) end
  end
  return high, low
end
