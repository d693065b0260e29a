name: other
include: [more.yaml]
types:
  Id: u8
