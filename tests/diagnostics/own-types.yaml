version: 1
name: t
types:
  Names: { type: list<string>, rust_type: crate::Names }
  Id: { type: u64, rust_type: Id }
  Tier: { enum: [free, pro], rust_type: crate::Tier }
  Plan: Tier
  Open: { unknown_fields: keep, fields: { unknownFields: Names, id: Id, plan: Plan } }
  State: { tagging: external, variants: { Open: Open } }
entries:
  state_at: { role: kv, key: state, structure: hash, value: State, ttl: 1h }
