version: 1
name: "awkward <b>names</b> | and text"
description: &nasty |
  First line | with a pipe, <b>a tag</b> and {{ x }}.

      an indented line, which Markdown would take for code

  ```rust
  panic!("not a doctest");
  ```
  1. [a link](nowhere), [brackets], https://example.com, `ticks`, */ and \backslash
  # not a heading

types:
  Option:
    description: *nasty
    fields:
      self: string
      crate: string?
      type: { type: u8, description: *nasty }
      gen: bool
      value: Result
      key: String
      2fa: bool
      f: { type: string, sensitive: true }
      source: Vec?
      "a\"b\\c\n": string?
      "$": u8?
      turn: Box?
  Result: { enum: { "=": {}, ">": { description: *nasty }, "": {}, self: {}, "3": {}, Err: {}, NO: {}, "010": { rust_name: Octal }, rule: { rust_name: RULE }, values: { rust_name: VALUES } } }
  String: { type: string, max_len: 8 }
  Vec: list<Option>
  Box: { fields: { some: Some?, default: Default? } }
  Some: { fields: { back: Box?, ok: Ok? } }
  Ok: u8
  Default: { type: i8, min: -3 }
  From: uuid
  Self:
    tag: "\"type\""
    fields: { tag: u8, f: u8, clone: u8, len: u8, _index: u8 }
    variants:
      None: {}
      Value: { fields: { sink: { type: From, sensitive: true }, walk: bool, variant: u8 } }
  用户: { fields: { 用户: 名字, 年龄: u8 } }
  名字: { type: segment, pattern: '\p{Han}+' }

entries:
  type: { role: kv, key: "t:{type}:{self}:{gen}:{2fa}", value: Option, ttl: 1h, description: *nasty, owner: *nasty }
  none: { role: kv, key: "n|`{r}`\"\\\t", params: { r: Result }, value: Self, ttl: { max: none }, deprecated: *nasty }
  名: { role: kv, key: "名:{名}", params: { 名: 名字 }, value: 用户, ttl: 1h }
  "end \"]; <x>": { role: pubsub, channel: "c:{foo}", value: 用户, source: none }

services:
  end: { writes: [type, none, 名], reads: "end \"]; <x>" }
  "a-->b\"": { writes: "end \"]; <x>" }
