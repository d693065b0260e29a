-- Acts on entries of KEYS[1] that the consumer ARGV[2] of the group ARGV[1] still holds. KEYS[2] is
-- the stream of dead letters, and KEYS[1] too for a letter that is being retried.
--
-- ARGV[3] is 'renew', 'release' (due at once), 'fail' (due after its wait), 'bury' or 'finish'.
-- ARGV[4] is the attempts so far, and ARGV[5] the reason. Then come the ids.
-- Gives the ids that were acted on, and those whose entries are gone.
local stream, dead, group, consumer, action = KEYS[1], KEYS[2], ARGV[1], ARGV[2], ARGV[3]

local function bury(id, fields)
  local letter = { 'keyplan:id', id, 'keyplan:group', group, 'keyplan:attempts', ARGV[4], 'keyplan:reason', ARGV[5] }
  if stream == dead then
    letter[2] = fields[2]
    for at = 9, #fields do letter[at] = fields[at] end
  elseif #fields > 7000 or fields[1] == 'keyplan:packed' then
    -- `unpack` fails near 8,000 values, so these become one: each as its length, ':' and itself.
    for at = 1, #fields do fields[at] = #fields[at] .. ':' .. fields[at] end
    letter[9], letter[10] = 'keyplan:packed', table.concat(fields)
  else
    for at = 1, #fields do letter[8 + at] = fields[at] end
  end
  redis.call('XADD', dead, '*', unpack(letter))
end

local settled, lost = {}, {}
for at = 6, #ARGV do
  local id = ARGV[at]
  if #redis.call('XPENDING', stream, group, id, id, 1, consumer) > 0 then
    local entry = redis.call('XRANGE', stream, id, id)[1]
    if not entry then
      -- A renewal leaves it pending: its handler may yet succeed.
      if action ~= 'renew' then redis.call('XACK', stream, group, id) end
      if action ~= 'renew' and action ~= 'finish' then lost[#lost + 1] = id end
    elseif action == 'renew' or action == 'release' then
      redis.call('XCLAIM', stream, group, consumer, 0, id, 'TIME', action == 'release' and 0 or -1, 'JUSTID')
    elseif action == 'fail' then
      redis.call('XCLAIM', stream, group, consumer, 0, id, 'RETRYCOUNT', ARGV[4] + 1, 'JUSTID')
    else
      -- If adding the letter fails, the script stops here and the entry stays pending.
      if action == 'bury' then bury(id, entry[2]) end
      redis.call('XACK', stream, group, id)
      if stream == dead then redis.call('XDEL', dead, id) end
    end
    if entry or action == 'renew' then settled[#settled + 1] = id end
  end
end
return { settled, lost }
