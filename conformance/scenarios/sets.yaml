a set has each member once: |
  members:a add(1) -> true
  members:a add(1) -> false
  members:a add_all([1, 2, 3]) -> 2
  members:a add_all([]) -> 0
  members:a contains(2) -> true
  members:a contains(9) -> false
  members:a contains_each([3, 9, 1]) -> [true, false, true]
  members:a contains_each([]) -> []
  members:a remove(2) -> true
  members:a remove_all([3, 9]) -> 1
  members:a len() -> 1
  members:a members() -> [1]

a pop takes any member: |
  members:a pop() -> none
  SADD members:a 1 2 3 4 5
  members:a pop() -> 1..5
  members:a pop_many(2) -> [1..5, 1..5]
  members:a pop_many(9) -> [1..5, 1..5]

a large set is written whole, and read in pages: |
  members:a add_all([<1..10000>]) -> 10000
  a = members:a paged() members()
  a -> {any_order: [<1..10000>]}
  calls -> 6..100

a sorted set is read by rank and by score: |
  with ranking:a | lasting:a
  $1 add(1, 0.5) -> true
  $1 add(1, 0.25) -> false
  $1 add_all([<2..6: [#, #]>, [7, 1e300]]) -> 6
  $1 increment(1, 0.1) -> 0.35
  $1 score(2) -> 2
  $1 score(9) -> none
  $1 scores([7, 9]) -> [1e300, none]
  $1 scores([]) -> []
  $1 rank(1) -> 0
  $1 rev_rank(1) -> 6
  $1 rank(9) -> none
  $1 len() -> 7
  $1 count_by_score({gte: 2, lt: 4}) -> 2
  $1 range_by_rank({gt: 0, lt: 3}) -> [[2, 2], [3, 3]]
  $1 range_by_rank({lt: 0}) -> []
  $1 rev_range_by_rank({lte: 1}) -> [[7, 1e300], [6, 6]]
  $1 range_by_score({gte: 2, lt: 4}, 9) -> [[2, 2], [3, 3]]
  $1 range_by_score({gt: 2}, 1) -> [[3, 3]]
  $1 add(1, .nan) -> {error: InvalidInput}

a sorted set is popped and trimmed: |
  with ranking:a | lasting:a
  ZADD $1 <1..14: # #>
  $1 pop_lowest() -> [1, 1]
  $1 pop_highest() -> [14, 14]
  $1 pop_lowest_many(2) -> [[2, 2], [3, 3]]
  $1 pop_highest_many(2) -> [[13, 13], [12, 12]]
  $1 trim_to_highest(7) -> 1
  $1 trim_to_lowest(5) -> 2
  $1 remove_by_score({lte: 6}) -> 2
  $1 remove(8) -> true
  $1 members() -> [[7, 7], [9, 9]]
  $1 trim_to_highest(0) -> 2
  $1 pop_lowest() -> none

a pop of a sorted set keeps what is invalid: |
  ZADD ranking:a 1 1 2 x 3 y
  ranking:a pop_lowest_many(2) -> [[1, 1], {error: InvalidValue, removed: x}]
  ranking:a pop_highest() -> {error: InvalidValue, removed: y}

a large sorted set is written whole or not at all: |
  ranking:a add_all([<1..9999: [#, #]>, [0, .nan]]) -> {error: InvalidInput}
  ranking:a add_all([<1..10000: [#, #]>]) -> 10000
  ranking:a members() -> [<1..10000: [#, #]>]

pages of a sorted set miss nothing while ranks shift: |
  with ZPOPMIN ranking:a 1 | ZPOPMIN ranking:a 240 | ZPOPMIN ranking:a 500
  with ZADD ranking:a <1..100: -1 #> | ZREM ranking:a <10000..10039>
  ZADD ranking:a <10000..10699: 1 #> <10700..11999: 2 #>
  a = ranking:a paged() members()
  a gets
  $1
  a -> [<10000..10699: [#, 1]>, <10700..11999: [#, 2]>]

a member that another program has spelled is found again: |
  ZADD due:a 5 '{"z": true, "n": 1.0}'
  due:a range_by_score({}, 1) -> [[{n: 1}, 5]]
  due:a score({n: 1}) -> none
  due:a score(last_read) -> 5
  done:a add(last_read) -> true
  SMEMBERS done:a -> ['{"z": true, "n": 1.0}']
  done:a members() -> [{n: 1}]
  done:a contains({n: 1}) -> false
  done:a contains_each([last_read]) -> [true]
  done:a add_all([last_read]) -> 0
  due:a remove(last_read) -> true
  done:a remove_all([last_read]) -> 1

an integer member has one spelling: |
  ZADD ranking:a 1 3.0
  ranking:a members() -> {error: InvalidValue, says: plain digits}

a member is written anew for an entry that would read it differently: |
  SADD seconds:a 1893456000
  seconds:a members() -> [1893456000]
  millis:a add(last_read) -> true
  SMEMBERS millis:a -> [1893456000000]

adding to a collection never shortens its TTL: |
  visitors:a with_ttl(3600000) add(1)
  visitors:a with_ttl(500) add(2)
  PTTL visitors:a -> ~1h
  visitors:a with_ttl(7200000) add(3)
  PTTL visitors:a -> ~2h
