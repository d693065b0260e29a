version: 1
name: t
types:
  Order:
    fields: { customer: string, coupon: string?, region: { type: string, default: eu }, items: list<u32> }
  Change:
    tag: kind
    variants:
      opened: { fields: { account: u64 } }
      audited: { fields: { auditor: string } }
entries:
  orders:
    role: stream
    key: orders
    value: Order
    retain: all
    source: none
    groups:
      fine: { ordered_by: customer, start: new }
      misspelt: { ordered_by: custmer, start: latest }
      optional: { ordered_by: coupon }
      defaulted: { ordered_by: region }
      nested: { ordered_by: items }
  changes: { role: stream, key: changes, value: Change, retain: all, source: none, groups: { partial: { ordered_by: account } } }
  numbers: { role: stream, key: numbers, value: u8, retain: all, source: none, groups: { plain: { ordered_by: value } } }
