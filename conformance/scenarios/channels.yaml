a subscriber gets the valid messages of its channel: |
  with room:a; PUBLISH; subscribe(room:a) | shard:a; SPUBLISH; subscribe(shard:a) | room:a; PUBLISH; subscribe_all(room, [])
  until $1 publish({n: 0}) -> 0
  a = $3
  a gets subscribed
  a returns
  $2 $1 secret
  $2 $1:typing true
  $1 publish({n: 1})
  a gets [$1, {n: 1}]
  a stops
  a -> _

a lost connection is a gap: |
  alone
  a = subscribe(room:a)
  a gets subscribed
  a returns
  cut
  a gets gap
  a returns
  PUBLISH room:a {"n":1} -> 1
  a gets [room:a, {n: 1}]

open channels are listed: |
  with room | shard
  until keys($1, []) -> []
  a = subscribe($1:b)
  a gets subscribed
  b = subscribe($1:a)
  b gets subscribed
  c = subscribe(room:a:typing)
  c gets subscribed
  keys($1, []) -> [$1:a, $1:b]
  keys($1, [b]) -> [$1:b]
  a stops
  b stops
  c stops
  a -> _
  b -> _
  c -> _
  until keys($1, []) -> []
