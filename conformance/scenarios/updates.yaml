update starts from nothing, or from the default, and sets the TTL: |
  a = current:a update()
  a gets none
  a returns {n: 1}
  a -> {n: 1}
  PTTL current:a -> ~1h
  b = setting:a update()
  b gets 5
  b returns 6
  b -> 6
  GET setting:a -> 6
  pass:a with_ttl(600000) update({name: Ada, visits: 1}) -> {name: Ada, visits: 1}
  PTTL pass:a -> ~10m

update calls its function again after any other write: |
  with current:a; {n: 1}; {n: 2}; {n: 3} | profile:a; {name: A, visits: 1}; {name: A, visits: 2}; {name: B, visits: 2}
  a = $1 update()
  a gets none
  other $1 set($2)
  a returns $4
  a gets $2
  other $1 set($3)
  a returns $4
  a gets $3
  other $1 delete()
  a returns $4
  a gets none
  a returns $4
  a -> $4
  $1 get() -> $4

a field that another program adds to a record is a conflict too: |
  HSET profile:a name A
  a = profile:a update()
  a gets {name: A, visits: 7}
  HSET profile:a age 3
  a returns {name: B, visits: 7}
  a gets {name: A, age: 3, visits: 7}

update writes nothing if its function fails, or a value is invalid: |
  current:a update(throw) -> {error: Load}
  label:a update(far too long for it) -> {error: InvalidInput}
  profile:a update({name: "", visits: 1}) -> {error: InvalidInput, path: name}
  EXISTS current:a -> 0
  SET current:a secret
  current:a update({n: 1}) -> {error: InvalidValue}
  SET profile:a x
  profile:a update({name: A, visits: 1}) -> {error: WrongStructure}
  calls -> 3

update keeps the undeclared fields of a record: |
  HSET profile:a name A age 3 theirs kept
  profile:a update({name: B, visits: 1})
  HMGET profile:a name theirs -> [B, kept]
  HEXISTS profile:a age -> 0

update reads any spelling, and keeps undeclared fields at any depth: |
  SET basket:a ' { "z" : [NaN, "},\"{"], "items" : [ {"x": 1, "n": 1}, {"n": 2, "x": 2}, {"n": 1, "x": 3} ], "l\u0061st": {"n": 1, "note": "a", "x": 4} } '
  basket:a update({items: [{n: 1}, {n: 3}, {n: 1}, {n: 1}], last: {n: 2}})
  GET basket:a -> '{"items":[{"x": 1, "n": 1},{"n":3},{"n": 1, "x": 3},{"n":1}],"last":{"n":2,"x":4},"z":[NaN, "},\"{"]}'
  basket:a update({items: []})
  GET basket:a -> '{"items":[],"z":[NaN, "},\"{"]}'

text that looks like JSON is replaced whole: |
  SET token:a '{"a":1}'
  token:a update('{"b":2}')
  GET token:a -> '{"b":2}'

an update whose reply is lost is not repeated: |
  alone
  setting:a update(1)
  a = setting:a update()
  a gets 1
  lose reply
  a returns 2
  a -> {error: Connection, outcome_unknown: true}
  GET setting:a -> 2

update reads and writes a compressed value, and keeps its undeclared fields: |
  SET packed-job:a '{"n": 1, "theirs": "<1..20: again>"}'
  packed-job:a update({n: 2})
  STRLEN packed-job:a -> 1..80
  a = packed-job:a update()
  a gets {n: 2}
  a returns {n: 3}
  a -> {n: 3}
  # Without the undeclared field, it would be too short to compress.
  STRLEN packed-job:a -> 30..80
  # With it, this would be too long to read again.
  packed-job:a update({n: 4, note: "<1..10: again>"}) -> {error: InvalidInput}
