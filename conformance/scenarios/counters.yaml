each key of a read is a hit or a miss, in a batch too: |
  alone
  balance:a set(1)
  SET balance:b old-format
  balance:a get()
  batch(balance:a get(), balance:b get(), balance:c get())
  get_many([balance:a, balance:c])
  transaction(balance:a get())
  stats balance -> {hits: 4, misses: 3, invalid_values: 1}
  SET label:a more-than-ten-bytes
  label:a get() -> {error: InvalidValue}
  stats label -> {invalid_values: 1}

loads are counted by how they end: |
  alone
  balance:a get_or_load(1)
  balance:a get_or_load(1)
  balance:b get_or_load(throw) -> {error: Load}
  a = balance:c get_or_load()
  a gets
  other balance:c delete()
  a returns 1
  a -> 1
  get_or_load_many([balance:a, balance:d, balance:e], [[balance:d, 1]])
  stats balance -> {hits: 2, misses: 5, loads: 5, failed_loads: 1, unstored_loads: 2}

a stale hit is neither a hit nor a miss: |
  alone
  rates:a set(1)
  PEXPIRE rates:a 3600000
  rates:a get_or_load(throw) -> 1
  PEXPIRE keyplan:{rates:a}:turn 600000
  rates:a get_or_load(throw) -> 1
  stats rates -> {stale_hits: 2, loads: 1, failed_loads: 1}

failures of Redis and refusals are counted, and invalid input is not: |
  alone 300
  usage:a add_within(2, 1) -> {accepted: false, ..}
  usage:a add_within(1, 1) -> {accepted: true, ..}
  stats usage -> {refusals: 1}
  small:a set(more than ten) -> {error: InvalidInput}
  stats small -> {}
  down
  balance:a get() -> {error: _}
  balance:a get_or_load(1) -> 1
  stats balance -> {errors: 2, misses: 1, loads: 1, unstored_loads: 1}
