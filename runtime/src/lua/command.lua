-- Runs the command ARGV[4] on the key with the remaining arguments, and sets the TTL.
prepare()
local reply = call_in_chunks(ARGV[4], 5, #ARGV)
expire()
return reply
