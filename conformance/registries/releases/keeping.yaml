version: 1
name: keeping
include: [parts/entries.yaml]
types:
  T: { fields: { id: u32 }, unknown_fields: keep }
