version: 1
name: defaulted
include: [parts/entries.yaml]
types:
  T: { fields: { id: u32, b: { type: u8, default: 7 } } }
