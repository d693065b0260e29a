a range has a result for each entry: |
  XADD jobs:a 1-0 n 1
  XADD jobs:a 2-0 n 2 n 2
  XADD jobs:a 3-0 n 3 note c
  jobs:a range({}, 10) -> [[1-0, {n: 1}], [2-0, {error: InvalidValue, path: n, says: repeated}], [3-0, {n: 3, note: c}]]
  jobs:a range({gt: 1-0, lt: 3-0}, 10) -> [[2-0, _]]
  jobs:a range({lt: 0-0}, 10) -> []
  jobs:a range({}, 0) -> []
  jobs:a append({n: 4})
  jobs:a rev_range({}, 2) -> [[_, {n: 4}], [3-0, _]]
  jobs:a len() -> 4

trimming spares what a group needs: |
  EVAL 'for n = 1, 500 do redis.call("XADD", KEYS[1], n, "n", n) end' 1 capped:a
  capped:a append({n: 501})
  # The declared group does not exist yet, then has been given nothing, and then has all pending.
  XLEN capped:a -> 501
  XGROUP CREATE capped:a work 0
  capped:a append({n: 502})
  XREADGROUP GROUP work c COUNT 400 STREAMS capped:a >
  capped:a append({n: 503})
  XLEN capped:a -> 503
  XACK capped:a work <1..250>
  XGROUP CREATE capped:a undeclared 150
  batch(<504..506: capped:a append({n: #})>)
  capped:a range({}, 1) -> [[_, {n: 150}]]
  XGROUP DESTROY capped:a undeclared
  batch(<507..509: capped:a append({n: #})>)
  capped:a range({}, 1) -> [[_, {n: 251}]]
  XACK capped:a work <251..400>
  XGROUP SETID capped:a work $
  batch(<510..512: capped:a append({n: #})>)
  XLEN capped:a -> 10

a lossy stream is trimmed regardless: |
  batch(<1..50: lossy:a append({n: #})>)
  lossy:a len() -> 10
  PTTL lossy:a -> ~1h

a long lossy stream is trimmed by the append itself: |
  batch(<1..1300: firehose:a append({n: #})>)
  firehose:a append({n: 0})
  firehose:a len() -> 1000..1100

old entries are trimmed by age: |
  XADD recent:a 1-0 n 0
  XADD recent:a 2-0 n 0
  XADD recent:a 3-0 n 0
  XGROUP CREATE recent:a slow 2-0
  recent:a append({n: 1})
  XLEN recent:a -> 3
  XGROUP DESTROY recent:a slow
  recent:a append({n: 2})
  XLEN recent:a -> 2

a backlog has what is unread and what is pending: |
  jobs:a backlog(work) -> {lag: 0, pending: 0, ..}
  EVAL 'for n = 1, 9 do redis.call("XADD", KEYS[1], n, "n", n) end' 1 jobs:a
  jobs:a backlog(work) -> {lag: 9, pending: 0, ..}
  XGROUP CREATE jobs:a work 0
  jobs:a backlog(work) -> {lag: 9, pending: 0, ..}
  XREADGROUP GROUP work c COUNT 3 STREAMS jobs:a >
  XACK jobs:a work 1-0
  jobs:a backlog(work) -> {lag: 6, pending: 2, ..}
  XTRIM jobs:a MAXLEN 4
  jobs:a backlog(work) -> {lag: 4, pending: 2, ..}
  XREADGROUP GROUP work c COUNT 9 STREAMS jobs:a >
  jobs:a backlog(work) -> {lag: 0, pending: 6, ..}

a backlog has the dead letters, and the age of the oldest unfinished entry: |
  jobs:a backlog(work) -> {lag: 0, pending: 0, dead_letters: 0, oldest_age: none}
  XADD keyplan:{jobs:a}:dead 1-1 keyplan:id 1-0 keyplan:group audit keyplan:attempts 3 keyplan:reason x n 1
  XADD jobs:a 1-0 n 1
  jobs:a append({n: 2})
  jobs:a backlog(work) -> {lag: 2, pending: 0, dead_letters: 1, oldest_age: 1700000000000..9000000000000}
  XGROUP CREATE jobs:a work 0
  XREADGROUP GROUP work c COUNT 1 STREAMS jobs:a >
  jobs:a backlog(work) -> {oldest_age: 1700000000000..9000000000000, ..}
  XACK jobs:a work 1-0
  jobs:a backlog(work) -> {lag: 1, oldest_age: 0..1m, ..}

a backlog needs no TIME: |
  alone
  ACL SETUSER default -time
  XADD jobs:a 1-0 n 1
  jobs:a backlog(work) -> {oldest_age: 1700000000000..9000000000000, ..}

a consumer retries what fails, and dead-letters what is invalid or rejected: |
  with jobs:a | lossy:a
  XADD $1 1-0 n x
  XADD $1 2-0 n 2
  a = $1 consumer(work)
  a gets {n: 2}
  a throws
  a gets {n: 2}
  a returns
  $1 append({n: 3})
  a gets {n: 3}
  a rejects
  until $1 backlog(work) -> {lag: 0, pending: 0, ..}
  a stops
  a -> _
  $1 dead_letters({}, 9) -> [{group: work, event: {error: InvalidValue}, ..}, {group: work, attempts: 1, event: {n: 3}, ..}]

a dead letter is handed back or discarded: |
  XADD keyplan:{jobs:a}:dead 1-1 keyplan:id 1-0 keyplan:group work keyplan:attempts 3 keyplan:reason x n 1
  XADD keyplan:{jobs:a}:dead 1-2 keyplan:id 2-0 keyplan:group work keyplan:attempts 3 keyplan:reason x n 2
  jobs:a discard_dead_letter(1-1) -> true
  jobs:a discard_dead_letter(1-1) -> false
  jobs:a retry_dead_letter(1-1) -> false
  jobs:a retry_dead_letter(1-2) -> true
  jobs:a dead_letters({}, 9) -> [{id: 1-2, attempts: 3, reason: x, event: {n: 2}, ..}]
  a = jobs:a consumer(work)
  a gets {n: 2}
  a returns
  until jobs:a dead_letters({}, 9) -> []

a group that starts at new skips what is there, but not what a new stream holds: |
  XADD latest:a 1-0 n 1
  a = latest:a consumer(work)
  until EVAL 'return #redis.call("XINFO", "GROUPS", KEYS[1])' 1 latest:a -> 1
  latest:a append({n: 2})
  a gets {n: 2}
  a returns
  until latest:a backlog(work) -> {pending: 0, ..}
  EVAL 'redis.call("DEL", KEYS[1]) redis.call("XADD", KEYS[1], "*", "n", 3)' 1 latest:a
  a gets {n: 3}
  a returns
  a stops
  a -> _

in an ordered group, a failing event holds back only its own successors: |
  XADD ordered:a 1-0 n 1 note first
  XADD ordered:a 2-0 n 1 note second
  XADD ordered:a 3-0 n 2 note other
  XADD ordered:a 4-0 n 1 note third
  a = ordered:a consumer(work)
  a gets {n: 1, note: first}
  a throws
  a gets {n: 2, note: other}
  a returns
  a gets {n: 1, note: first}
  a returns
  a gets {n: 1, note: second}
  a rejects
  a gets {n: 1, note: third}
  a returns
  until ordered:a backlog(work) -> {lag: 0, pending: 0, ..}
  a stops
  a -> _
  ordered:a dead_letters({}, 9) -> [{attempts: 1, event: {n: 1, note: second}, ..}]
  XINFO CONSUMERS ordered:a keyplan:order:work -> []

in an ordered group, a retry that is due goes before new events: |
  XADD ordered:a 1-0 n 1
  XADD ordered:a 2-0 n 2
  XGROUP CREATE ordered:a work 0
  XREADGROUP GROUP work keyplan:retry:1 COUNT 1 STREAMS ordered:a >
  XREADGROUP GROUP work keyplan:new COUNT 1 STREAMS ordered:a >
  a = ordered:a consumer(work)
  a gets {n: 1}
  a returns
  a gets {n: 2}

a handler chooses when its next attempt comes: |
  # By itself, this group would wait 30 seconds and then a minute.
  XADD patient:a 1-0 n 1
  a = patient:a consumer(work)
  a gets {n: 1}
  a postpones
  a gets {n: 1}
  a postpones
  a gets {n: 1}
  XPENDING patient:a work - + 1 -> [[1-0, _, _, 3]]

a consumer's events are counted: |
  alone
  XADD patient:a 1-0 n x
  XADD patient:a 2-0 n 2
  a = patient:a consumer(work)
  a gets {n: 2}
  a postpones
  a gets {n: 2}
  a returns
  until stats patient -> {invalid_values: 1, handled: 1, retried: 1, dead_lettered: 1}
