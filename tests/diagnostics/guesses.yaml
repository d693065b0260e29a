version: 1
name: t
types:
  Order:
    fields:
      tags: string[]
      status: { enum: [open, paid] }
entries:
  session: { role: kv, key: session, value: Order, ttl: 1h, sliding: true }
  cart: { role: hash, key: cart, value: Order, ttl: 1h }
  inline: { role: kv, key: inline, value: { fields: { a: u8 } }, ttl: 1h }
  orders: { role: stream, key: orders, value: Order, retain: all, source: db, groups: [mailer] }
