version: 1
name: optional
include: [parts/entries.yaml]
types:
  T: { fields: { id: u32, b: u8? } }
