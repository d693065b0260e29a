a list keeps its order: |
  queue:a pop_front() -> none
  queue:a push_back(2) -> 1
  queue:a push_front(1) -> 2
  queue:a push_back_all([<3..9>]) -> 9
  queue:a push_back_all([]) -> 9
  queue:a range({gte: 1, lt: 3}) -> [2, 3]
  queue:a range({gte: 7}) -> [8, 9]
  queue:a pop_front() -> 1
  queue:a pop_back() -> 9
  queue:a trim_to_first(4)
  queue:a trim_to_last(2)
  queue:a len() -> 2
  queue:a items() -> [4, 5]
  queue:a trim_to_last(0)
  EXISTS queue:a -> 0

a pop keeps what is invalid: |
  queue:a pop_front_many(3) -> []
  RPUSH queue:a 1 secret 3 4 5 6 secret
  queue:a pop_front_many(3) -> [1, {error: InvalidValue, removed: secret}, 3]
  queue:a pop_back() -> {error: InvalidValue, removed: secret}
  queue:a pop_back_many(2) -> [6, 5]
  queue:a pop_back_many(9) -> [4]

a pop waits for an item, and holds up no other caller: |
  with queue:a; pop_front_within; push_back_all([1, 2, 3]); 1; 2
  with queue:a; pop_back_within; push_back_all([1, 2, 3]); 3; 2
  with ranking:a; pop_lowest_within; add_all([<1..3: [#, 0.#]>]); [1, 0.1]; [2, 0.2]
  with ranking:a; pop_highest_within; add_all([<1..3: [#, 0.#]>]); [3, 0.3]; [2, 0.2]
  $1 $2(30) -> none
  a = $1 $2(3600000)
  a waits
  $1 $3
  a -> $4
  $1 $2(0) -> $5

a pop that is stopped takes nothing: |
  alone
  a = queue:a pop_front_within(3600000)
  a waits
  a stops
  a -> none
  queue:a push_back(1)
  until LLEN queue:a -> 1

an item that arrives after its caller has timed out goes back where it was: |
  with RPUSH queue:a 1 2; queue:a; pop_front_within; LRANGE queue:a 0 -1; [1, 2]
  with RPUSH queue:a 1; queue:a; pop_back_within; LRANGE queue:a 0 -1; [1]
  with ZADD ranking:a 5 1; ranking:a; pop_lowest_within; ZRANGE ranking:a 0 -1 WITHSCORES; [1, 5]
  alone 1000
  until $2 $3(0) -> none
  stall
  $1
  $2 $3(100) -> {error: Timeout}
  resume
  until $4 -> $5
  PTTL $2 -> ~1h

a write of no items changes nothing: |
  SET feed-size:a 1
  feed:a push_back_all([]) -> 0
  EXISTS feed-size:a -> 1
  feed:a push_back_all([1]) -> 1
  EXISTS feed-size:a -> 0

a large list is written whole: |
  queue:a push_back_all([<1..10000>]) -> 10000
  queue:a items() -> [<1..10000>]

pages of a list miss nothing while positions shift: |
  with LPOP queue:a 1 | LPOP queue:a 300 | LPOP queue:a 500 | LPUSH queue:a <1..100: 0>
  RPUSH queue:a <1..2000>
  a = queue:a paged() items()
  a gets
  $1
  a -> [<1..2000>]

a kv fails on another structure, and leaves it: |
  SET queue:a x
  queue:a push_back(1) -> {error: WrongStructure}
  queue:a len() -> {error: WrongStructure}
  GET queue:a -> x
  PTTL queue:a -> -1

a cache misses on another structure or an invalid item, and a write replaces the structure: |
  SET feed:a x
  feed:a len() -> 0
  feed:a items() -> []
  feed:a push_back(1) -> 1
  RPUSH feed:a x
  feed:a range({}) -> []
  feed:a items() -> []
