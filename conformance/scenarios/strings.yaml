a value is stored with its TTL: |
  balance:é get() -> none
  balance:é time_left() -> none
  balance:é set(-120)
  GET balance:é -> -120
  balance:é get() -> -120
  balance:é time_left() -> ~1h
  balance:é exists() -> true
  balance:é delete() -> true
  balance:é delete() -> false
  balance:é exists() -> false

a missing key reads as its default: |
  setting:a get() -> 5
  setting:a set(9)
  PTTL setting:a -> -1
  setting:a time_left() -> none
  setting:a take() -> 9
  setting:a take() -> none

a cache misses on what is invalid, and a write replaces it: |
  with SET; secret; expected an integer | SET; 1.5947634569e+16; expected an integer
  with RPUSH; secret; another Redis structure
  $1 balance:a $2
  balance:a get() -> none
  logged $3
  balance:a set(15947634569000323)
  balance:a get() -> 15947634569000323

a kv fails on what is invalid: |
  SET setting:a secret
  setting:a get() -> {error: InvalidValue, says: "setting: Redis holds an invalid value: expected an integer from 0 to 4294967295"}
  setting:a take() -> {error: InvalidValue, removed: secret}
  RPUSH setting:a secret
  setting:a get() -> {error: WrongStructure}

text that is not UTF-8 is invalid: |
  EVAL 'redis.call("SET", KEYS[1], "secret\255")' 1 label:a
  label:a take() -> {error: InvalidValue, removed: "secret\uFFFD"}

max_size bounds reads and writes: |
  label:a set(more than ten) -> {error: InvalidInput, says: label}
  EXISTS label:a -> 0
  SET label:a 'more than ten'
  label:a get() -> {error: InvalidValue, says: max_size}

set_if_present creates nothing: |
  with session:a; ~1h | balance:a; ~1h | windowed:a; ~100s
  $1 set_if_present(1) -> false
  EXISTS $1 -> 0
  SET $1 1 PX 100000
  $1 set_if_present(2) -> true
  PTTL $1 -> $2
  $1 get() -> 2

an increment starts from the default, and stays within its type: |
  setting:a increment(-2) -> 3
  setting:a increment(-4) -> {error: OutOfRange}
  session:a increment(-1) -> {error: OutOfRange}
  EXISTS session:a -> 0
  session:a increment(255) -> 255
  session:a increment(1) -> {error: OutOfRange}
  PTTL session:a -> ~1h
  SET session:a 300
  session:a increment(-100) -> {error: InvalidValue}

an increment leaves a missing cache missing: |
  balance:a increment(5) -> none
  EXISTS balance:a -> 0
  balance:a set(9223372036854775806)
  balance:a increment(1) -> 9223372036854775807
  balance:a increment(1) -> {error: OutOfRange}
  balance:a increment(-9223372036854775808) -> -1
  SET balance:a x
  balance:a increment(1) -> none

a lock belongs to its holder: |
  lock:a with_ttl(30000) set_if_absent(mine) -> true
  lock:a with_ttl(30000) set_if_absent(yours) -> false
  lock:a with_ttl(60000) extend_if_equal(yours) -> false
  PTTL lock:a -> 1..30s
  lock:a with_ttl(60000) extend_if_equal(mine) -> true
  PTTL lock:a -> 30001..1m
  lock:a without_ttl() extend_if_equal(mine) -> true
  PTTL lock:a -> -1
  lock:a delete_if_equal(yours) -> false
  lock:a delete_if_equal(mine) -> true
  lock:a delete_if_equal(mine) -> false

a lock is kept and released in any spelling, but not in a transaction: |
  with owner:a; 0B8F6C1E-5D2A-4C7B-9E3F-1A2B3C4D5E6F; 0b8f6c1e-5d2a-4c7b-9e3f-1a2b3c4d5e6f; 00000000-5d2a-4c7b-9e3f-1a2b3c4d5e6f
  with current:a; '{"z": 0, "n": 1}'; {n: 1}; {n: 2}
  SET $1 $2
  $1 delete_if_equal($4) -> false
  $1 extend_if_equal($3) -> true
  PTTL $1 -> ~1h
  transaction($1 delete_if_equal($3)) -> {error: InvalidValue}
  $1 delete_if_equal($3) -> true
  SET $1 invalid
  $1 delete_if_equal($3) -> false

a write to a cache deletes the keys that it invalidates: |
  with set(2) | delete() | increment(1)
  before:t:a get_or_load(1)
  after:a:t get_or_load(1)
  before:t:a get() -> 1
  after:a:t $1
  before:t:a get() -> none
