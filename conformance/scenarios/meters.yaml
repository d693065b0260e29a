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
  usage:a with_id(request 1) settle(1500, 1000) -> {units: 1, remainder: 500, id: request 1, replayed: false}
  usage:a with_id(request 1) settle(1500, 1000) -> {units: 1, remainder: 500, id: request 1, replayed: true}
  usage:a with_id(request 1) settle(1501, 1000) -> {error: IdReused}
  usage:a with_id(request 1) add(1) -> {total: 501, ..}
  usage:a with_id("") add(1) -> {error: InvalidInput}
  usage:a with_id(r) reset() -> {previous: 501, ..}
  usage:a with_id(r) reset() -> {previous: 501, ..}
  PTTL keyplan:{usage:a}:receipts -> ~5m

a receipt expires: |
  until forgetful:a with_id(x) add(1) -> {total: 2, replayed: false, ..}

old receipts go under steady use: |
  HSET keyplan:{usage:a}:receipts <1..200: old# 1>
  transaction(<1..400: usage:a add(1)>)
  HLEN keyplan:{usage:a}:receipts -> 0..449
