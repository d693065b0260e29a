  api_key:
    role: kv # guess
    key: "api:key:{key_id}" # guess, from 3 keys
    structure: zset
    value: string # guess
    ttl: 1h # guess: every key has about this left

  cache_image:
    role: kv # guess
    key: "cache/image/{image_id}" # guess, from 40 keys
    params: { image_id: uuid } # guess
    value: i64 # guess
    ttl: 1h # guess: every key has about this left

  cache_page:
    role: stream
    key: "cache/page/{page_id}" # guess, from 3 keys
    params: { page_id: u64 } # guess
    value: CachePageRecord # guess
    retain: all # guess

  cache_search:
    role: kv # guess
    key: "cache/search/{search_id}" # guess, from 200 keys
    value: string # guess
    ttl: none

  chat_typing:
    role: kv # guess
    key: "chat:{chat_id}:typing:{typing_id}" # guess, from 40 keys
    params: { chat_id: u64, typing_id: u64 } # guess
    structure: hash
    value: CachePageRecord # guess
    ttl: none

  config_flags:
    role: kv # guess
    key: "config:flags" # guess that no part varies, from 1 key
    structure: list
    value: string # guess
    ttl: none

  coupon_uses:
    role: kv # guess
    key: "coupon:{coupon_id}:uses" # guess, from 3 keys
    value: i64 # guess
    ttl: 1h # guess: every key has about this left

  device_seen:
    role: kv # guess
    key: "device:{device_id}:seen" # guess, from 40 keys
    params: { device_id: uuid } # guess
    value: i64 # guess
    ttl: 1h # guess: every key has about this left

  event:
    role: kv # guess
    key: "event:{event_id}:{id}" # guess, from 40 keys
    params: { event_id: u64, id: uuid } # guess
    value: string # guess
    ttl: none

  feed_home:
    role: kv # guess
    key: "feed.{feed_id}.home" # guess, from 3 keys
    params: { feed_id: u64 } # guess
    value: CachePageRecord # guess
    ttl: 1h # guess: every key has about this left

  feed_mentions:
    role: kv # guess
    key: "feed.{feed_id}.mentions" # guess, from 40 keys
    params: { feed_id: u64 } # guess
    structure: hash
    value: CachePageRecord # guess
    ttl: none

  geo:
    role: kv # guess
    key: "geo:{geo_id}:{id}" # guess, from 200 keys
    params: { geo_id: u64, id: u64 } # guess
    value: string # guess
    ttl: none

  invoice:
    role: stream
    key: "invoice:{day}:{id}" # guess, from 40 keys
    params: { day: date, id: u64 } # guess
    value: CachePageRecord # guess
    retain: all # guess

  job_result:
    role: kv # guess
    key: "job-result-{result_id}" # guess, from 3 keys
    params: { result_id: uuid } # guess
    structure: list
    value: string # guess
    ttl: none

  job:
    role: kv # guess
    key: "job-{job_id}" # guess, from 200 keys
    params: { job_id: uuid } # guess
    structure: set
    value: i64 # guess
    ttl: 1h # guess: every key has about this left

  last_deploy:
    role: kv # guess
    key: "last_deploy" # guess that no part varies, from 1 key
    structure: zset
    value: string # guess
    ttl: 1h # guess: every key has about this left

  leaderboard:
    role: kv # guess
    key: "leaderboard:{day}" # guess, from 40 keys
    params: { day: date } # guess
    value: CachePageRecord # guess
    ttl: 1h # guess: every key has about this left

  lock:
    role: kv # guess
    key: "lock_{lock_id}" # guess, from 40 keys
    params: { lock_id: u64 } # guess
    structure: zset
    value: string # guess
    ttl: 1h # guess: every key has about this left

  login:
    role: kv # guess
    key: "login:{email}" # guess, from 40 keys
    value: CachePageRecord # guess
    ttl: 1h # guess: every key has about this left

  metrics_requests:
    role: kv # guess
    key: "metrics.{day}.requests" # guess, from 40 keys
    params: { day: date } # guess
    structure: zset
    value: string # guess
    ttl: 1h # guess: every key has about this left

  newsletter_status:
    role: kv # guess
    key: "newsletter:{email}:status" # guess, from 3 keys
    structure: set
    value: i64 # guess
    ttl: 1h # guess: every key has about this left

  oauth_state:
    role: stream
    key: "oauth:state:{state_id}" # guess, from 40 keys
    value: CachePageRecord # guess
    retain: all # guess

  order:
    role: kv # guess
    key: "order:{order_id}" # guess, from 200 keys
    params: { order_id: uuid } # guess
    structure: list
    value: string # guess
    ttl: none

  order_items:
    role: kv # guess
    key: "order:{order_id}:items" # guess, from 3 keys
    params: { order_id: uuid } # guess
    structure: zset
    value: string # guess
    ttl: 1h # guess: every key has about this left

  presence:
    role: stream
    key: "presence:{name}" # guess, from 200 keys
    value: CachePageRecord # guess
    retain: all # guess

  product_price:
    role: kv # guess
    key: "product|{product_id}|price" # guess, from 3 keys
    params: { product_id: u64 } # guess
    structure: hash
    value: CachePageRecord # guess
    ttl: none

  product_stock:
    role: kv # guess
    key: "product|{product_id}|stock" # guess, from 200 keys
    params: { product_id: u64 } # guess
    value: CachePageRecord # guess
    ttl: 1h # guess: every key has about this left

  profile:
    role: kv # guess
    key: "profile:{name}" # guess, from 200 keys
    value: i64 # guess
    ttl: 1h # guess: every key has about this left

  profile_avatar:
    role: kv # guess
    key: "profile:{name}:avatar" # guess, from 40 keys
    value: string # guess
    ttl: none

  queue_high:
    role: kv # guess
    key: "queue:high" # guess that no part varies, from 1 key
    structure: hash
    value: CachePageRecord # guess
    ttl: none

  queue_low:
    role: kv # guess
    key: "queue:low" # guess that no part varies, from 1 key
    structure: set
    value: i64 # guess
    ttl: 1h # guess: every key has about this left

  rate:
    role: kv # guess
    key: "rate:{ip}" # guess, from 40 keys
    params: { ip: { type: string, pattern: "[0-9A-Fa-f:.]+" } } # guess
    structure: list
    value: string # guess
    ttl: none

  rate_by_day:
    role: kv # guess
    key: "rate:{ip}:{day}" # guess, from 200 keys
    params: { ip: { type: string, pattern: "[0-9A-Fa-f:.]+" }, day: date } # guess
    structure: zset
    value: string # guess
    ttl: 1h # guess: every key has about this left

  reset:
    role: kv # guess
    key: "reset:{email}:{id}" # guess, from 200 keys
    structure: hash
    value: CachePageRecord # guess
    ttl: none

  session:
    role: kv # guess
    key: "session:{session_id}" # guess, from 40 keys
    structure: set
    value: i64 # guess
    ttl: 1h # guess: every key has about this left

  shop_orders:
    role: stream
    key: "shop:{shop_id}:orders:{day}" # guess, from 3 keys
    params: { shop_id: uuid, day: date } # guess
    value: CachePageRecord # guess
    retain: all # guess

  stats_daily:
    role: kv # guess
    key: "stats:daily:{day}" # guess, from 193 keys
    params: { day: date } # guess
    value: i64 # guess
    ttl: 1h # guess: every key has about this left

  stats_daily_visits:
    role: kv # guess
    key: "stats:daily:{day}:visits" # guess, from 3 keys
    params: { day: date } # guess
    value: string # guess
    ttl: none

  tenant_settings:
    role: kv # guess
    key: "tenant:{tenant_id}:settings" # guess, from 40 keys
    params: { tenant_id: u64 } # guess
    value: string # guess
    ttl: none

  tenant_user:
    role: kv # guess
    key: "tenant:{tenant_id}:user:{user_id}" # guess, from 3 keys
    params: { tenant_id: u64, user_id: u64 } # guess
    value: i64 # guess
    ttl: 1h # guess: every key has about this left

  tmp:
    role: stream
    key: "tmp_{tmp_id}" # guess, from 200 keys
    value: CachePageRecord # guess
    retain: all # guess

  upload_part:
    role: kv # guess
    key: "upload:{upload_id}:part:{part_id}" # guess, from 3 keys
    params: { upload_id: uuid, part_id: u64 } # guess
    value: CachePageRecord # guess
    ttl: 1h # guess: every key has about this left

  user:
    role: kv # guess
    key: "user:{user_id}" # guess, from 3 keys
    params: { user_id: u64 } # guess
    value: i64 # guess
    ttl: 1h # guess: every key has about this left

  user_cart:
    role: kv # guess
    key: "user:{user_id}:cart" # guess, from 3 keys
    params: { user_id: u64 } # guess
    structure: hash
    value: CachePageRecord # guess
    ttl: none

  user_followers:
    role: kv # guess
    key: "user:{user_id}:followers" # guess, from 200 keys
    params: { user_id: u64 } # guess
    value: CachePageRecord # guess
    ttl: 1h # guess: every key has about this left

  user_profile:
    role: kv # guess
    key: "user:{user_id}:profile" # guess, from 40 keys
    params: { user_id: u64 } # guess
    value: string # guess
    ttl: none

  v2_account:
    role: kv # guess
    key: "v2:account:{account_id}" # guess, from 3 keys
    params: { account_id: uuid } # guess
    structure: list
    value: string # guess
    ttl: none

  webhook_attempts:
    role: kv # guess
    key: "webhook:{webhook_id}:attempts" # guess, from 200 keys
    structure: set
    value: i64 # guess
    ttl: 1h # guess: every key has about this left

  inbox:
    role: kv # guess
    key: "{{{id}}}:inbox" # guess, from 40 keys
    params: { id: u64 } # guess
    structure: set
    value: i64 # guess
    ttl: 1h # guess: every key has about this left

  outbox:
    role: kv # guess
    key: "{{{id}}}:outbox" # guess, from 200 keys
    params: { id: u64 } # guess
    structure: list
    value: string # guess
    ttl: none

types:
  CachePageRecord: # guess, from 3 values
    fields:
      note: string
