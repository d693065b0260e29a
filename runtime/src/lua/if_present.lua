-- Lets the script that follows change a cached collection only if that is there. The script then
-- returns its reply in a list, and otherwise nothing.
prepare()
local left = life_left()
if left == MISSING then
  -- A load in progress may have read the source before this change.
  redis.call('UNLINK', lease)
  return false
end

local function finish(reply)
  seal(left)
  return { reply }
end
