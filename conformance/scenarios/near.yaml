a near cache serves from memory until the key changes: |
  alone
  SET balance:a 1
  until balance:a near() get() -> 1
  sent -> _
  balance:a near() get() -> 1
  sent -> []
  other balance:a set(2)
  until balance:a near() get() -> 2
  setting:a near() get() -> 5

a near cache empties itself when its connection is lost: |
  alone
  SET balance:a 1
  balance:a near() get() -> 1
  down
  SET balance:a 2
  resume
  until balance:a near() get() -> 2

a near cache follows a scope: |
  alone
  account:t:a set(1)
  account:u:a set(2)
  until account:t:a near() get() -> 1
  until account:u:a near() get() -> 2
  other keyplan:scope:tenant_data:t invalidate()
  until account:t:a near() get() -> none
  other account:t:a set(3)
  until account:t:a near() get() -> 3
  other keyplan:scope:all_accounts invalidate()
  until account:u:a near() get() -> none

a near cache holds a value only while it is fresh: |
  alone
  SET rates:a 1 PX 86400300
  SET rates:b 1 PX 86400000
  rates:b near() get() -> none
  until rates:a near() get() -> none
  GET rates:a -> 1

a near cache reads compressed values: |
  alone
  page:a set("<1..100: long>")
  page:a near() get() -> "<1..100: long>"
