-- Lets the script that follows write only if the key still holds what was read, and otherwise
-- returns 'changed'. It takes its own arguments off the end: the string, or the names and values of
-- the hash, then how many those are, and then the structure.
local structure = table.remove(ARGV)
local read_count = tonumber(table.remove(ARGV))
local first_read = #ARGV - read_count + 1

local function is_unchanged()
  if structure == 'string' then return redis.call('GET', key) == (ARGV[first_read] or false) end
  if redis.call('HLEN', key) * 2 ~= read_count then return false end
  for at = first_read, #ARGV, 2 do
    if redis.call('HGET', key, ARGV[at]) ~= ARGV[at + 1] then return false end
  end
  return true
end

if not is_unchanged() then return 'changed' end
for at = #ARGV, first_read, -1 do ARGV[at] = nil end
