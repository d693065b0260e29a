version: 1
name: t
entries:
  quota: { role: kv, key: "quota:{id}", value: u64, ttl: 1h }
  news: { role: pubsub, channel: news, value: u8, source: none }
scripts:
  no_file: { file: missing.lua }
  no_text: { returns: u8 }
  both: { file: a.lua, lua: return 1 }
  unknown_entry: { lua: return 1, keys: { a: list<qouta> } }
  unnamed_keys: { lua: return 1, keys: [quota] }
  early_list: { lua: return 1, keys: { all: list<quota>, one: quota } }
  writes_an_entry: { lua: return 1, keys: { own: quota }, writes: [quota] }
  not_a_channel: { lua: return 1, publishes: [quota] }
  clash: { lua: return 1, keys: { a: quota }, args: { A: u8, blobs: map<bytes> } }
  quota: { lua: return 1, commands: ["@all"] }
services:
  api: { runs: [no_fiel] }
cluster: false
