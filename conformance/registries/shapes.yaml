version: 1
name: shapes
description: Every type, in every place where it can stand.

types:
  Code: { type: segment, pattern: "[a-z]+", max_len: 8 }
  ShortCode: { type: Code, max_len: 3, pattern: "a.*" }
  Percent: { type: u8, max: 100 }
  Ratio: { type: f64, min: 0, max: 1 }
  Day: date
  Level: { enum: [low, high] }
  Rank: Level
  Tags: { type: list<Code>, max_len: 3 }
  Attributes: map<i32>
  Forest: list<Forest>
  Name: string
  Everything:
    fields:
      text: { type: string, min_len: 1, max_len: 5 }
      code: Code
      short: ShortCode?
      narrowed: { type: Code?, min_len: 2 }
      flag: bool
      small: i8
      percent: Percent
      big: u128
      negative: i128
      exact: u64
      ratio: Ratio
      real: f64
      id: uuid
      at: timestamp
      day: Day
      level: Level
      rank: Rank?
      any: json
      tags: Tags
      counts: { type: map<u16?>, max_len: 2 }
      nullable: { type: string?, none_as: null }
      blank: { type: u8?, none_as: empty }
      retries: { type: u8, default: 3 }
      limits: { type: Limits, default: {} }
      tree: Tree?
      shape: Shape?
      forest: Forest?
  Limits:
    unknown_fields: reject
    fields:
      label: { type: string, default: 010 }
      max: { type: f64, default: 1.10 }
  Tree:
    fields: { left: Tree?, children: { type: list<Tree>, default: [] } }
  Point:
    fields: { x: i32, y: i32 }
  Shape:
    tag: kind
    fields: { name: string? }
    variants:
      point: Point
      circle: { fields: { radius: { type: u32, min: 1 }, inside: Shape? } }
      nothing: {}
  Row:
    fields:
      name: { type: string, min_len: 1 }
      count: u32
      active: bool
      note: string?
      quoted: { type: string?, encoding: json }
      blank: { type: u8?, none_as: empty }
      retries: { type: u8, default: 3 }
      point: Point?
      raw: { type: bytes?, max_len: 4 }
  User: { extern: crate::models::User }
  Blob: { extern: crate::models::Blob, codec: crate::models::BigEndian }
  Holder:
    fields: { user: User, blob: Blob? }

entries:
  everything_at: { role: kv, key: everything, value: Everything, ttl: 1h }
  shape_at: { role: kv, key: shape, value: Shape, ttl: 1h }
  row_at: { role: kv, key: row, structure: hash, value: Row, ttl: 1h }
  flat_shape: { role: stream, key: shapes, value: Shape, retain: all, source: none }
  flat_map: { role: stream, key: attributes, value: Attributes, retain: all, source: none }
  flat_scalar: { role: stream, key: percents, value: Percent, retain: all, source: none }
  holder_at: { role: kv, key: holder, structure: hash, value: Holder, ttl: 1h }
  user_at: { role: kv, key: user, value: User, ttl: 1h }
  blob_at: { role: kv, key: blob, value: Blob, ttl: 1h }
  flag_at: { role: kv, key: flag, value: bool, ttl: 1h }
  count_at: { role: kv, key: count, value: u64, ttl: 1h }
  real_at: { role: kv, key: real, value: f64, ttl: 1h }
  text_at: { role: kv, key: text, value: { type: string, max_len: 3 }, ttl: 1h }
  quoted_at: { role: kv, key: quoted, value: Level, encoding: json, ttl: 1h }
  maybe_at: { role: kv, key: maybe, value: string?, ttl: 1h }
  time_at: { role: kv, key: time, value: timestamp, ttl: 1h }

  room: { role: kv, key: "room:{a}:{b}", value: u8, ttl: 1h }
  mixed:
    role: kv
    key: "mixed:{code}-{n}/{id}{level}.{day}:{text}"
    params: { code: Code, n: i64, id: uuid, level: Level, day: date, text: string }
    value: u8
    ttl: 1h
  typed:
    role: kv
    key: "typed:{percent}:{day}:{rank}:{small}"
    params: { percent: Percent, day: Day, rank: Rank, small: { type: u8, min: 5 } }
    value: u8
    ttl: 1h
  tagged: { role: kv, key: "q:{{{name}}}:t:{rest}", params: { name: Name, rest: string }, value: u8, ttl: 1h }
  job: { role: kv, key: "bull:{queue}:{job_id}", yields_to: [meta], value: u8, ttl: 1h }
  meta: { role: kv, key: "bull:{queue}:meta", value: u8, ttl: 1h }
