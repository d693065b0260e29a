version: 1
name: legacy
description: An application that was not written for keyplan, and will never run on a cluster.
cluster: false

types:
  Token: { type: segment, max_len: 64, sensitive: true }
  RefreshToken: Token
  Plan: { enum: [free, team], example: team }
  Order:
    fields:
      cents: { type: int, min: 0, example: 4500 }
      state: { enum: [open, paid], default: open }
      shipping:
        fields:
          city: { type: string, example: Lisbon }
          by: { tag: kind, variants: { post: {}, courier: { fields: { speed: { enum: [slow, fast] } } } } }
  Login: { fields: { user: int, refresh: RefreshToken? } }

entries:
  plan: { role: kv, key: "plan:{org}", params: { org: { type: segment, example: acme } }, value: Plan, ttl: 1h }
  order: { role: pubsub, channel: "order:{id}", params: { id: int }, value: Order, source: none }
  login: { role: kv, key: "login:{org}:{token}", params: { token: Token }, value: Login, ttl: 1h }
  reset: { role: kv, key: "reset:{org}:{code}", params: { code: { type: u32, sensitive: true } }, value: u8, ttl: 1h }
  card: { role: kv, key: "card:{number}", sensitive: true, value: { fields: { holder: string } }, ttl: 1h }
  lead:
    role: kv
    key: "lead:{external_id}:{event}"
    params: { external_id: string, event: string }
    value: bool
    ttl: 1h
    allow: { ambiguous-pattern: It is only built. }

scripts:
  count_plans:
    keys: { plans: list<plan> }
    returns: int
    lua: return redis.call('EXISTS', unpack(KEYS))
