version: 1
name: wide
include: [parts/entries.yaml]
types:
  T: { fields: { id: u32, b: u16 } }
