version: 1
name: t
types:
  Code: { type: segment, max_len: 4 }
  R:
    fields:
      a: { type: string, min: 1 }
      b: { type: u8, max: 256 }
      c: { type: u8, min: 5, max: 4 }
      d: { type: f64, min: .inf }
      e: { type: string, max_len: -1 }
      f: { type: string, pattern: "(a" }
      g: { type: string, pattern: 'a\b' }
      h: { type: string, pattern: "((ab){999}){999}" }
      i: { type: segment, pattern: "a:b" }
      j: { type: Code, min_len: 5 }
      k: "list<list<list<list<list<list<list<list<list<list<list<list<list<list<list<list<list<u8?>?>?>?>?>?>?>?>?>?>?>?>?>?>?>?>?>"
