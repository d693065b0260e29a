a meter counts: |
  usage:a get() -> 0
  usage:a subtract(1) -> {taken: 0, total: 0, ..}
  SET usage:a 5
  usage:a add(1) -> {total: 6, accepted: true, replayed: false, ..}
  usage:a add_within(4, 10) -> {total: 10, accepted: true, ..}
  usage:a add_within(1, 10) -> {total: 10, accepted: false, ..}
  usage:a settle(1240, 1000) -> {units: 1, remainder: 250, ..}
  usage:a subtract(50) -> {taken: 50, total: 200, ..}
  usage:a subtract(300) -> {taken: 200, total: 0, ..}
  usage:a add(3)
  usage:a get() -> 3
  usage:a reset() -> {previous: 3, ..}
  EXISTS usage:a -> 0

a meter without receipts keeps its window, and no other key: |
  SET rate:a 1 PX 100000
  rate:a add(1) -> {total: 2, ..}
  PTTL rate:a -> ~100s
  EXISTS keyplan:{rate:a}:receipts -> 0

a count is exact up to its bound: |
  SET rate:a 9007199254740992
  rate:a add(1) -> {total: 9007199254740993, ..}
  rate:a add(9223372036854775807) -> {error: OutOfRange}
  rate:a add(9223372036854775808) -> {error: InvalidInput}
  GET rate:a -> 9007199254740993
  rate:b add(9223372036854775807)
  rate:b reset() -> {previous: 9223372036854775807, ..}

an invalid count changes nothing: |
  with -1 | 1e3 | 0x10 | nan | 01 | 1.0 | 9223372036854775808 | ''
  SET usage:a $1
  usage:a add(1) -> {error: InvalidValue}
  usage:a get() -> {error: InvalidValue}
  PTTL usage:a -> -1
  usage:a delete() -> true
  RPUSH usage:a 1
  usage:a add(1) -> {error: WrongStructure}

an id counts once: |
  usage:a with_id(request 1) settle(1500, 1000) -> {units: 1, remainder: 500, replayed: false, ..}
  usage:a with_id(request 1) settle(1500, 1000) -> {units: 1, remainder: 500, replayed: true, ..}
  usage:a with_id(request 1) settle(1501, 1000) -> {error: IdReused}
  usage:a with_id(request 1) add(1) -> {total: 501, ..}
  usage:a with_id("") add(1) -> {error: InvalidInput}
  usage:a with_id(r) reset() -> {previous: 501, ..}
  usage:a with_id(r) reset() -> {previous: 501, ..}
  PTTL keyplan:{usage:a}:receipts -> ~24h

a receipt expires: |
  until forgetful:a with_id(x) add(1) -> {total: 2, replayed: false, ..}

old receipts go under steady use: |
  HSET keyplan:{usage:a}:receipts <1..200: old# 1>
  transaction(<1..400: usage:a add(1)>)
  HLEN keyplan:{usage:a}:receipts -> 0..449

any amount can be subtracted: |
  usage:a add(5)
  usage:a subtract(18446744073709551615) -> {taken: 5, total: 0, ..}

a retry after a lost reply counts once: |
  alone
  usage:a add(1)
  lose reply
  usage:a add(5) -> {error: Connection, outcome_unknown: true}
  until again -> {total: 6, replayed: true, ..}

a random id is remembered for five minutes, and never longer than a window: |
  usage:a add(1)
  PTTL keyplan:{usage:a}:receipts -> ~5m
  window:a with_id(x) add(1)
  PTTL keyplan:{window:a}:receipts -> ~1m

a refusal stores nothing: |
  usage:a add_within(11, 10) -> {accepted: false, total: 0, ..}
  EXISTS usage:a keyplan:{usage:a}:receipts -> 0

a missing count starts from what is loaded, once: |
  usage:a or_load(throw) add(1) -> {error: Load}
  a = usage:a or_load() add_within(90, 100)
  a gets
  usage:a or_load(90) add(5) -> {total: 95, ..}
  a returns 90
  a -> {total: 95, accepted: false, ..}
  usage:a or_load(throw) add(1) -> {total: 96, ..}

a meter needs neither SET, which replicas cannot merge, nor TIME, which some hosts refuse: |
  alone
  ACL SETUSER default -set -time
  usage:a with_id(x) subtract(0) -> {replayed: false, ..}
  usage:a with_id(x) subtract(0) -> {replayed: true, ..}
  usage:a add(1500)
  usage:a subtract(1)
  usage:a settle(1, 1000) -> {units: 1, remainder: 500, ..}

a charge is offered until the ledger has it, before any newer one: |
  usage:a add(1900)
  usage:a bill(1000, throw) -> {error: Load}
  usage:a add(600) -> {total: 1500, ..}
  PTTL keyplan:{usage:a}:charges -> -1
  a = usage:a bill(500)
  a gets {key: usage:a, units: 1, unit: 1000, ..}
  a returns
  a gets {key: usage:a, units: 3, unit: 500, ..}
  a -> 2
  usage:a get() -> 0
  EXISTS keyplan:{usage:a}:charges -> 0

every language names a charge alike: |
  XADD keyplan:{usage:a}:charges 7-1 token t units 2 unit 10
  a = usage:a bill(1000)
  a gets {id: t-7-1, key: usage:a, units: 2, unit: 10}
  b = usage:a bill(1000)
  b gets {id: t-7-1, ..}
  b -> 1
  a -> 1

with nothing due, bill is one round trip and calls nothing: |
  alone
  usage:a add(999)
  usage:a bill(1000, throw) -> 0
  sent -> _
  usage:a bill(1000, throw) -> 0
  sent -> [script]

a periodic job bills each meter, also one that has expired: |
  batch(usage:a add(2500), usage:b add(1000), usage:c add(1))
  usage:b bill(1000, throw) -> {error: Load}
  DEL usage:b
  bill(usage, [], 1000, ok) -> 2
  bill(usage, [], 1000, throw) -> 0
  usage:a get() -> 500
