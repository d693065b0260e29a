//! The commands that a script can call in Redis and Valkey, by what they do to a key and its TTL.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::text::closest;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Reads,
    /// It changes no data, but a read-only script may not call it.
    Replicates,
    /// It changes a key, whose TTL goes on running.
    Changes,
    /// It stores a whole value, which clears the TTL unless an option says otherwise.
    Overwrites,
    /// It creates, moves or removes a key, so no TTL is there to restart.
    Settles,
    /// It sets or clears a TTL.
    Expires,
    /// It writes with some options, and not always to its first key.
    MayWrite,
}

impl Effect {
    pub fn writes(self) -> bool {
        !matches!(self, Self::Reads | Self::Replicates)
    }
}

const TABLE: [(Effect, &str); 7] = [
    (
        Effect::Reads,
        "BITCOUNT BITFIELD_RO BITPOS CLUSTER|KEYSLOT DBSIZE DIGEST DUMP ECHO EXISTS EXPIRETIME
        GEODIST GEOHASH GEOPOS GEORADIUSBYMEMBER_RO GEORADIUS_RO GEOSEARCH GET GETBIT GETRANGE
        HEXISTS HEXPIRETIME HGET HGETALL HKEYS HLEN HMGET HPEXPIRETIME HPTTL HRANDFIELD HSCAN
        HSTRLEN HTTL HVALS INFO KEYS LCS LINDEX LLEN LPOS LRANGE MEMORY|USAGE MGET OBJECT|ENCODING
        OBJECT|FREQ OBJECT|IDLETIME OBJECT|REFCOUNT PEXPIRETIME PING PTTL PUBSUB|CHANNELS
        PUBSUB|NUMPAT PUBSUB|NUMSUB PUBSUB|SHARDCHANNELS PUBSUB|SHARDNUMSUB RANDOMKEY SCAN SCARD
        SDIFF SINTER SINTERCARD SISMEMBER SMEMBERS SMISMEMBER SORT_RO SRANDMEMBER SSCAN STRLEN
        SUBSTR SUNION TIME TOUCH TTL TYPE VCARD VDIM VEMB VGETATTR VINFO VISMEMBER VLINKS
        VRANDMEMBER VRANGE VSIM XINFO|CONSUMERS XINFO|GROUPS XINFO|STREAM XLEN XPENDING XRANGE
        XREAD XREVRANGE ZCARD ZCOUNT ZDIFF ZINTER ZINTERCARD ZLEXCOUNT ZMSCORE ZRANDMEMBER ZRANGE
        ZRANGEBYLEX ZRANGEBYSCORE ZRANK ZREVRANGE ZREVRANGEBYLEX ZREVRANGEBYSCORE ZREVRANK ZSCAN
        ZSCORE ZUNION",
    ),
    (Effect::Replicates, "PFCOUNT PUBLISH SPUBLISH"),
    (
        Effect::Changes,
        "APPEND BLMOVE BLMPOP BLPOP BRPOP BRPOPLPUSH BZMPOP BZPOPMAX BZPOPMIN DECR DECRBY GEOADD
        HDEL HEXPIRE HEXPIREAT HGETDEL HGETEX HINCRBY HINCRBYFLOAT HMSET HPERSIST HPEXPIRE
        HPEXPIREAT HSET HSETEX HSETNX INCR INCRBY INCRBYFLOAT LINSERT LMOVE LMPOP LPOP LPUSH
        LPUSHX LREM LSET LTRIM PFADD PFMERGE RPOP RPOPLPUSH RPUSH RPUSHX SADD SETBIT SETRANGE
        SMOVE SPOP SREM VADD VREM VSETATTR XACK XACKDEL XADD XAUTOCLAIM XCLAIM XDEL XDELEX
        XGROUP|CREATE XGROUP|CREATECONSUMER XGROUP|DELCONSUMER XGROUP|DESTROY XGROUP|SETID
        XREADGROUP XSETID XTRIM ZADD ZINCRBY ZMPOP ZPOPMAX ZPOPMIN ZREM ZREMRANGEBYLEX
        ZREMRANGEBYRANK ZREMRANGEBYSCORE",
    ),
    (
        Effect::Overwrites,
        "BITOP GEOSEARCHSTORE GETSET MSET SDIFFSTORE SET SINTERSTORE SUNIONSTORE ZDIFFSTORE
        ZINTERSTORE ZRANGESTORE ZUNIONSTORE",
    ),
    (Effect::Settles, "DEL DELEX DELIFEQ GETDEL MSETNX RENAME RENAMENX RESTORE SETNX UNLINK"),
    (Effect::Expires, "EXPIRE EXPIREAT GETEX MSETEX PERSIST PEXPIRE PEXPIREAT PSETEX SETEX"),
    (Effect::MayWrite, "BITFIELD COPY GEORADIUS GEORADIUSBYMEMBER SORT"),
];

static EFFECTS: LazyLock<HashMap<&str, Effect>> = LazyLock::new(|| rows().collect());

fn rows() -> impl Iterator<Item = (&'static str, Effect)> + Clone {
    TABLE
        .into_iter()
        .flat_map(|(effect, names)| names.split_whitespace().map(move |name| (name, effect)))
}

/// `command` is in capitals. `None` for a module's command, a later one, or a slip.
pub(crate) fn effect(command: &str) -> Option<Effect> {
    EFFECTS.get(command).copied()
}

pub(crate) fn closest_command(command: &str) -> Option<&'static str> {
    closest(command, rows().map(|(name, _)| name))
}

pub(super) fn has_subcommands(command: &str) -> bool {
    matches!(command, "CLUSTER" | "MEMORY" | "OBJECT" | "PUBSUB" | "XGROUP" | "XINFO")
}

#[cfg(test)]
mod tests {
    use keyplan_testkit::Redis;

    use super::*;

    #[test]
    fn the_server_agrees_on_what_writes() {
        let server = Redis::start();
        let listed = |category: &str| -> Vec<String> {
            let names: Vec<String> =
                server.call(&format!("COMMAND LIST FILTERBY ACLCAT {category}"));
            names.iter().map(|name| name.to_ascii_uppercase()).collect()
        };
        let all: Vec<String> = server.call("COMMAND LIST");
        let known = rows().filter(|(name, _)| all.iter().any(|own| own.eq_ignore_ascii_case(name)));
        assert!(known.clone().count() > 150);
        for (name, effect) in known {
            // A module's commands, such as those of vector sets, have flags but may lack categories.
            let flags: Vec<String> =
                server.call(&format!("EVAL return(redis.call('COMMAND','INFO','{name}')[1][3]) 0"));
            assert_eq!(effect.writes(), flags.iter().any(|flag| flag == "write"), "{name}");
        }
        for name in ["bitmap", "geo", "list", "set", "sortedset"].into_iter().flat_map(listed) {
            assert!(effect(&name).is_some(), "{name}");
        }
    }
}
