  cart:
    role: kv # guess
    key: "cart:{cart_id}" # guess, from 40 keys
    params: { cart_id: u64 } # guess
    structure: hash
    value: map<i64> # guess
    ttl: none

  code:
    role: kv # guess
    key: "code:{code_id}" # guess, from 40 keys
    params: { code_id: u64 } # guess
    value: string # guess
    ttl: none

  devices:
    role: kv # guess
    key: "devices:{device_id}" # guess, from 40 keys
    params: { device_id: u64 } # guess
    structure: set
    value: uuid # guess
    ttl: none

  events:
    role: stream
    key: "events" # guess that no part varies, from 1 key
    value: Event # guess
    retain: all # guess

  last_order:
    role: kv # guess
    key: "last_order:{order_id}" # guess, from 40 keys
    params: { order_id: u64 } # guess
    value: map<LastOrderRecord> # guess
    ttl: none

  order:
    role: kv # guess
    key: "order:{order_id}" # guess, from 40 keys
    params: { order_id: uuid } # guess
    value: OrderRecord # guess
    ttl: none

  quoted:
    role: kv # guess
    key: "quoted:{quoted_id}" # guess, from 40 keys
    params: { quoted_id: u64 } # guess
    value: string # guess
    encoding: json
    ttl: none

  title:
    role: kv # guess
    key: "title:{title_id}" # guess, from 40 keys
    params: { title_id: u64 } # guess
    value: map<string> # guess
    ttl: none

  user:
    role: kv # guess
    key: "user:{user_id}" # guess, from 40 keys
    params: { user_id: u64 } # guess
    structure: hash
    value: UserRecord # guess
    ttl: none

  votes:
    role: kv # guess
    key: "votes:{vote_id}" # guess, from 40 keys
    params: { vote_id: u64 } # guess
    structure: hash
    value: map<i64> # guess
    ttl: none

types:
  Event: # guess, from 40 values
    fields:
      type: string
      id: uuid
      cents: i64?
      why: string?

  LastOrderRecord: # guess, from 40 values
    fields:
      cents: i64
      at: timestamp

  OrderAddress: # guess, from 40 values
    fields:
      line1: string
      zip: string

  OrderItem: # guess, from 40 values
    fields:
      sku: string
      price: f64

  OrderRecord: # guess, from 40 values
    fields:
      id: uuid
      userId: i64
      paidAt: { type: "timestamp?", none_as: "null" }
      "on": bool
      address: OrderAddress
      stock: map<i64>
      items: list<OrderItem>
      tags: list<json>
      note: string?

  UserRecord: # guess, from 40 values
    fields:
      name: string
      age: i64
      born: date
      zip: string
      seen: { type: "timestamp?", none_as: empty }
      admin: { type: "bool", encoding: json }
