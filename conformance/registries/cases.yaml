version: 1
name: cases
description: The entries that the common cases in `../cases` are run against.

x-string: &string { role: kv, ttl: 1h }
x-hash: &hash { role: kv, structure: hash, ttl: 1h }
x-stream: &stream { role: stream, retain: all, source: a database }
x-key: &key { role: kv, value: u8, ttl: 1h }

types:
  Code: { type: segment, pattern: "[a-z]+", max_len: 8 }
  Level: { enum: [low, high, "null"] }
  Names: list<string>
  Forest: list<Forest>
  BigId: { type: u64, as: string }
  Namespace: { type: string, min_len: 0, max_len: 8, pattern: "[a-z]*" }
  Point:
    fields: { x: i32, y: i32 }
  Options:
    fields:
      note: string?
      nullable: { type: u8?, none_as: null }
      blank: { type: u8?, none_as: empty }
      retries: { type: u8, default: 3 }
      limit: { type: u8?, default: 7 }
      tags: { type: list<string>, default: [new] }
      names: { type: Names, default: [] }
      counts: { type: map<u8>, default: {} }
  Sparse:
    fields: { a: u8? }
  Strict:
    unknown_fields: reject
    fields: { a: u8 }
  Open:
    unknown_fields: keep
    fields: { id: u8, note: string? }
  Nested:
    fields: { points: list<Point>, by_name: map<Point>?, next: Nested? }
  Shape:
    tag: kind
    fields: { name: string? }
    variants:
      point: Point
      nothing: {}
  OpenShape:
    tag: kind
    unknown_fields: keep
    variants:
      point: Point
      nothing: {}
  Payment:
    tagging: external
    variants:
      Paid: { fields: { cents: u64 } }
      Moved: Point
      Held: { fields: { reason: string? } }
      Refunded: {}
  OpenPayment:
    tagging: external
    unknown_fields: keep
    variants:
      Paid: { fields: { cents: u64 } }
      Refunded: {}
  Invoice:
    fields:
      id: BigId
      parents: { type: list<i64>?, as: string }
      created: { type: timestamp, as: seconds }
      seen: { type: timestamp?, as: millis }
      state: { type: Payment, default: Refunded }
  Sample:
    fields:
      text: string
      code: Code
      flag: bool
      count: u64
      big: BigId
      real: f64
      id: uuid
      at: timestamp
      never: timestamp
      epoch: { type: timestamp, as: seconds }
      day: date
      level: Level
      any: json
      tags: list<string>
      counts: map<u8>
      note: string?
      shape: Shape
      state: Payment
  Row:
    fields:
      name: { type: string, min_len: 1 }
      count: u32?
      active: bool?
      note: string?
      level: Level?
      quoted: { type: string?, encoding: json }
      blank: { type: u8?, none_as: empty }
      items: list<string>?
      names: Names?
      point: Point?
      any: json?
      state: Payment?
      id: BigId?
      created: { type: timestamp?, as: seconds }
      raw: { type: bytes?, max_len: 4 }
  Defaults:
    fields:
      retries: { type: u8, default: 3 }
      tags: { type: list<string>, default: [new] }
  Patterned:
    fields:
      slug: { type: string?, pattern: "([a-z0-9]+-?)+" }
      folded: { type: string?, pattern: "(?i)ks|é+" }
      line: { type: string?, pattern: ".{2,3}" }
      classes: { type: string?, pattern: '\w\s?\D[[:digit:]]*' }
      script: { type: string?, pattern: '[\p{Han}\p{Ll}&&[^b-y]]+' }
      anchored: { type: string?, pattern: '(^a|b)*(c$|\z|x)z?' }
      spaced: { type: string?, pattern: '(?x) (a? | b{2,}){2} \x{1F600}? # a comment' }

