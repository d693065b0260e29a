version: 1
name: t
types:
  Code: { type: segment, max_len: 4 }
  Forest: list<Forest>
  R:
    fields:
      a: { type: string, as: string }
      b: { type: u64, as: seconds }
      c: { type: timestamp, as: milis }
      d: { type: Forest, as: string }
      e: { type: Code, max_len: 8 }
      f: { type: Code, min_len: 0 }
      g: { type: u8?, default: 1, none_as: absent }
      h: { type: string, max_len: 5000000000 }
  Both: { tagging: external, tag: kind, variants: { a: {} } }
  Odd: { tagging: adjacent, variants: { a: {} } }
  Own: { fields: { a: u8 }, rust_type: crate::Own }
