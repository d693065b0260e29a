a window allows its count, and a refusal uses up nothing: |
  calls:a take(2) -> {allowed: true, remaining: 1, retry_after: 0}
  calls:a take(2) -> {allowed: false, remaining: 1, retry_after: 59m..61m}
  calls:a take(1) -> {allowed: true, remaining: 0, retry_after: 0}
  other calls:a take(1) -> {allowed: false, remaining: 0, retry_after: 59m..61m}
  PTTL calls:a -> ~1h
  calls:a delete() -> true
  calls:a take(2) -> {allowed: true, remaining: 1, ..}

a cost of 0 only looks, and one that can never fit is invalid: |
  calls:b take(0) -> {allowed: true, remaining: 3, retry_after: 0}
  calls:b take(4) -> {error: InvalidInput, says: at most 3}
  uploads:b take(6) -> {error: InvalidInput, says: at most 5}
  EXISTS calls:b -> 0

room comes back when each take is a window old: |
  # Time passes for a limit as its TTL falls.
  calls:c take(1)
  PEXPIRE calls:c 2400000
  calls:c take(2) -> {allowed: true, remaining: 0, ..}
  calls:c take(1) -> {allowed: false, retry_after: 39m..41m, ..}
  calls:c take(2) -> {allowed: false, retry_after: 59m..61m, ..}
  PEXPIRE calls:c 1190000
  calls:c take(1) -> {allowed: true, remaining: 0, ..}
  until calls:c take(2) -> {allowed: false, retry_after: 19m..21m, ..}

a bucket holds its burst, and is refilled at its rate: |
  uploads:a take(5) -> {allowed: true, remaining: 0, ..}
  PTTL uploads:a -> ~5h
  uploads:a take(2) -> {allowed: false, remaining: 0, retry_after: 119m..121m}
  PEXPIRE uploads:a 9000000
  other uploads:a take(3) -> {allowed: false, remaining: 2, retry_after: 29m..31m}
  other uploads:a take(2) -> {allowed: true, remaining: 0, ..}
  PTTL uploads:a -> 269m..271m

a change of the rate keeps what is used: |
  plan:a with_rate(10, 3600000) take(8) -> {allowed: true, remaining: 2, ..}
  plan:a with_rate(10, 3600000) take(3) -> {allowed: false, ..}
  plan:a with_rate(20, 3600000) take(3) -> {allowed: true, remaining: 9, ..}
  plan:a with_rate(1, 3600000, 12) take(1) -> {allowed: true, remaining: 0, ..}
  plan:a with_rate(5, 3600000) take(1) -> {allowed: false, remaining: 0, retry_after: 59m..61m}

a rate that makes no sense is invalid: |
  with 0, 1000 | 1, 0 | 1, 1000, 0
  plan:b with_rate($1) take(0) -> {error: InvalidInput, says: a rate}

the greatest rates are counted exactly: |
  plan:c with_rate(9007199254740991, 3600000) take(9007199254740990) -> {allowed: true, remaining: 1, ..}
  plan:c with_rate(9007199254740991, 3600000) take(2) -> {allowed: false, remaining: 1, ..}
  plan:d with_rate(1, 31536000000000, 9007199254740991) take(9007199254740991) -> {allowed: true, ..}

callers that race share one limit: |
  together(<1..3: calls:d take(1)>) -> [<1..3: {allowed: true, ..}>]
  batch(calls:d take(1), uploads:d take(1)) -> [{allowed: false, ..}, {allowed: true, ..}]

a limit leaves another program's value alone: |
  with SET calls:e 7 | LPUSH calls:e 7
  $1
  calls:e take(1) -> {error: WrongStructure}
  PTTL calls:e -> -1

a limit that has lost its TTL starts again: |
  calls:f take(3)
  PERSIST calls:f
  calls:f take(1) -> {allowed: true, remaining: 2, ..}
  PTTL calls:f -> ~1h

a refusal is remembered only for its cost, and not for long: |
  alone
  ACL SETUSER default -time
  calls:a take(2)
  calls:a take(2) -> {allowed: false, ..}
  DEL calls:a
  calls:a take(0) -> {allowed: true, remaining: 3, ..}
  until calls:a take(2) -> {allowed: true, ..}

if_down decides while Redis fails: |
  with down | stall | CONFIG SET maxmemory 1 | REPLICAOF 127.0.0.1 $port
  alone 300
  until calls:a take(1)
  $1
  lenient:a take(1) -> {allowed: true, remaining: 0, retry_after: 0}
  strict:a take(1) -> {allowed: false, remaining: 0, retry_after: 1000}
  batch(lenient:a take(1), strict:a take(1)) -> [{allowed: true, ..}, {allowed: false, ..}]
  calls:a take(1) -> {error: _}
  logged if_down

if_down does not hide a fault that needs a person: |
  alone
  SET lenient:a 7
  lenient:a take(1) -> {error: WrongStructure}
  lenient:a take(2) -> {error: InvalidInput}
  ACL SETUSER default -evalsha -eval
  lenient:b take(1) -> {error: Server, code: NOPERM}

a command that the ACL denies inside a script is a denial too: |
  alone
  ACL SETUSER default -get
  lenient:a take(1) -> {error: Server, code: NOPERM, says: keyplan acl}

refusals are counted, from memory and by if_down too: |
  alone 300
  until uploads:a take(1)
  calls:a take(3)
  calls:a take(1)
  calls:a take(1)
  batch(calls:a take(1), calls:b take(1))
  stats api_calls -> {refusals: 3}
  down
  strict:a take(1)
  lenient:a take(1)
  stats strict -> {refusals: 1, errors: 1}
  stats lenient -> {errors: 1}
