-- Runs a command on the key with the remaining arguments, and sets the TTL.
local command, first_argument = ARGV[4], 5

prepare()
return finish(call_in_chunks(command, first_argument, #ARGV))
