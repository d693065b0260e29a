version: 1
name: in place
types:
  Order: { fields: { state: { enum: [open, paid] } } }
  OrderState: u8
