a near cache serves from memory until the key changes: |
  only rust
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
  only rust
  alone
  SET balance:a 1
  balance:a near() get() -> 1
  down
  SET balance:a 2
  resume
  until balance:a near() get() -> 2
