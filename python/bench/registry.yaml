version: 1
name: bench
output: { python: shapes.py }

types:
  Session:
    fields:
      userId: { type: segment, max_len: 64 }
      deviceId: u64
      role: { enum: [guest, member, admin] }
      expiresAt: i64
      verified: bool
      locale: { type: string, min_len: 2, max_len: 16 }
      referrer: string?
      campaign: string?
  Order:
    fields:
      id: u64
      customer: { type: string, min_len: 1, max_len: 100 }
      note: string?
      lines: { type: list<Line>, min_len: 1 }
  Line:
    fields:
      sku: { type: string, min_len: 1, max_len: 32 }
      title: string
      quantity: { type: u32, min: 1 }
      priceCents: u64
      gift: bool

entries:
  session: { role: cache, key: "session:{id}", params: { id: u32 }, value: Session, ttl: 1h, source: The database }
  roomy: { role: limit, key: "roomy:{id}", params: { id: u32 }, rate: 1000000000/1m }
  tight: { role: limit, key: "tight:{id}", params: { id: u32 }, rate: 1/1m }
