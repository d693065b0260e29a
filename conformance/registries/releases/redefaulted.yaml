version: 1
name: redefaulted
include: [parts/entries.yaml]
types:
  T: { fields: { id: u32, b: { type: u8, default: 9 } } }
