version: 1
name: t
description: !important text
x-merge: { <<: 3 }
x-key: { [a]: b }
entries:
  a: { role: external, key: {queue} }
  b: { role: external, key: “b”, owner: one, two words }
  b: { role: external, key: c }
  c: role:kv
