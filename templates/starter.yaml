# yaml-language-server: $schema=registry.schema.json
#
# Every Redis key, channel and stream of this project. `keyplan check` validates this file, and
# `keyplan gen` turns it into code and an inventory.
version: 1
name: my-service

# The type of each {placeholder}. One that is not listed is a `segment`: text without `:`.
params:
  user_id: UserId

types:
  UserId: { type: segment, max_len: 64 } # checked once, when it is made
  Profile:
    fields:
      name: { type: string, min_len: 1 }
      avatarUrl: string? # optional
  Signup:
    fields:
      user_id: UserId
      at: timestamp

entries:
  # A cache is a copy, so it needs a TTL and says where the truth lives.
  user_profile:
    role: cache
    key: "user:{user_id}:profile"
    value: Profile
    ttl: 10m
    source: The users table

  # A channel keeps nothing: who is not listening misses the message.
  profile_changed:
    role: pubsub
    channel: "user:{user_id}:changed"
    value: Profile
    source: The users table

  # A stream keeps each event until every group has handled it.
  signups:
    role: stream
    key: "signups"
    value: Signup
    retain: { len: 10000 }
    source: The users table
    groups:
      welcome: { description: Sends the welcome message. }
