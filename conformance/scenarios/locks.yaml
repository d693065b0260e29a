a lock has one holder, and is released afterwards: |
  a = nightly:a hold(0)
  a gets
  PTTL nightly:a -> ~1h
  nightly:a exists() -> true
  other nightly:a hold(0, 2) -> busy
  nightly:a hold(30, 2) -> busy
  a returns 1
  a -> 1
  nightly:a exists() -> false
  calls -> 1

a lock is released when the work fails: |
  nightly:a hold(0, throw) -> {error: Load}
  EXISTS nightly:a -> 0

a caller can wait for the lock: |
  a = nightly:a hold(0)
  a gets
  b = other nightly:a hold(60000)
  b waits
  a returns 1
  b gets
  b returns 2
  a -> 1
  b -> 2

a lock excludes programs that use SET NX: |
  SET nightly:a theirs NX PX 60000
  nightly:a hold(0, 1) -> busy
  DEL nightly:a
  a = nightly:a hold(0)
  a gets
  SET nightly:a theirs NX -> none

a lock is renewed while the work runs: |
  a = short-job:a hold(0)
  a gets
  PERSIST short-job:a
  until PTTL short-job:a -> 1..3000
  a returns 1
  a -> 1

a holder whose key was taken away has lost, and leaves the new holder alone: |
  a = nightly:a hold(0)
  a gets
  SET nightly:a theirs
  a returns 1
  a -> lost
  GET nightly:a -> theirs

the fence grows when the clock is set back: |
  SET keyplan:{nightly:a}:fence 9000000000000000
  a = nightly:a hold(0)
  a gets 9000000000000001
  a -> _
  b = nightly:a hold(0)
  b gets 9000000000000002

the fence follows the clock when Redis has lost everything: |
  alone
  ACL SETUSER default -time
  a = nightly:a hold(0)
  a gets 1700000000000000..9000000000000000
  PTTL keyplan:{nightly:a}:fence -> 1..61000

a lock whose reply was lost is given back: |
  alone
  nightly:a hold(0, 1) -> 1
  lose reply
  nightly:a hold(0, 1) -> {error: Connection, outcome_unknown: true}
  until EXISTS nightly:a -> 0
  calls -> 1

work that has ended in time is done, although the release fails: |
  alone 300
  until nightly:b hold(0, 1) -> 1
  a = nightly:a hold(0)
  a gets
  down
  a returns 1
  a -> 1
  logged could not be released
  nightly:b hold(0, 1) -> {error: Connection}

a busy lock counts as one refusal, however long the wait: |
  alone
  SET nightly:a theirs
  nightly:a hold(50, 1) -> busy
  stats nightly -> {refusals: 1}
