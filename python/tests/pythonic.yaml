version: 1
name: pythonic
description: What is particular to Python.
output: { python: generated/pythonic.py }

x-kv: &kv { role: kv, ttl: 1h }

types:
  None: { enum: [None, "true", class, name, value, "2nd", "", mro] }
  Token: { type: string, sensitive: true }
  Voice: { python: "models:Voice" }
  Later: list<Last?>
  Last: map<Token>
  Exception:
    description: "Quotes \"\"\" and a backslash \\"
    fields:
      class: string
      from: None
      int: u8
      str: string
      list: list<string>
      dict: map<u8>?
      bytes: string?
      self: bool
      to_json: u8?
      _id: { type: u8?, python_name: mongo_id }
      id: uuid?
      userName: Token?
      later: Later?
  Event:
    tag: type
    variants:
      import: { fields: { float: f64 } }
      None: {}

entries:
  import: { <<: *kv, key: "import:{class}:{self}:{int}", params: { int: u8 }, value: Exception }
  list: { <<: *kv, key: list, structure: list, value: Event }
  tuple: { <<: *kv, key: "tuple:{from}", structure: hash, value: Exception }
  object: { <<: *kv, key: "login:{token}", params: { token: Token }, value: Token }
  voice_of: { <<: *kv, key: "voice:{id}", value: Voice }
  cached_voice: { role: cache, key: "cached-voice:{id}", value: Voice, ttl: 1h, source: The API }

scripts:
  lambda:
    keys: { in: import }
    args: { db: u8, is: string? }
    returns: u8
    lua: |
      return tonumber(ARGV[1]) + #ARGV[2] + redis.call("EXISTS", KEYS[1])
