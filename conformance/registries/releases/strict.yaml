version: 1
name: strict
include: [parts/entries.yaml]
types:
  T: { fields: { id: u32 }, unknown_fields: reject }
