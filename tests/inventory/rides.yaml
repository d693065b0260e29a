# A team's registry of 60 entries, whose inventory is read as a whole.
version: 1
name: Rides
description: The Redis of a taxi service.
output: { typescript: keys.ts, markdown: INVENTORY.md }
params: { rider: RiderId, driver: DriverId, trip: uuid, zone: { type: segment, example: oslo-7 } }
types:
  RiderId: { type: segment, example: r_8412 }
  DriverId: { type: segment, example: d_77 }
  DriverState: { enum: [free, busy, away] }
  Money: { fields: { cents: int, currency: { type: string, example: EUR } } }
  Position: { fields: { lat: f64, lon: f64 }, example: { lat: 59.91, lon: 10.75 } }
  Rider: { fields: { id: RiderId, name: { type: string, example: Ada }, joined: timestamp } }
  Driver: { fields: { name: string, plate: string, rating: f64? } }
  Trip: { fields: { rider: RiderId, driver: DriverId?, from: Position, fare: Money } }
  TripEvent:
    tag: type
    fields: { trip: uuid }
    variants: { requested: {}, accepted: { fields: { driver: DriverId } }, ended: { fields: { fare: Money } } }
scopes:
  city_data: { params: [city], entries: [city_zones, city_tariff] }
entries:
  rider_profile: { role: cache, key: "rider:{rider}:profile", value: Rider, ttl: 10m, source: Postgres, owner: Accounts,
    description: "What the app shows of a rider. Support can edit it." }
  rider_places: { role: cache, key: "rider:{rider}:places", value: string, ttl: 1h, source: Postgres, structure: list, owner: Accounts,
    description: "Saved addresses." }
  rider_cards: { role: cache, key: "rider:{rider}:cards", value: string, ttl: 5m, source: The card vault, structure: set, owner: Accounts,
    description: "The last digits of each card." }
  driver_profile: { role: cache, key: "driver:{driver}:profile", value: Driver, ttl: 10m, source: Postgres, structure: hash, owner: Accounts,
    description: "What a rider sees of a driver." }
  driver_papers: { role: cache, key: "driver:{driver}:papers", value: map<date>, ttl: 1h, source: Postgres, structure: hash, partial: true, owner: Accounts,
    description: "When each licence expires." }
  session: { role: kv, key: "session:{token}", value: RiderId, ttl: 30d, ttl_from: access, owner: Accounts,
    description: "Who is signed in." }
  login_code: { role: kv, key: "login:{phone}:code", value: string, ttl: 5m, sensitive: true, owner: Accounts,
    description: "The code that was sent by SMS." }
  reset_token: { role: kv, key: "reset:{token}", value: RiderId, ttl: { max: 1h }, owner: Accounts,
    description: "A link that resets a password." }
  devices: { role: kv, key: "rider:{rider}:devices", value: string, ttl: 90d, structure: set, owner: Accounts,
    description: "Push tokens." }
  login_tries: { role: limit, key: "rl:login:{phone}", rate: 5/10m, if_down: deny, owner: Accounts,
    description: "Slows down the guessing of codes." }
  api_calls: { role: limit, key: "rl:api:{rider}", rate: 600/1m, if_down: allow, owner: Accounts,
    description: "Protects the API from one app." }
  partner_calls: { role: limit, key: "rl:partner:{partner}", rate: caller, owner: Accounts,
    description: "Each contract has its own rate." }
  signed_out: { role: pubsub, channel: "signed-out", value: RiderId, source: none, owner: Accounts,
    description: "Closes a rider's sockets." }
  signups: { role: stream, key: "signups", value: Rider, retain: { age: 7d }, source: Postgres, groups: { welcome: { service: notifier } }, owner: Accounts,
    description: "Each new rider." }
  driver_position: { role: kv, key: "driver:{driver}:position", value: Position, ttl: 30s, owner: Dispatch,
    description: "The last fix." }
  driver_state: { role: kv, key: "driver:{driver}:state", value: DriverState, ttl: 12h, owner: Dispatch,
    description: "Whether a driver takes trips." }
  zone_drivers: { role: kv, key: "zone:{zone}:drivers", value: DriverId, ttl: 1m, structure: zset, owner: Dispatch,
    description: "Free drivers, by how long they have waited." }
  zone_requests: { role: kv, key: "zone:{zone}:requests", value: uuid, ttl: 10m, structure: list, owner: Dispatch,
    description: "Trips that wait for a driver." }
  trip: { role: kv, key: "trip:{trip}", value: Trip, ttl: 1d, structure: hash, owner: Dispatch,
    description: "A trip in progress." }
  trip_offers: { role: kv, key: "trip:{trip}:offers", value: DriverId, ttl: 10m, structure: set, owner: Dispatch,
    description: "The drivers who were asked." }
  trip_route: { role: cache, key: "trip:{trip}:route", value: list<Position>, ttl: 1h, source: The maps API, owner: Dispatch,
    description: "The planned route." }
  trip_chat: { role: kv, key: "trip:{trip}:chat", value: string, ttl: 1d, structure: list, owner: Dispatch,
    description: "Messages between rider and driver." }
  current_trip: { role: kv, key: "rider:{rider}:trip", value: uuid, ttl: 1d, owner: Dispatch,
    description: "The trip that a rider is on." }
  eta: { role: cache, key: "eta:{zone}:{to}", value: int, ttl: 30s, source: The maps API, jitter: 10%, owner: Dispatch,
    description: "Seconds between two zones." }
  airport_queue: { role: kv, key: "airport:{airport}:queue", value: DriverId, ttl: 6h, structure: list, owner: Dispatch,
    description: "The taxi rank." }
  matching: { role: lock, key: "lock:match:{zone}", ttl: 5s, owner: Dispatch,
    description: "One matcher for each zone." }
  trip_updates: { role: pubsub, channel: "trip:{trip}:updates", value: Position, source: none, owner: Dispatch,
    description: "Moves the car on the map." }
  offers: { role: pubsub, channel: "driver:{driver}:offers", value: Trip, source: none, owner: Dispatch,
    description: "Offers a trip." }
  trip_events: { role: stream, key: "trip-events", value: TripEvent, retain: { age: 7d }, source: Postgres, groups: { ledger: { service: billing, ordered_by: trip }, push: { service: notifier, start: new } }, owner: Dispatch,
    description: "All that happens to a trip." }
  surge: { role: kv, key: "zone:{zone}:surge", value: f64, ttl: 2m, owner: Pricing,
    description: "The fare multiplier of a zone. It is 1 when demand is normal." }
  demand: { role: meter, key: "zone:{zone}:demand", ttl: 5m, source: none, owner: Pricing,
    description: "Requests in this window." }
  quote: { role: kv, key: "quote:{id}", value: Money, ttl: 2m, owner: Pricing,
    description: "A fare that was promised." }
  city_zones: { role: cache, key: "city:{city}:zones", value: list<string>, ttl: 1h, source: Postgres, stale: { while_loading: 1m }, single_flight: fleet, source_lag: 2s, compression: zstd, owner: Pricing,
    description: "The outlines of the zones." }
  city_tariff: { role: cache, key: "city:{city}:tariff", value: Money, ttl: 1h, source: Postgres, owner: Pricing,
    description: "The price of a kilometre." }
  fuel_price: { role: cache, key: "fuel:{country}", value: Money, ttl: 1d, source: The fuel API, owner: Pricing,
    description: "For the surcharge." }
  exchange_rates: { role: cache, key: "rates", value: map<f64>, ttl: 1h, source: The bank, owner: Pricing,
    description: "Against the euro." }
  promo: { role: cache, key: "promo:{code}", value: "Money?", ttl: 10m, source: Postgres, ttl_if_none: 1m, owner: Pricing,
    description: "What a code is worth." }
  promo_uses: { role: meter, key: "promo:{code}:uses", ttl: 90d, source: none, owner: Pricing,
    description: "Caps a campaign." }
  tolls: { role: cache, key: "tolls:{road}", value: Money, ttl: 1d, source: The maps API, owner: Pricing,
    description: "The toll of a road." }
  tariff_changed: { role: pubsub, channel: "tariff-changed", value: string, source: none, owner: Pricing,
    description: "Names the city." }
  unbilled_minutes: { role: meter, key: "rider:{rider}:waiting", ttl: 7d, source: none, owner: Payments,
    description: "Waiting time that is not billed yet." }
  driver_earnings: { role: cache, key: "driver:{driver}:earnings", value: Money, ttl: 1m, source: The ledger, owner: Payments,
    description: "Today's total." }
  charge_result: { role: kv, key: "charge:{id}", value: bool, ttl: 1d, owner: Payments,
    description: "Answers a repeated request." }
  fraud_score: { role: cache, key: "rider:{rider}:risk", value: f64, ttl: 15m, source: The risk service, owner: Payments,
    description: "From 0 to 1." }
  blocked_cards: { role: kv, key: "blocked-cards", value: string, ttl: none, structure: set, source: self, owner: Payments,
    description: "Fingerprints that are refused." }
  refund_queue: { role: kv, key: "refunds", value: uuid, ttl: 30d, structure: list, owner: Payments,
    description: "Trips to refund." }
  card_checks: { role: limit, key: "rl:cards:{rider}", rate: 1/1m, burst: 3, owner: Payments,
    description: "Stops the testing of stolen cards." }
  payout_run: { role: lock, key: "lock:payout:{country}", ttl: 30s, owner: Payments,
    description: "One payout at a time." }
  receipts: { role: stream, key: "receipts", value: Money, retain: { age: 7d }, source: Postgres, groups: { mail: { service: notifier } }, owner: Payments,
    description: "Each settled fare." }
  push_queue: { role: kv, key: "push-queue", value: string, ttl: 1h, structure: list, owner: Messaging,
    description: "Notifications that wait to be sent." }
  unread: { role: meter, key: "rider:{rider}:unread", ttl: 30d, source: none, owner: Messaging,
    description: "The number on the badge." }
  preferences: { role: cache, key: "rider:{rider}:notify", value: map<bool>, ttl: 1h, source: Postgres, structure: hash, owner: Messaging,
    description: "Which messages a rider wants." }
  template: { role: cache, key: "template:{name}:{locale}", value: string, ttl: 1h, source: The CMS, owner: Messaging,
    description: "The text of a message." }
  sms_sent: { role: limit, key: "rl:sms:{phone}", rate: 10/1h, owner: Messaging,
    description: "Bounds the cost of SMS." }
  digest: { role: lock, key: "lock:digest", ttl: 1m, owner: Messaging,
    description: "One process sends the weekly mail." }
  jobs: { role: external, key: "bull:{rest}", params: { rest: string }, owner: Messaging,
    description: "BullMQ's queues." }
  flags: { role: kv, key: "flags", value: map<bool>, ttl: none, structure: hash, source: Git, owner: Platform,
    description: "Feature flags." }
  min_version: { role: kv, key: "app:{platform}:min", value: string, ttl: none, source: Git, owner: Platform,
    description: "The oldest app that may connect." }
  heartbeat: { role: kv, key: "host:{host}", value: timestamp, ttl: 30s, owner: Platform,
    description: "Which hosts are alive." }
  maintenance: { role: pubsub, channel: "maintenance", value: string, source: none, owner: Platform,
    description: "Shows a banner." }
