//! The Redis commands whose first argument is a key or a channel.

/// What a command does with its first argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Reads,
    Writes,
    /// A stream command that the helpers exist to send.
    Streams,
    /// A pub/sub command, whose argument is a channel.
    Broadcasts,
}

const COMMANDS: [(Effect, &str); 4] = [
    (
        Effect::Reads,
        "get mget getrange strlen exists ttl pttl type hget hmget hgetall hkeys hvals hlen hexists hscan smembers sismember scard \
         srandmember sscan zrange zrevrange zrangebyscore zrevrangebyscore zscore zrank zrevrank zcard zcount zscan lrange lindex llen \
         xrange xrevrange xlen xpending getbit bitcount pfcount",
    ),
    (
        Effect::Writes,
        "set setex psetex setnx mset getset getdel getex append setrange incr incrby incrbyfloat decr decrby del unlink expire pexpire \
         expireat pexpireat persist rename hset hmset hsetnx hdel hincr hincrby hincrbyfloat sadd srem spop zadd zrem zincr zincrby zpopmin \
         zpopmax zremrangebyrank zremrangebyscore lpush rpush lpop rpop blpop brpop lrem lset ltrim linsert lmove setbit bitfield pfadd",
    ),
    (Effect::Streams, "xadd xread xreadgroup xack xclaim xautoclaim xtrim xdel xgroup"),
    (Effect::Broadcasts, "publish spublish subscribe psubscribe ssubscribe"),
];

/// Methods that many other types have too.
const COMMON_NAMES: [&str; 15] = [
    "get",
    "set",
    "exists",
    "ttl",
    "type",
    "append",
    "incr",
    "decr",
    "del",
    "unlink",
    "expire",
    "persist",
    "rename",
    "publish",
    "subscribe",
];

/// The command that `name` is, in any letter case.
pub(crate) fn find(name: &str) -> Option<(&'static str, Effect)> {
    static BY_NAME: std::sync::LazyLock<foldhash::HashMap<&str, Effect>> =
        std::sync::LazyLock::new(|| {
            COMMANDS
                .iter()
                .flat_map(|&(effect, names)| names.split(' ').map(move |name| (name, effect)))
                .collect()
        });
    BY_NAME.get_key_value(name.to_ascii_lowercase().as_str()).map(|(&name, &effect)| (name, effect))
}

/// The command that a method of the `redis` crate sends, such as `set_ex` or `xadd_maxlen`.
pub(crate) fn of_method(method: &str) -> Option<(&'static str, Effect)> {
    let (start, _) = method.split_once('_').unwrap_or((method, ""));
    let is_variant = matches!(method, "set_options" | "set_multiple") || !is_common(start);
    find(&method.replace('_', "")).or_else(|| find(start).filter(|_| is_variant))
}

/// Whether a method's name says nothing about its receiver.
pub(crate) fn is_common(method: &str) -> bool {
    COMMON_NAMES.contains(&method)
        || ["set_", "get_"].iter().any(|start| method.starts_with(start))
            && !method.ends_with("_ex")
            && !method.ends_with("_nx")
}

/// Whether the key is the first argument.
pub(crate) fn starts_with_key(command: &str) -> bool {
    !matches!(command, "xread" | "xreadgroup" | "xgroup")
}
