the source answers when Redis fails, before or after the load: |
  with CONFIG SET maxmemory 1 | CONFIG SET min-replicas-to-write 1 | REPLICAOF 127.0.0.1 $port | down | stall
  alone 2000
  a = balance:a get_or_load()
  a gets
  $1
  a returns 1
  a -> 1
  balance:b get_or_load(2) -> 2
  get_or_load_many([balance:c, balance:d], [[balance:c, 3]]) -> [3, none]
  logged balance

the source answers when a replica has lost its primary: |
  alone
  CONFIG SET replica-serve-stale-data no
  REPLICAOF 127.0.0.1 $port
  balance:a get_or_load(1) -> 1
  logged read failed

a full server still gives its hits: |
  alone
  SET balance:1 1
  CONFIG SET maxmemory 1
  get_or_load_many([balance:1, balance:2], [[balance:1, 2], [balance:2, 2]]) -> [1, 2]

a load that the ACL forbids fails: |
  with -get | resetkeys %R~*
  alone
  ACL SETUSER default $1
  balance:a get_or_load(1) -> {error: Server, code: NOPERM}

a timeout leaves the outcome unknown: |
  alone 500
  until setting:a get() -> 5
  stall
  setting:a set(1) -> {error: Timeout, outcome_unknown: true}

without a lease, one load runs and one is queued: |
  with CONFIG SET maxmemory 1 | REPLICAOF 127.0.0.1 $port | down
  alone 300
  $1
  until balance:b get_or_load(1) -> 1
  a = balance:a get_or_load()
  a gets
  calls -> _
  b = together(<1..100: balance:a get_or_load(2)>)
  b waits
  a returns 1
  a -> 1
  b -> [<1..100: 2>]
  calls -> 1..2

a write that fails still takes the old value away: |
  with delete(); down | set(2); down | delete(); CONFIG SET min-replicas-to-write 1
  alone 300
  until balance:a set(1)
  $2
  balance:a $1 -> {error: _}
  balance:a get() -> none
  balance:a get_or_load(3) -> 3
  CONFIG SET min-replicas-to-write 0
  resume
  until EXISTS balance:a -> 0
  until together(balance:a get_or_load(4), balance:a get()) -> [4, 4]

a write that timed out does not land after a later delete: |
  alone 500
  until balance:a set(1)
  delay
  balance:a set(2) -> {error: Timeout}
  until balance:a delete()
  resume
  until balance:b set(1)
  EXISTS balance:a -> 0
