version: 1
name: renamed
include: [parts/entries.yaml]
types:
  T: { fields: { id: u32, c: u8? } }