services:
  gateway:
    description: The API that the apps call.
    reads: [surge, trip, trip_updates, offers, signed_out, maintenance, flags, min_version, current_trip]
    writes: [rider_profile, rider_places, driver_profile, driver_papers, session, login_code, reset_token, devices,
      login_tries, api_calls, partner_calls, signups, signed_out, driver_position, driver_state, zone_requests, trip_chat]
    near_cache: { entries: [min_version] }
  dispatch:
    description: Matches riders with drivers.
    reads: [surge, driver_position, driver_state, quote]
    writes: [zone_drivers, zone_requests, trip, trip_offers, trip_route, current_trip, eta, airport_queue, matching,
      trip_updates, offers, trip_events, demand, push_queue]
  pricing:
    reads: [demand, tariff_changed]
    writes: [surge, quote, city_zones, city_tariff, fuel_price, exchange_rates, promo, promo_uses, tolls]
  billing:
    reads: [quote]
    writes: [unbilled_minutes, driver_earnings, charge_result, fraud_score, blocked_cards, rider_cards, refund_queue,
      card_checks, payout_run, receipts]
  notifier:
    reads: [devices]
    writes: [push_queue, unread, preferences, template, sms_sent, digest, jobs]
  admin:
    writes: [flags, min_version, maintenance, tariff_changed, city_data, heartbeat, refund_queue]
