a long value is stored as a frame, and a short one as it is: |
  with page:a; set | page:a; get_or_load | archive:a; set
  $1 $2("<1..100: long>")
  STRLEN $1 -> 10..100
  $1 get() -> "<1..100: long>"
  get_many([$1, $1]) -> ["<1..100: long>", "<1..100: long>"]
  $1 set(short)
  GET $1 -> short
  $1 get() -> short

either format is read, and so is a long plain value: |
  archive:a set("<1..100: long>")
  EVAL 'return redis.call("GETRANGE", KEYS[1], 0, 1) == "\31\139"' 1 archive:a -> 1
  EVAL 'return redis.call("SET", KEYS[1], "\40\181\47\253\32\3\25\0\0abc")' 1 archive:a
  archive:a get() -> abc
  SET page:a '<1..100: long>'
  STRLEN page:a -> 400..700
  page:a get_or_load(throw) -> _

comparisons and take see the plain value: |
  archive:a set("<1..100: long>")
  archive:a extend_if_equal("<1..99: long>") -> false
  archive:a extend_if_equal("<1..100: long>") -> true
  archive:a take() -> "<1..100: long>"
  SET archive:a aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
  archive:a delete_if_equal(aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa) -> true

max_size bounds the plain value, and a broken frame is invalid: |
  with "\40\181\47\253\0\88" .. ("\2\0\16x"):rep(50000) .. "\3\0\16x" | "\40\181\47\253\32\3\25\0\0a" | "\31\139\8"
  archive:a set("<1..300: long>") -> {error: InvalidInput}
  EVAL 'return redis.call("SET", KEYS[1], $1)' 1 archive:a
  archive:a get() -> {error: InvalidValue}
  EVAL 'return redis.call("SET", KEYS[1], $1)' 1 page:a
  page:a get() -> none
  page:a get_or_load(new) -> new
  GET page:a -> new
