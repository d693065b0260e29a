an invalidated scope makes its keys miss, and no others: |
  account:t:a set(1)
  account:u:a get_or_load(2)
  seats:t replace([1])
  get_many([account:t:a, account:u:a]) -> [1, 2]
  keyplan:scope:tenant_data:t invalidate()
  account:t:a get() -> none
  account:t:a exists() -> false
  account:t:a increment(1) -> none
  seats:t contains(1) -> none
  seats:t add_if_present(2) -> none
  batch(account:t:a get(), account:u:a get()) -> [none, 2]
  account:t:a get_or_load(3) -> 3
  account:t:a get_or_load(throw) -> 3
  seats:t get_or_load([]) -> []
  seats:t len() -> 0
  keyplan:scope:tenant_data:t invalidate()
  seats:t len() -> none
  seats:t get_or_load([4]) -> [4]

a scope without parameters covers all keys of its entries: |
  batch(account:t:a set(1), account:u:a set(2), seats:t replace([1]))
  transaction(account:t:a increment(1), account:t:a get()) -> [2, 2]
  keyplan:scope:all_accounts invalidate()
  transaction(account:t:a get()) -> [none]
  get_or_load_many([account:t:a, account:u:a], [[account:u:a, 4]]) -> [none, 4]
  seats:t members() -> [1]

a load in flight is not read after an invalidation, and is not shared: |
  with PING | account:t:a get_or_load(2)
  a = account:t:a get_or_load()
  a gets
  other keyplan:scope:tenant_data:t invalidate()
  $1
  a returns 1
  a -> 1
  account:t:a get_or_load(2) -> 2

losing a generation or a stamp only causes a miss: |
  with keyplan:scope:tenant_data:t | keyplan:{account:t:a}:stamp
  account:t:a set(1)
  PTTL $1 -> 60m..125m
  DEL $1
  account:t:a get() -> none
  account:t:b set(2)
  account:t:a get() -> none
  account:t:a get_or_load(3) -> 3
  account:t:a get() -> 3

a stale value of an invalidated scope is never served: |
  seats:t replace([1])
  PEXPIRE seats:t 60000
  keyplan:scope:tenant_data:t invalidate()
  seats:t get_or_load(throw) -> {error: Load}

a hit in a scope reads its generations and its stamp with the value: |
  alone
  account:t:a set(1)
  sent -> _
  account:t:a get_or_load(2) -> 1
  sent -> {any_order: ["GET keyplan:scope:tenant_data:t", GET keyplan:scope:all_accounts, "GET keyplan:{account:t:a}:stamp", GET account:t:a]}

a failed invalidation of a scope is finished later: |
  alone 300
  account:t:a set(1)
  down
  keyplan:scope:tenant_data:t invalidate() -> {error: Connection}
  resume
  account:t:a get_or_load(2) -> 2
  until other account:t:a get_or_load(2) -> 2

a full server takes an invalidation: |
  alone
  replica:a set(1)
  CONFIG SET maxmemory 1
  keyplan:scope:replicated:a invalidate()
  replica:a get() -> none
  replica:a get_or_load(2) -> 2
  replica:a delete()
