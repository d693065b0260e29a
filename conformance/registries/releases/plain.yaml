version: 1
name: plain
include: [parts/entries.yaml]
types:
  T: { fields: { id: u32 } }
