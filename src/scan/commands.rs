//! Redis's commands, as they turn up in users' code.
//!
//! What a command does comes from the catalogue. This file adds only the commands that keyplan never
//! sends.

use std::sync::LazyLock;

use foldhash::HashMap;
use keyplan_runtime::v2::catalogue::{Access, Change, table};

/// Each command that an operation leads with, and the others that do the same job.
const SAME_JOB: &str = "GET=MGET,GETEX SET=SETEX,PSETEX,SETNX,MSET,MSETNX,GETSET UNLINK=DEL PTTL=TTL \
    PEXPIRE=EXPIRE,EXPIREAT,PEXPIREAT INCRBY=INCR,DECR,DECRBY HSET=HMSET,HSETNX HGET=HMGET,HEXISTS \
    HSCAN=HKEYS,HVALS SSCAN=SMEMBERS LPOP=BLPOP RPOP=BRPOP LRANGE=LINDEX ZPOPMIN=BZPOPMIN ZPOPMAX=BZPOPMAX \
    ZRANGE=ZREVRANGE,ZRANGEBYSCORE,ZREVRANGEBYSCORE,ZSCAN XADD=XTRIM \
    XREADGROUP=XREAD,XACK,XCLAIM,XAUTOCLAIM,XGROUP";
const OTHER_READS: &str = "GETRANGE STRLEN TYPE HRANDFIELD HSTRLEN SRANDMEMBER SINTER SUNION SDIFF LPOS \
    ZRANGEBYLEX ZRANDMEMBER XPENDING GETBIT BITCOUNT BITPOS PFCOUNT GEOPOS GEODIST GEOSEARCH GEORADIUS \
    JSON.GET WATCH EVAL EVALSHA FCALL";
const OTHER_WRITES: &str = "APPEND SETRANGE INCRBYFLOAT PERSIST RENAME RENAMENX HINCRBYFLOAT HEXPIRE SMOVE \
    LREM LSET LINSERT LMOVE BLMOVE RPOPLPUSH BRPOPLPUSH ZREMRANGEBYLEX XDEL SETBIT BITFIELD PFADD PFMERGE \
    GEOADD JSON.SET JSON.DEL";
const KEYLESS: &str = "ACL ASKING AUTH BGREWRITEAOF BGSAVE CLIENT CLUSTER COMMAND CONFIG DBSIZE DISCARD ECHO \
    EXEC FAILOVER FLUSHALL FLUSHDB FUNCTION HELLO INFO KEYS LASTSAVE LATENCY LOLWUT MODULE MONITOR MULTI PING \
    PUBSUB QUIT RANDOMKEY READONLY READWRITE REPLICAOF RESET ROLE SAVE SCAN SCRIPT SELECT SENTINEL SHUTDOWN \
    SLAVEOF SLOWLOG SWAPDB TIME UNWATCH WAIT WAITAOF";

/// A command that takes a key or a channel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Command {
    /// In capitals.
    pub name: &'static str,
    /// The command that keyplan's operations send for the same job, which is often the same one.
    pub usual: &'static str,
    pub effect: Effect,
}

/// What a command does with its keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Reads,
    Writes,
    /// A stream command that the helpers exist to send.
    Streams,
    /// A pub/sub command, whose argument is a channel.
    Broadcasts,
}

/// Which arguments of a command are keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Positions {
    First,
    FirstTwo,
    /// After a subcommand.
    Second,
    All,
    /// After the word `STREAMS`.
    AfterStreams,
    /// After a script and the number of its keys.
    Counted,
}

/// By name in lower case, without punctuation.
static COMMANDS: LazyLock<HashMap<String, Command>> = LazyLock::new(|| {
    let mut all = HashMap::default();
    let mut add = |name: &'static str, usual, effect| {
        all.entry(name.to_lowercase().replace('.', "")).or_insert(Command { name, usual, effect });
    };
    let effect_of = |name: &str| {
        let mut rows = table::ALL.iter().filter(|row| row.command() == name);
        let reads = rows.any(|row| row.access == Access::Read && row.change == Change::None);
        match () {
            () if name.ends_with("PUBLISH") || name.ends_with("SUBSCRIBE") => Effect::Broadcasts,
            () if reads => Effect::Reads,
            () if name.starts_with('X') => Effect::Streams,
            () => Effect::Writes,
        }
    };
    for (usual, others) in SAME_JOB.split(' ').filter_map(|job| job.split_once('=')) {
        others.split(',').for_each(|name| add(name, usual, effect_of(usual)));
    }
    OTHER_READS.split(' ').for_each(|name| add(name, name, Effect::Reads));
    OTHER_WRITES.split(' ').for_each(|name| add(name, name, Effect::Writes));
    let names = table::ALL.iter().map(|row| row.command());
    for name in names.filter(|name| !name.is_empty() && !Command::takes_no_key(name)) {
        add(name, name, effect_of(name));
    }
    all
});

impl Command {
    /// The command that `name` is, in any letter case and with any punctuation, as in `set_ex`.
    pub fn find(name: &str) -> Option<Self> {
        let letters = name.bytes().filter(u8::is_ascii_alphanumeric);
        COMMANDS.get(&letters.map(|byte| char::from(byte | 0x20)).collect::<String>()).copied()
    }

    /// Whether it is a command such as `PING`, which no registry is about.
    pub fn takes_no_key(name: &str) -> bool {
        KEYLESS.split(' ').any(|keyless| keyless.eq_ignore_ascii_case(name))
    }

    pub fn positions(self) -> Positions {
        match self.name {
            "MGET" | "DEL" | "UNLINK" | "EXISTS" | "WATCH" | "BLPOP" | "BRPOP" | "BZPOPMIN"
            | "BZPOPMAX" | "SINTER" | "SUNION" | "SDIFF" | "PFCOUNT" | "PFMERGE" | "SUBSCRIBE"
            | "PSUBSCRIBE" | "SSUBSCRIBE" => Positions::All,
            "RENAME" | "RENAMENX" | "SMOVE" | "LMOVE" | "BLMOVE" | "RPOPLPUSH" | "BRPOPLPUSH" => {
                Positions::FirstTwo
            }
            "XGROUP" => Positions::Second,
            "XREAD" | "XREADGROUP" => Positions::AfterStreams,
            "EVAL" | "EVALSHA" | "FCALL" => Positions::Counted,
            _ => Positions::First,
        }
    }
}
