# From a JSON Schema. Unlike that, these types read `null` and an absent field alike, and accept
# other programs' spellings of a value. An integer without bounds has become an `i64`.
# Not carried over: #/properties/id/pattern
# Not carried over: #/properties/shippedAt/anyOf/0/pattern
# Not carried over: #/properties/day/pattern
# Not carried over: #/properties/position/prefixItems
# Not carried over: #/properties/position/items
# Not carried over: #/properties/reference/type
types:
  Order:
    fields:
      id: uuid
      sku: { type: string, pattern: "[A-Z]{2}-\\d+" }
      note:
        type: string?
        max_len: 20
        description: "What the customer wrote."
      coupon:
        type: string?
        pattern: "c_[^\\n\\r\\u2028\\u2029]*(?s:.*)"
      shippedAt:
        type: timestamp?
        none_as: "null"
      day: date
      email:
        type: string
        pattern: "(?:[A-Za-z0-9_'+\\-]+\\.)*[A-Za-z0-9_'+\\-]*[A-Za-z0-9_+-]@(?:[A-Za-z0-9][A-Za-z0-9\\-]*\\.)+[A-Za-z]{2,}"
      quantity: { type: int, min: 1, max: 99 }
      weight: { type: f64, min: 0.0, max: 2.5 }
      gift: bool
      total: Money
      lines: { type: list<OrderLine>, min_len: 1, max_len: 3 }
      tags: map<string>
      payment: OrderPayment
      category: OrderCategory
      version: { type: int, min: 2, max: 2 }
      size: OrderSize
      extra: OrderExtra
      position: { type: list<json>, min_len: 2, max_len: 2 }
      reference: json
      anything: json?
    unknown_fields: reject

  Money:
    description: "An amount in the smallest unit."
    fields:
      cents: { type: int, min: 0 }
      currency: MoneyCurrency
    unknown_fields: reject

  OrderLine:
    fields: { sku: string, price: Money }
    unknown_fields: reject

  OrderPayment:
    tag: kind
    variants:
      card:
        fields:
          last4: { type: string, min_len: 4, max_len: 4 }
      invoice:
        fields:
          days:
            type: int?
            min: -2147483648
            max: 2147483647
      free: {}
    unknown_fields: reject

  OrderCategory:
    fields:
      name: { type: string, min_len: 1 }
      children: list<OrderCategory>
    unknown_fields: reject

  OrderSize: { enum: [s, m] }

  OrderExtra:
    fields: { source: string }
    unknown_fields: keep

  MoneyCurrency: { enum: [EUR, USD] }
