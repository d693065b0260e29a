a key outlives its TTL, and only get_or_load sees it then: |
  rates:a set(1)
  PTTL rates:a -> ~25h
  rates:a time_left() -> ~1h
  rates:a get() -> 1
  PEXPIRE rates:a 86400000
  rates:a get() -> none
  batch(rates:a get(), rates:b get()) -> [none, none]
  transaction(rates:a get()) -> [none]
  get_many([rates:a, rates:b]) -> [none, none]
  rates:a exists() -> false
  rates:a time_left() -> none
  rates:a increment(1) -> none
  rates:a touch() -> false
  rates:a get() -> none
  rates:a set(3)
  rates:a touch() -> true
  rates:a get_or_load(throw) -> 3

one caller refreshes a stale value, and the others get it at once: |
  with rates:a; 1; 2; 86400000 | labels:a; [1]; [2]; 60000 | seats:t; [1]; [2]; 60000
  $1 get_or_load($2)
  PEXPIRE $1 $4
  a = $1 get_or_load()
  a gets
  calls -> 2
  together(<1..20: $1 get_or_load(throw)>) -> [<1..20: $2>]
  other $1 get_or_load(throw) -> $2
  calls -> 0
  a returns $3
  a -> _
  until $1 get_or_load(throw) -> $3
  $1 time_left() -> ~1h

an empty collection goes stale like any other: |
  labels:a get_or_load([]) -> []
  labels:a len() -> 0
  PEXPIRE keyplan:{labels:a}:lease 60000
  labels:a len() -> none
  a = labels:a get_or_load()
  a gets
  labels:a get_or_load(throw) -> []
  a returns [2]
  a -> _
  until labels:a members() -> [2]

past while_loading, a caller waits for the load: |
  rates:a set(1)
  PEXPIRE rates:a 3600000
  rates:a get_or_load(2) -> 2
  rates:a get() -> 2

a failed load gives the old value, and the fleet retries after a second: |
  with rates:a; 1; 2 | backup:a; {name: a, visits: 1}; {name: b, visits: 1}
  $1 set($2)
  PEXPIRE $1 3600000
  $1 get_or_load(throw) -> $2
  calls -> 1
  PEXPIRE keyplan:{$1}:turn 600000
  other $1 get_or_load($3) -> $2
  calls -> 0
  PEXPIRE keyplan:{$1}:turn 29000
  a = $1 get_or_load()
  a gets
  PEXPIRE keyplan:{$1}:turn 600000
  other $1 get_or_load($3) -> $2
  a returns $3
  a -> $3
  $1 get() -> $3

the callers that share a failed load all get the old value: |
  alone
  rates:a set(1)
  PEXPIRE rates:a 3600000
  a = rates:a get_or_load()
  a gets
  b = together(<1..20: rates:a get_or_load(throw)>)
  b waits
  a throws
  a -> 1
  b -> [<1..20: 1>]
  calls -> 1

a deleted value is never served: |
  with rates:a; 1; rates:a delete() | backup:a; {name: a, visits: 1}; backup:a delete()
  $1 set($2)
  PEXPIRE $1 3600000
  a = $1 get_or_load()
  a gets
  other $3
  a throws
  a -> {error: Load}
  $1 get_or_load(throw) -> {error: Load}

a refresh that a write overtakes is not stored: |
  rates:a set(1)
  PEXPIRE rates:a 3600000
  a = rates:a get_or_load()
  a gets
  other rates:a set(3)
  PEXPIRE rates:a 3600000
  a returns 2
  a -> 2
  GET rates:a -> 3

a stale value goes once the source no longer has it: |
  rates:a set(1)
  PEXPIRE rates:a 3600000
  get_or_load_many([rates:a], []) -> [none]
  EXISTS rates:a -> 0

many keys fall back only if all of them can: |
  rates:a set(1)
  rates:b set(2)
  PEXPIRE rates:a 3600000
  get_or_load_many([rates:a, rates:b], throw) -> [1, 2]
  get_or_load_many([rates:a, rates:c], throw) -> {error: Load}

an invalid stale value is not served: |
  SET rates:a old-format PX 86400000
  rates:a get_or_load(throw) -> {error: Load}
  rates:a get_or_load(2) -> 2
  rates:a get() -> 2

a full server still gives its stale value: |
  alone
  rates:a set(1)
  PEXPIRE rates:a 3600000
  CONFIG SET maxmemory 1
  rates:a get_or_load(throw) -> 1

a cold miss waits for the process that is loading: |
  SET keyplan:{report:a}:lease token PX 60000
  SET keyplan:{report:a}:turn 'loading another token' PX 60000
  a = report:a get_or_load()
  a waits
  SET report:a 5
  a -> 5

it waits no longer than two seconds, and not for a load that was overtaken: |
  with token | older
  SET keyplan:{report:a}:lease token PX 60000
  SET keyplan:{report:a}:turn 'loading another $1' PX 60000
  report:a get_or_load(1) -> 1
  GET report:a -> 1

a load that fails or stores nothing gives up its turn: |
  report:a get_or_load(throw) -> {error: Load}
  EXISTS keyplan:{report:a}:turn -> 0
  get_or_load_many([report:a], []) -> [none]
  EXISTS keyplan:{report:a}:turn -> 0

while the source lags, loads are returned and not stored: |
  with replica:a delete(); keyplan:{replica:a}:turn | keyplan:scope:replicated:a invalidate(); keyplan:scope:replicated:a
  replica:a get_or_load(1) -> 1
  replica:a get() -> 1
  other $1
  PTTL $2 -> 1..60000
  replica:a get_or_load(1) -> 1
  replica:a get() -> none
  DEL $2
  replica:a get_or_load(2) -> 2
  replica:a get() -> 2

an invalidation that is finished later also starts the lag: |
  alone 300
  replica:a get_or_load(1)
  down
  replica:a delete() -> {error: Connection}
  resume
  until EXISTS replica:a -> 0
  GET keyplan:{replica:a}:turn -> lag
