a TTL is kept to the millisecond: |
  with brief:a set(1); brief:a; 601..700 | token:a set(t); token:a; 1401..1500
  until transaction($1, $2 time_left()) -> [_, $3]

a window is fixed when the key is created: |
  SET windowed:a 1 PX 100000
  windowed:a set(2)
  windowed:a increment(1) -> 3
  PTTL windowed:a -> ~100s
  windowed:a touch() -> true
  PTTL windowed:a -> ~1h
  PERSIST windowed:a
  windowed:a set(4)
  PTTL windowed:a -> ~1h

a read restarts a sliding TTL: |
  with SET session:a 1; session:a; session:a get(); 1
  with SET session:a 1; session:a; get_many([session:a, session:b]); [1, none]
  with HSET sliding:a name n; sliding:a; sliding:a get(); {name: n, visits: 7}
  with HSET sliding:a name n; sliding:a; sliding:a get_field(name); n
  with HSET sliding:a name n; sliding:a; get_many([sliding:a]); [{name: n, visits: 7}]
  $1
  PEXPIRE $2 100000
  $2 exists() -> true
  PTTL $2 -> ~100s
  $3 -> $4
  PTTL $2 -> ~1h

the caller's TTL is bounded: |
  with 0 | 0.999 | 3600001 | 9e15
  transaction(flexible:b with_ttl(1) set(1))
  flexible:b with_ttl(3600000) set(1)
  flexible:a with_ttl(100000) set(1)
  flexible:a with_ttl($1) set(2) -> {error: InvalidInput}
  flexible:a get() -> 1
  PTTL flexible:a -> ~100s

a default TTL applies unless the caller passes one, and jitter spreads both: |
  batch(<1..30: tunable:a set(1), tunable:a time_left()>) -> [<1..30: _, 26m..30m>]
  until batch(tunable:a set(1), tunable:a time_left()) -> [_, 27m..28m]
  until batch(tunable:a set(1), tunable:a time_left()) -> [_, 29m..30m]
  tunable:a with_ttl(36000000) set(1)
  PTTL tunable:a -> 530m..10h
  tunable:a with_ttl(90000000) set(1) -> {error: InvalidInput}

a TTL of more than a thousand years is refused: |
  pass:a with_ttl(9e15) set({name: n, visits: 1}) -> {error: InvalidInput}
  EXISTS pass:a -> 0

a write that cannot create the key needs no TTL, and keeps the one that is there: |
  pass:a with_ttl(100000) set({name: n, visits: 1})
  pass:a set_field(age, 1) -> true
  PTTL pass:a -> ~100s
  quota:a with_ttl(100000) add(5)
  quota:a subtract(1) -> {total: 4, ..}
  PTTL quota:a -> ~100s
  quota:a reset() -> {previous: 4, ..}

a write of a part never extends the life of a cached value: |
  with SET balance:a 1; balance:a; increment(1) | HSET cached-profile:a name n; cached-profile:a; set_field(age, 1)
  $1
  PEXPIRE $2 100000
  $2 $3
  PTTL $2 -> ~100s

the JSON null is kept briefly: |
  maybe-json:a set({json: "null"})
  PTTL maybe-json:a -> ~30s

null is kept briefly: |
  maybe:a get_or_load(null) -> null
  maybe:a get_or_load(throw) -> null
  PTTL maybe:a -> ~30s
  maybe:a set({text: a, tags: []})
  PTTL maybe:a -> ~1h
  PEXPIRE maybe:a 100000
  maybe:a touch() -> true
  PTTL maybe:a -> ~1h
  maybe:a set(null)
  PTTL maybe:a -> ~30s
  maybe:a touch() -> true
  PTTL maybe:a -> ~30s
  maybe:a get() -> null

touch restarts a TTL: |
  queue:a touch() -> false
  RPUSH queue:a 1
  queue:a touch() -> true
  PTTL queue:a -> ~1h
  lock:a without_ttl() set(a)
  PTTL lock:a -> -1
  lock:a with_ttl(60000) touch() -> true
  PTTL lock:a -> ~1m

every write repairs a missing TTL: |
  with SET; balance:a; 1; set(2)
  with HSET; profile:a; name n; set({name: a, visits: 1}) | HSET; profile:a; name n; set_field(age, none)
  with HSET; scores:a; a 1 b 1; set(a, 2) | HSET; scores:a; a 1 b 1; remove(a) | HSET; scores:a; a 1; increment(a, 1)
  with SADD; members:a; 1; add(3) | SADD; members:a; 1 2; remove(1)
  with ZADD; ranking:a; 1 1; add(3, 1) | ZADD; ranking:a; 1 1; increment(1, 1) | ZADD; ranking:a; 1 1 2 2; remove(1)
  with ZADD; ranking:a; 1 1 2 2; pop_lowest() | ZADD; ranking:a; 1 1 2 2; trim_to_highest(1)
  with RPUSH; queue:a; 1; push_back(3) | RPUSH; queue:a; 1; push_front(3)
  with RPUSH; queue:a; 1 2; pop_back() | RPUSH; queue:a; 1 2; trim_to_last(1)
  with SET; usage:a; 5; add(1) | SET; usage:a; 5; add_within(9, 9) | SET; usage:a; 5; subtract(1)
  $1 $2 $3
  $2 $4
  PTTL $2 -> ~1h

a user who may not set a TTL writes nothing, and no error shows a key: |
  alone
  ACL SETUSER default -pexpire resetkeys ~members:* ~usage:* ~keyplan:*
  members:a add(1) -> {error: Server}
  usage:a add(1) -> {error: Server}
  DBSIZE -> 0
  balance:secret get() -> {error: Server, code: NOPERM, says: "`keyplan acl`"}
