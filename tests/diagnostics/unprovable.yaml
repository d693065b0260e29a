version: 1
name: t
entries:
  short: { role: external, key: "x:{a}", params: { a: { type: string, max_len: 3000000 } } }
  long: { role: kv, key: "x:{a}", params: { a: { type: string, min_len: 3000001, max_len: 4000000 } }, value: u8, ttl: 1h }
