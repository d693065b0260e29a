-- A reply of names and values in turn, as a table.
local function named(reply)
  local values = {}
  for at = 1, #reply, 2 do values[reply[at]] = reply[at + 1] end
  return values
end