entries:
  # Whole values, as plain text.
  text: { <<: *string, key: text, value: { type: string, max_len: 3 } }
  code_at: { <<: *string, key: code, value: Code }
  flag: { <<: *string, key: flag, value: bool }
  count: { <<: *string, key: count, value: i64 }
  real: { <<: *string, key: real, value: f64 }
  id: { <<: *string, key: id, value: uuid }
  time: { <<: *string, key: time, value: timestamp }
  day: { <<: *string, key: day, value: date }
  rank: { <<: *string, key: rank, value: Level }
  blob: { <<: *string, key: blob, value: { type: bytes, max_len: 3 } }
  seconds: { <<: *string, key: seconds, value: { type: timestamp, as: seconds } }
  millis: { <<: *string, key: millis, value: { type: timestamp, as: millis } }
  big: { <<: *string, key: big, value: BigId }

  # Whole values, as JSON.
  json_text: { <<: *string, key: json-text, value: string, encoding: json }
  json_short: { <<: *string, key: json-short, value: { type: string, max_len: 2 }, encoding: json }
  json_segment: { <<: *string, key: json-segment, value: segment, encoding: json }
  json_flag: { <<: *string, key: json-flag, value: bool, encoding: json }
  json_small: { <<: *string, key: json-small, value: { type: u8, min: 1, max: 100 }, encoding: json }
  json_count: { <<: *string, key: json-count, value: i64, encoding: json }
  json_huge: { <<: *string, key: json-huge, value: u128, encoding: json }
  json_big: { <<: *string, key: json-big, value: BigId, encoding: json }
  json_real: { <<: *string, key: json-real, value: f64, encoding: json }
  json_time: { <<: *string, key: json-time, value: timestamp, encoding: json }
  json_rank: { <<: *string, key: json-rank, value: Level, encoding: json }
  any: { <<: *string, key: any, value: json, typescript_name: anything, python_name: anything }
  maybe: { <<: *string, key: maybe, value: string? }
  items: { <<: *string, key: items, value: { type: list<u8?>, max_len: 3 } }
  filled: { <<: *string, key: filled, value: { type: list<u8>, min_len: 1 } }
  preset: { <<: *string, key: preset, value: list<u8>, default: [1] }
  counts: { <<: *string, key: counts, value: { type: map<u8>, max_len: 4 } }
  forest_at: { <<: *string, key: forest, value: Forest }
  point_at: { <<: *string, key: point, value: Point }
  options_at: { <<: *string, key: options, value: Options }
  sparse_at: { <<: *string, key: sparse, value: Sparse }
  strict_at: { <<: *string, key: strict, value: Strict }
  open_at: { <<: *string, key: open, value: Open }
  nested_at: { <<: *string, key: nested, value: Nested }
  shape_at: { <<: *string, key: shape, value: Shape }
  open_shape_at: { <<: *string, key: open-shape, value: OpenShape }
  payment_at: { <<: *string, key: payment, value: Payment }
  open_payment_at: { <<: *string, key: open-payment, value: OpenPayment }
  patterned_at: { <<: *string, key: patterned, value: Patterned }
  invoice_at: { <<: *string, key: invoice, value: Invoice }
  sample_at: { <<: *string, key: sample, value: Sample }

  # Values that are spread over Redis fields.
  flat_row: { <<: *hash, key: flat-row, value: Row }
  flat_defaults: { <<: *hash, key: flat-defaults, value: Defaults }
  flat_strict: { <<: *hash, key: flat-strict, value: Strict }
  flat_open: { <<: *stream, key: flat-open, value: Open }
  flat_shape: { <<: *stream, key: flat-shape, value: Shape }
  flat_map: { <<: *stream, key: flat-map, value: map<i32> }
  flat_scalar: { <<: *stream, key: flat-scalar, value: u8 }
  flat_payment: { <<: *stream, key: flat-payment, value: Payment }

  # Keys.
  room: { <<: *key, key: "room:{a}:{b}" }
  path: { <<: *key, key: "path:{rest}", params: { rest: string } }
  numbered: { <<: *key, key: "n:{n}:{small}", params: { n: i64, small: { type: u8, min: 5 } } }
  dated: { <<: *key, key: "d:{id}{level}.{day}", params: { id: uuid, level: Level, day: date } }
  coded: { <<: *key, key: "c:{code}-{n}", params: { code: Code, n: u8 } }
  tagged: { <<: *key, key: "q:{{{name}}}:{rest}", params: { name: string, rest: string } }
  spaced: { <<: *key, key: "s:{space}:{name}", params: { space: Namespace, name: { type: segment, min_len: 0 } } }
  long: { <<: *key, key: "l:{name}", params: { name: { type: segment, max_len: 600 } } }
  twice: { <<: *key, key: "p:{{{id}}}:{n}:{id}", params: { n: u8 } }
  doubled: { <<: *key, key: "dd:{id}-{id}" }
  job: { <<: *key, key: "bull:{queue}:{job_id}", yields_to: [meta] }
  meta: { <<: *key, key: "bull:{queue}:meta" }
  owned: { <<: *key, key: "keyplan:{rest}", params: { rest: string } }

  # External keys, which may be ambiguous and may overlap. The wider ones come first.
  split: { role: external, key: "e:{queue}:{rest}", params: { queue: string, rest: string } }
  dashed: { role: external, key: "g:{a}-{b}-{c}-{d}-{e}-{f}-{g}-{a}!" }
  joined: { role: external, key: "j:{name}{n}", params: { n: u64 } }
  lib_any: { role: external, key: "x:{rest}", params: { rest: string } }
  lib_queue: { role: external, key: "x:{queue}:{rest}", params: { queue: string, rest: string } }
  lib_job: { role: external, key: "x:{queue}:job:{id}", params: { queue: string, id: string } }
  lib_number: { role: external, key: "x:{queue}:job:{n}", params: { queue: string, n: u64 } }
  lib_small: { role: external, key: "x:{queue}:job:{small}", params: { queue: string, small: u8 } }
  lib_mail: { role: external, key: "x:mail:{rest}", params: { rest: string } }
