version: 1
name: t
include: ["included/*.yaml"]
types:
  Id: u64
