a miss is loaded once and stored: |
  with balance:a; 1; ~1h | cached-profile:a; {name: n, visits: 1}; ~1h | endless:a; 1; -1
  $1 get_or_load($2) -> $2
  $1 get_or_load(throw) -> $2
  PTTL $1 -> $3
  EXISTS keyplan:{$1}:lease -> 0

a hit is one plain GET: |
  alone
  balance:a set(1)
  sent -> ["UNLINK keyplan:{balance:a}:lease", SET balance:a]
  balance:a get_or_load(2) -> 1
  sent -> [GET balance:a]

a load that a write overtakes is not stored, even if the newer value has gone again: |
  with balance:a; 1; balance:a delete() | balance:a; 1; balance:a set(2) | balance:a; 1; balance:a increment(1)
  with balance:a; 1; transaction(balance:a delete()) | after:a:t; 1; before:t:a set(3)
  with cached-profile:a; {name: old, visits: 1}; cached-profile:a set_field(name, new)
  with cached-profile:a; {name: old, visits: 1}; cached-profile:a set({name: new, visits: 1})
  a = $1 get_or_load()
  a gets
  other $3
  DEL $1
  a returns $2
  a -> $2
  EXISTS $1 -> 0

a load after a delete does not wait for the stale one: |
  a = balance:a get_or_load()
  a gets
  other balance:a delete()
  balance:a get_or_load(2) -> 2
  a returns 1
  a -> 1
  GET balance:a -> 2

an invalid value is replaced: |
  with SET | RPUSH
  $1 balance:a {"a":1}
  balance:a get_or_load(1) -> 1
  GET balance:a -> 1

an invalid value that changes during the load stays: |
  SET balance:a old-format
  a = balance:a get_or_load()
  a gets
  SET balance:a newer-format
  a returns 1
  a -> 1
  GET balance:a -> newer-format

a load that fails, is invalid or is too large stores nothing: |
  balance:a get_or_load(throw) -> {error: Load}
  EXISTS balance:a -> 0
  balance:a get_or_load(1) -> 1
  GET balance:a -> 1
  cached-profile:a get_or_load({name: "", visits: 1}) -> {error: InvalidInput}
  EXISTS cached-profile:a -> 0
  small:a get_or_load(more than ten) -> more than ten
  EXISTS small:a -> 0
  logged too large

a loader can say how long its value is good: |
  with 120000; ~2m | 86400000; ~1h | 0; -2
  flexible:a get_or_load_with_ttl([1, $1]) -> 1
  PTTL flexible:a -> $2
  cached-profile:a get_or_load_with_ttl([{name: n, visits: 1}, $1]) -> {name: n, visits: 1}
  PTTL cached-profile:a -> $2

a load takes the caller's TTL: |
  flexible:a with_ttl(100000) get_or_load(1) -> 1
  PTTL flexible:a -> ~100s

a miss, a waiter and a hit have equal values: |
  with seen:a; 1772600760.25; 1772600760; PING | seen:a; 1772600760.25; 1772600760; down
  with note:a; {text: a, tags: [], password_hash: x}; {text: a, tags: []}; PING
  with cached-profile:a; {name: n}; {name: n, visits: 7}; PING | cached-profile:a; {name: n}; {name: n, visits: 7}; down
  alone 500
  $4
  together(<1..3: $1 get_or_load($2)>) -> [<1..3: $3>]
  $1 get_or_load($2) -> $3

the callers that wait for a load get its error: |
  alone
  a = balance:a shared() get_or_load()
  a gets
  b = together(<1..100: balance:a shared() get_or_load(7)>)
  b waits
  a throws
  b -> [<1..100: {error: Load}>]
  calls -> 1
  balance:a shared() get_or_load(7) -> 7

a result that is not stored goes to no caller that arrives later: |
  with get_or_load_many([balance:a]); []; get_or_load_many([balance:a], [[balance:a, 2]]); [2]
  with flexible:a get_or_load_with_ttl(); [1, 0]; flexible:a get_or_load_with_ttl([2, 0]); 2
  alone
  # The first load keeps the key's flight alive, since it never ends.
  slow = $1
  slow gets
  a = $1
  a gets
  a returns $2
  a -> _
  $3 -> $4

a load that outlasts the TTL is stored: |
  alone
  a = brief:a get_or_load()
  a gets
  SET clock 1 PX 750
  until EXISTS clock -> 0
  sent -> _
  a returns 1
  a -> 1
  EXISTS keyplan:{brief:a}:lease -> 0
  EVAL 'return string.match(redis.call("INFO", "commandstats"), "cmdstat_unlink:calls=(%d+)")' 0 -> 1

a hundred misses share one load: |
  together(<1..100: balance:a get_or_load(7)>) -> [<1..100: 7>]
  calls -> 1

a load that never ends delays the others only briefly: |
  alone
  a = balance:a get_or_load()
  a gets
  together(<1..50: balance:a get_or_load(7)>) -> [<1..50: 7>]
  calls -> 2

only the misses are loaded, and only what was asked for is stored: |
  SET balance:hit 1
  RPUSH balance:bad x
  a = get_or_load_many([balance:miss, balance:hit, balance:bad, balance:unknown, balance:miss])
  a gets [balance:miss, balance:bad, balance:unknown]
  a returns [[balance:bad, 3], [balance:unasked, 9], [balance:hit, 9], [balance:miss, 2]]
  a -> [2, 1, 3, none, 2]
  get_many([balance:miss, balance:hit, balance:bad, balance:unknown, balance:unasked]) -> [2, 1, 3, none, none]
  PTTL balance:miss -> ~1h
  get_or_load_many([balance:miss, balance:hit], throw) -> [2, 1]
  get_or_load_many([], throw) -> []

many keys are stored, but not those that a write overtakes: |
  with DEL balance:7 | RPUSH balance:7 x
  $1
  a = get_or_load_many([<1..300: balance:#>])
  a gets
  balance:1 delete()
  batch(balance:2 set(-1), balance:300 set(-1))
  DEL balance:2
  a returns [<1..300: [balance:#, #]>]
  a -> [<1..300>]
  get_many([<1..300: balance:#>]) -> [none, none, <3..299>, -1]
  PTTL balance:299 -> ~1h

many records are stored, unless one is invalid: |
  get_or_load_many([<1..2: cached-profile:#>], [<1..2: [cached-profile:#, {name: "", visits: 1}]>]) -> {error: InvalidInput}
  get_or_load_many([<1..2: cached-profile:#>], [<1..2: [cached-profile:#, {name: n, visits: #}]>])
  get_many([<1..2: cached-profile:#>]) -> [<1..2: {name: n, visits: #}>]

many keys of a cache without a TTL are stored without one: |
  get_or_load_many([endless:1, endless:2], [[endless:1, 1], [endless:2, 2]]) -> [1, 2]
  PTTL endless:2 -> -1

overlapping calls load each key once: |
  a = get_or_load_many([<1..3: balance:#>])
  a gets
  b = get_or_load_many([<2..4: balance:#>])
  c = balance:2 get_or_load(throw)
  a returns [<1..3: [balance:#, #]>]
  b gets [balance:4]
  b returns [[balance:4, 4]]
  b -> [2, 3, 4]
  c -> 2

a call whose error cannot be shared hands its keys over: |
  only rust
  a = get_or_load_many([balance:1, balance:2])
  a gets
  b = get_or_load_many([balance:2, balance:3], [[balance:2, 7], [balance:3, 7]])
  a throws
  a -> {error: Load}
  b -> [7, 7]
