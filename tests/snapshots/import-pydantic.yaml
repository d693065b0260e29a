# From a JSON Schema. Unlike that, these types read `null` and an absent field alike, and accept
# other programs' spellings of a value. An integer without bounds has become an `i64`.
# Not carried over: #/$defs/Account/properties/balance/anyOf
# Not carried over: #/$defs/Account/properties/roles/uniqueItems
# Not carried over: #/$defs/Transfer/properties/method
types:
  AccountLimitItem: { type: i64, min: 0 }

  Account:
    description: "A paying customer."
    fields:
      id: uuid
      plan: { type: Plan, default: "free" }
      priority: Priority
      seats: { type: int, min: 1, max: 500 }
      created: timestamp
      birthday: date?
      balance: json
      ratio: { type: f64, min: 5e-324, max: 0.9999999999999999, default: 0.5 }
      payment: AccountPayment
      address:
        type: Address?
        none_as: "null"
      parent: Account?
      limits:
        type: map<list<AccountLimitItem>>
        default: {}
      roles: list<string>?
      meta: map<json>
      class: string

  Plan:
    description: "What a customer pays for."
    enum: [free, pro]

  Priority: { type: int, min: 1, max: 3 }

  AccountPayment:
    tag: method
    variants:
      card:
        fields:
          last4: { type: string, pattern: "\\d{4}" }
      transfer:
        fields:
          iban: string?

  Address:
    fields:
      city: { type: string, min_len: 1, example: "Oslo", description: "Where it is." }
    unknown_fields: reject
