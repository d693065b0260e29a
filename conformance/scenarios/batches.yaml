each operation of a batch has its own result: |
  SET queue:a x
  batch(label:a set(more than ten), balance:a set(7), queue:a len(), usage:a add(2), balance:a get()) -> [{error: InvalidInput}, _, {error: WrongStructure}, {total: 2, ..}, 7]
  batch() -> []

a batch keeps its order: |
  batch(queue:a push_back(1), queue:a push_front(0), queue:a len()) -> [1, 2, 2]

reads of caches keep their own types: |
  SET balance:a 300
  SET windowed:a 300
  LPUSH note:a x
  batch(balance:a get(), note:a get(), windowed:a get(), balance:a get()) -> [300, none, none, 300]

a missing script is no fault: |
  SCRIPT FLUSH
  batch(<1..50: queue:a push_back(#)>) -> {any_order: [<1..50>]}
  SCRIPT FLUSH
  transaction(<1..50: queue:a push_back(#)>) -> [<51..100>]
  SCRIPT FLUSH
  queue:a push_back(0) -> 101

a transaction is sent whole or not at all: |
  transaction(cart:{a}:x set(1), cart:{b}:x set(1)) -> {error: CrossSlot}
  transaction(cart:{a}:x set(1), label:a set(more than ten)) -> {error: InvalidInput}
  EXISTS cart:{a}:x -> 0
  transaction(cart:{a}:x set(1), cart:{a}:y increment(2), cart:{a}:x get()) -> [_, 2, 1]

a transaction does not roll back: |
  SADD cart:{a}:y x
  transaction(cart:{a}:y get(), cart:{a}:x increment(1)) -> {error: WrongStructure}
  GET cart:{a}:x -> 1

many keys are read in one call: |
  SET balance:1 1
  SET balance:2 x
  SET balance:4 4
  get_many([<1..4: balance:#>]) -> [1, none, none, 4]
  get_many([]) -> []
  SET setting:1 1
  get_many([setting:1, setting:2, setting:2]) -> [1, 5, 5]
  RPUSH setting:2 secret
  get_many([setting:1, setting:2]) -> {error: WrongStructure}
  HSET profile:2 name n
  get_many([profile:1, profile:2]) -> [none, {name: n, visits: 7}]

keys are listed in the order of their bytes: |
  batch(doc:a:😀 set(1), doc:a:～ set(1))
  keys(document, [a]) -> [doc:a:～, doc:a:😀]

a listing has only the selected keys, in order: |
  with [ab] | * | \ | a
  batch(<100..299: doc:$1:#* set(1)>, doc:$1 set(1), doc:b:100* set(1))
  keys(document, ['$1']) -> [<100..299: 'doc:$1:#*'>]
  keys(document, ['$1', 107*]) -> ['doc:$1:107*']
  keys(folder, []) -> ['doc:$1']
  keys(document, ["a:b"]) -> {error: InvalidInput}
