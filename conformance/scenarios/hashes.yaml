a record keeps the fields of others, and loses its own that are absent: |
  profile:a get() -> none
  HSET profile:a foreign kept
  profile:a set({name: a, age: 30, visits: 1})
  profile:a get() -> {name: a, age: 30, visits: 1}
  profile:a set({name: b, visits: 1})
  HGETALL profile:a -> {any_order: [foreign, kept, name, b, visits, 1]}
  profile:a set({name: "", visits: 1}) -> {error: InvalidInput, path: name}

a field is read and written by itself: |
  profile:a set_field(age, 1) -> false
  EXISTS profile:a -> 0
  profile:a get_field(visits) -> none
  HSET profile:a name n
  profile:a get_field(visits) -> 7
  profile:a set_field(age, 1) -> true
  profile:a get_field(age) -> 1
  profile:a set_field(age, none) -> true
  HGETALL profile:a -> [name, n]
  profile:a get_field(age) -> none
  profile:a set_field(name, "") -> {error: InvalidInput}
  HSET profile:a age old
  profile:a get_field(age) -> {error: InvalidValue, path: age}

a record that lacks a new field is invalid: |
  HSET profile:a age 1
  profile:a get() -> {error: InvalidValue, path: name}
  profile:a get_field(name) -> {error: InvalidValue}
  HSET cached-profile:a age 1
  cached-profile:a get() -> none
  cached-profile:a get_field(name) -> none
  cached-profile:a get_or_load({name: n, visits: 1})
  cached-profile:a get() -> {name: n, visits: 1}

a full server refuses a record whole, and takes a delete: |
  alone
  batch(profile:a set({name: a, age: 1, visits: 1}), cached-profile:a set({name: a, visits: 1}))
  CONFIG SET maxmemory 1
  profile:a set({name: b, visits: 1}) -> {error: Server, code: OOM}
  HGET profile:a age -> 1
  cached-profile:a delete() -> true

a map is read and written by field: |
  scores:a set(a, 1) -> true
  scores:a set(a, 2) -> false
  scores:a set_all([[a, 2], [b, 3], [c, 4]]) -> 2
  scores:a set_all([]) -> 0
  scores:a get(a) -> 2
  scores:a get(z) -> none
  scores:a remove(c) -> true
  scores:a remove_all([b, z]) -> 1
  scores:a remove_all([]) -> 0
  scores:a len() -> 1
  scores:a all() -> [[a, 2]]
  HSET scores:a secret 300
  scores:a all() -> {error: InvalidValue, path: "[*]"}

a map keeps every name and every digit: |
  totals:a set_all([[__proto__, 9223372036854775807], ["10", 1], ["9", -9223372036854775807]]) -> 3
  totals:a increment(__proto__, -1) -> 9223372036854775806
  get_many([totals:a, totals:b]) -> [{any_order: [[__proto__, 9223372036854775806], ["10", 1], ["9", -9223372036854775807]]}, none]
  totals:a increment(__proto__, 1) -> 9223372036854775807
  totals:a increment(__proto__, 1) -> {error: OutOfRange}

an increment of a field stays within its type: |
  scores:a increment(f, 128) -> {error: OutOfRange}
  scores:a increment(f, 100) -> 100
  scores:a increment(f, 28) -> {error: OutOfRange}
  scores:a increment(f, 27) -> 127
  scores:a increment(f, -255) -> -128
  scores:a increment(f, -1) -> {error: OutOfRange}
  scores:a increment(f, -9223372036854775808) -> {error: OutOfRange}
  scores:a increment(f, 28) -> -100

an increment refuses an invalid field: |
  with 200 | 1e1 | 01
  HSET scores:a f $1
  scores:a increment(f, -100) -> {error: InvalidValue}

a large map is written whole: |
  scores:a set_all([<1..10000: [f#, 1]>]) -> 10000
  scores:a all() -> {any_order: [<1..10000: [f#, 1]>]}
