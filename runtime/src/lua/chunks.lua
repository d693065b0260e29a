local key = KEYS[1]

-- Runs a command on ARGV[first..last]. `unpack` fails near 8,000 values, so they go in chunks.
local function call_in_chunks(command, first, last)
  local reply = redis.call(command, key, unpack(ARGV, first, math.min(first + 3999, last)))
  for from = first + 4000, last, 4000 do
    local more = redis.call(command, key, unpack(ARGV, from, math.min(from + 3999, last)))
    if type(more) == 'table' then
      for _, item in ipairs(more) do reply[#reply + 1] = item end
    else
      -- A push gives the new length, and the others how much they changed.
      reply = command:sub(2) == 'PUSH' and more or reply + more
    end
  end
  return reply
end
