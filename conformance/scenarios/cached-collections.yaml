a cached collection is loaded whole, in one order and without repeats: |
  with tags:a; members(); [3, 1, 2, 1]; [1, 2, 3] | top:a; members(); [[1, 9], [3, 2], [2, 2], [1, 5]]; [[2, 2], [3, 2], [1, 5]]
  with history:a; items(); [3, 1, 3]; [3, 1, 3] | stock:a; all(); [[a, 1], [b, 2]]; [[a, 1], [b, 2]]
  $1 $2 -> none
  $1 len() -> none
  $1 get_or_load($3) -> $4
  $1 get_or_load(throw) -> $4
  $1 $2 -> $4
  PTTL $1 -> ~1h
  $1 delete() -> true
  $1 replace($3)
  get_or_load_many([$1], throw) -> [$4]

an empty one is remembered without a member: |
  with tags:a; members() | top:a; members() | history:a; items() | stock:a; all()
  $1 get_or_load([]) -> []
  $1 get_or_load(throw) -> []
  $1 $2 -> []
  $1 len() -> 0
  EXISTS $1 -> 0
  PTTL keyplan:{$1}:lease -> ~1h
  $1 delete()
  $1 $2 -> none
  $1 replace([])
  $1 $2 -> []

a read tells a miss from an item that is not there: |
  with tags:a; [1]; contains(2); false | tags:a; [1]; contains_each([1, 2]); [true, false]
  with top:a; [[1, 1]]; score(2); null | top:a; [[1, 1]]; rank(2); null | top:a; [[1, 1]]; scores([2]); [none]
  with history:a; [1]; range({gt: 0}); [] | stock:a; [[a, 1]]; get(b); null
  $1 $3 -> none
  $1 replace($2)
  $1 $3 -> $4

a write of a part changes only what is there, and keeps its TTL: |
  with tags:a; [1]; add_if_present(2); true | tags:a; [1]; add_all_if_present([2, 3]); 2
  with top:a; [[1, 1]]; add_if_present(2, 2); true | top:a; [[1, 1]]; add_all_if_present([[2, 2]]); 1
  with top:a; [[1, 1]]; increment_if_present(1, 0.5); 1.5
  with history:a; [1]; push_back_if_present(2); 2 | history:a; [1]; push_front_if_present(2); 2
  with history:a; [1]; push_back_all_if_present([2, 3]); 3 | history:a; [1]; push_back_all_if_present([]); 1
  with stock:a; [[a, 100]]; set_if_present(b, 1); true | stock:a; [[a, 100]]; set_all_if_present([[b, 1]]); 1
  with stock:a; [[a, 100]]; increment_if_present(a, 1); 101
  $1 $3 -> none
  EXISTS $1 -> 0
  $1 replace($2)
  PEXPIRE $1 100000
  $1 $3 -> $4
  PTTL $1 -> ~100s

one that loses its last member stays cached, and can grow again: |
  tags:a remove(1) -> false
  tags:a replace([1])
  tags:a remove(1) -> true
  tags:a members() -> []
  tags:a add_if_present(2) -> true
  tags:a members() -> [2]

a load that a write overtakes is not stored: |
  with add_if_present(9) | remove(1) | delete()
  a = tags:a get_or_load()
  a gets
  other tags:a $1
  a returns [1]
  a -> [1]
  tags:a members() -> none

an invalid one is a miss, and is loaded again: |
  with SADD tags:a 1 x | SET tags:a x
  $1
  tags:a members() -> none
  tags:a get_or_load([1]) -> [1]
  SMEMBERS tags:a -> [1]

an increment of a field stays within its type: |
  stock:a replace([[a, 127]])
  stock:a increment_if_present(a, 1) -> {error: OutOfRange}
  stock:a get(a) -> 127
