version: 1
name: quoted
include: [parts/entries.yaml]
types:
  T: { fields: { id: u32, b: { type: u16, as: string } } }
