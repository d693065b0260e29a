version: 1
name: required
include: [parts/entries.yaml]
types:
  T: { fields: { id: u32, b: u8 } }
