version: 1
name: t
types:
  string: u8
  Vague: { description: Nothing else. }
  Maybe: string?
  Round: Trip
  Trip: Round
  Empty: { enum: [] }
  Mixed: { enum: [a], max_len: 3 }
  Relative: { extern: super::User }
  Chicken: { fields: { egg: Egg } }
  Egg: { fields: { chicken: { type: list<Chicken>, min_len: 1 } } }
  Uses:
    unknown_fields: forbid
    fields:
      a: Chiken
      b: Vec<u8>
      c: map<string, u8>
      d: Option<u8>
      e: int
      f: f32
      g: Unheard
      h: [u8]
      i: { max: 3 }
      j: { type: u8, none_as: null }
      k: { type: u8, sensitive: yes }
  NoTag: { variants: { a: {} } }
  NoVariants: { tag: t, variants: {} }
  Union:
    tag: kind
    variants:
      a: { fields: { kind: u8 } }
      b: u8
