//! Redis's commands: what each one does, and which of its arguments are keys.
//!
//! The keys follow Redis's own key specifications. A test compares them with `COMMAND INFO`.

use std::sync::LazyLock;

use foldhash::HashMap;

use Effect::{Changes, Controls, Expires, Moves, Overwrites, Reads, Replicates, Whole};
use Place::{After, At, Counted, Streams};

/// A command of Redis or Valkey.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Command {
    /// In capitals, as `GET` or `XGROUP|CREATE`.
    pub name: &'static str,
    pub effect: Effect,
    /// What it works on, as `TYPE` names it, or `channel`. `None` if that can be anything.
    pub structure: Option<&'static str>,
    /// Where its keys are, or its channels.
    pub keys: &'static [KeySpec],
}

/// What a command does to the keys that it writes, and to their TTLs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Reads,
    /// It changes no data, but a read-only script may not call it.
    Replicates,
    /// It changes a key, whose TTL goes on running.
    Changes,
    /// It stores a whole value, which clears the TTL unless an option says otherwise.
    Overwrites,
    /// It replaces a key with another, whose TTL comes along.
    Moves,
    /// It creates or removes a whole key, so no TTL is there to restart.
    Whole,
    /// It sets or clears a TTL.
    Expires,
    /// It is about the connection or the server, and has no place in a script.
    Controls,
}

impl Effect {
    pub fn writes(self) -> bool {
        !matches!(self, Reads | Replicates | Controls)
    }
}

/// Some of a command's keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct KeySpec {
    pub place: Place,
    pub is_written: bool,
}

/// Where keys are. The index 0 is the argument after the command's name and its subcommand.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    At(usize),
    /// Each `step` from `first` on, apart from the last `spare` arguments.
    From {
        first: usize,
        step: usize,
        spare: usize,
    },
    /// The argument `at` says how many follow it, each `step` apart.
    Counted {
        at: usize,
        step: usize,
    },
    /// The one after this word.
    After(&'static str),
    /// The first half of what follows `STREAMS`.
    Streams,
}

impl Command {
    /// `name` is in capitals. Returns `None` for most modules' commands, and for later ones.
    pub fn named(name: &str) -> Option<&'static Self> {
        COMMANDS.get(name)
    }

    /// The index of each key among `arguments`, and whether it is written. An argument is `None`
    /// unless its text is known.
    pub fn key_indexes(&self, arguments: &[Option<&str>]) -> Vec<(usize, bool)> {
        let len = arguments.len();
        let after = |word: &str| {
            let is_word =
                |text: &Option<&str>| text.is_some_and(|it| it.eq_ignore_ascii_case(word));
            arguments.iter().position(is_word).map_or(len, |index| index + 1)
        };
        let mut indexes = Vec::new();
        for spec in self.keys {
            let (first, count, step) = match spec.place {
                At(index) => (index, 1, 1),
                Place::From { first, step, spare } => {
                    (first, len.saturating_sub(first + spare), step)
                }
                Counted { at, step } => {
                    let count = arguments.get(at).and_then(|&text| text?.parse().ok());
                    (at + 1, count.unwrap_or(0), step)
                }
                After(word) => (after(word), 1, 1),
                Streams => (after("STREAMS"), (len - after("STREAMS")).div_ceil(2), 1),
            };
            let found = (first..len).step_by(step).take(count);
            indexes.extend(found.map(|index| (index, spec.is_written)));
        }
        indexes
    }
}

pub(crate) fn all() -> impl Iterator<Item = &'static Command> {
    COMMANDS.values()
}

/// Whether the table lists the command `name` by its subcommands.
pub(crate) fn has_subcommands(name: &str) -> bool {
    matches!(name, "CLUSTER" | "MEMORY" | "OBJECT" | "PUBSUB" | "XGROUP" | "XINFO")
}

static COMMANDS: LazyLock<HashMap<&str, Command>> = LazyLock::new(|| {
    let mut commands = HashMap::default();
    for &(structure, rows) in TABLE {
        for &(effect, keys, names) in rows {
            for name in names.split_whitespace() {
                commands.insert(name, Command { name, effect, structure, keys });
            }
        }
    }
    commands
});

const fn read(place: Place) -> KeySpec {
    KeySpec { place, is_written: false }
}

const fn write(place: Place) -> KeySpec {
    KeySpec { place, is_written: true }
}

const fn from(first: usize) -> Place {
    Place::From { first, step: 1, spare: 0 }
}

const fn counted(at: usize) -> Place {
    Counted { at, step: 1 }
}

const PAIRS: Place = Place::From { first: 0, step: 2, spare: 0 };
const BEFORE_TIMEOUT: Place = Place::From { first: 0, step: 1, spare: 1 };
const READ: &[KeySpec] = &[read(At(0))];
const READ_ALL: &[KeySpec] = &[read(from(0))];
const WRITE: &[KeySpec] = &[write(At(0))];
const WRITE_TWO: &[KeySpec] = &[write(At(0)), write(At(1))];

type Row = (Effect, &'static [KeySpec], &'static str);

#[rustfmt::skip]
const TABLE: &[(Option<&str>, &[Row])] = &[
    (Some("string"), &[
        (Reads, READ, "BITCOUNT BITFIELD_RO BITPOS DIGEST GET GETBIT GETRANGE STRLEN SUBSTR"),
        (Reads, READ_ALL, "MGET"),
        (Reads, &[read(At(0)), read(At(1))], "LCS"),
        (Replicates, READ_ALL, "PFCOUNT"),
        (Changes, WRITE, "APPEND BITFIELD DECR DECRBY INCR INCRBY INCRBYFLOAT INCREX PFADD SETBIT SETRANGE"),
        (Changes, &[write(At(0)), read(from(1))], "PFMERGE"),
        (Overwrites, WRITE, "GETSET SET"),
        (Overwrites, &[write(PAIRS)], "MSET"),
        (Overwrites, &[write(Counted { at: 0, step: 2 })], "MSETEX"),
        (Overwrites, &[write(At(1)), read(from(2))], "BITOP"),
        (Whole, WRITE, "DELEX DELIFEQ GETDEL SETNX"),
        (Whole, &[write(PAIRS)], "MSETNX"),
        (Expires, WRITE, "GETEX PSETEX SETEX"),
    ]),
    (Some("hash"), &[
        (Reads, READ, "HEXISTS HEXPIRETIME HGET HGETALL HKEYS HLEN HMGET HPEXPIRETIME HPTTL HRANDFIELD
            HSCAN HSTRLEN HTTL HVALS"),
        (Changes, WRITE, "HDEL HEXPIRE HEXPIREAT HGETDEL HGETEX HINCRBY HINCRBYFLOAT HMSET HPERSIST
            HPEXPIRE HPEXPIREAT HSET HSETEX HSETNX"),
    ]),
    (Some("list"), &[
        (Reads, READ, "LINDEX LLEN LPOS LRANGE"),
        (Changes, WRITE, "LINSERT LPOP LPUSH LPUSHX LREM LSET LTRIM RPOP RPUSH RPUSHX"),
        (Changes, WRITE_TWO, "BLMOVE BRPOPLPUSH LMOVE RPOPLPUSH"),
        (Changes, &[write(BEFORE_TIMEOUT)], "BLPOP BRPOP"),
        (Changes, &[write(counted(0))], "LMPOP"),
        (Changes, &[write(counted(1))], "BLMPOP"),
    ]),
    (Some("set"), &[
        (Reads, READ, "SCARD SISMEMBER SMEMBERS SMISMEMBER SRANDMEMBER SSCAN"),
        (Reads, READ_ALL, "SDIFF SINTER SUNION"),
        (Reads, &[read(counted(0))], "SINTERCARD"),
        (Changes, WRITE, "SADD SPOP SREM"),
        (Changes, WRITE_TWO, "SMOVE"),
        (Overwrites, &[write(At(0)), read(from(1))], "SDIFFSTORE SINTERSTORE SUNIONSTORE"),
    ]),
    (Some("zset"), &[
        (Reads, READ, "GEODIST GEOHASH GEOPOS GEORADIUSBYMEMBER_RO GEORADIUS_RO GEOSEARCH ZCARD ZCOUNT
            ZLEXCOUNT ZMSCORE ZRANDMEMBER ZRANGE ZRANGEBYLEX ZRANGEBYSCORE ZRANK ZREVRANGE ZREVRANGEBYLEX
            ZREVRANGEBYSCORE ZREVRANK ZSCAN ZSCORE"),
        (Reads, &[read(counted(0))], "ZDIFF ZINTER ZINTERCARD ZUNION"),
        (Changes, WRITE, "GEOADD ZADD ZINCRBY ZPOPMAX ZPOPMIN ZREM ZREMRANGEBYLEX ZREMRANGEBYRANK
            ZREMRANGEBYSCORE"),
        (Changes, &[write(BEFORE_TIMEOUT)], "BZPOPMAX BZPOPMIN"),
        (Changes, &[write(counted(0))], "ZMPOP"),
        (Changes, &[write(counted(1))], "BZMPOP"),
        (Overwrites, &[write(At(0)), read(At(1))], "GEOSEARCHSTORE ZRANGESTORE"),
        (Overwrites, &[write(At(0)), read(counted(1))], "ZDIFFSTORE ZINTERSTORE ZUNIONSTORE"),
        (Overwrites, &[read(At(0)), write(After("STORE")), write(After("STOREDIST"))],
            "GEORADIUS GEORADIUSBYMEMBER"),
    ]),
    (Some("stream"), &[
        (Reads, READ, "XINFO|CONSUMERS XINFO|GROUPS XINFO|STREAM XLEN XPENDING XRANGE XREVRANGE"),
        (Reads, &[read(Streams)], "XREAD"),
        (Changes, WRITE, "XACK XACKDEL XADD XAUTOCLAIM XCFGSET XCLAIM XDEL XDELEX XGROUP|CREATE
            XGROUP|CREATECONSUMER XGROUP|DELCONSUMER XGROUP|DESTROY XGROUP|SETID XIDMPRECORD XNACK XSETID
            XTRIM"),
        (Changes, &[read(Streams)], "XREADGROUP"),
    ]),
    (Some("array"), &[
        (Reads, READ, "ARCOUNT ARGET ARGETRANGE ARGREP ARINFO ARLASTITEMS ARLEN ARMGET ARNEXT AROP ARSCAN"),
        (Changes, WRITE, "ARDEL ARDELRANGE ARINSERT ARMSET ARRING ARSEEK ARSET"),
    ]),
    (Some("vectorset"), &[
        (Reads, READ, "VCARD VDIM VEMB VGETATTR VINFO VISMEMBER VLINKS VRANDMEMBER VRANGE VSIM"),
        (Changes, WRITE, "VADD VREM VSETATTR"),
    ]),
    (Some("ReJSON-RL"), &[
        (Reads, READ, "JSON.GET"),
        (Changes, WRITE, "JSON.DEL JSON.SET"),
    ]),
    (Some("channel"), &[
        (Replicates, READ, "PUBLISH SPUBLISH"),
        (Controls, READ_ALL, "PSUBSCRIBE PUNSUBSCRIBE SSUBSCRIBE SUBSCRIBE SUNSUBSCRIBE UNSUBSCRIBE"),
    ]),
    (None, &[
        (Reads, READ, "DUMP EXPIRETIME MEMORY|USAGE OBJECT|ENCODING OBJECT|FREQ OBJECT|IDLETIME
            OBJECT|REFCOUNT PEXPIRETIME PTTL SORT_RO TTL TYPE"),
        (Reads, READ_ALL, "EXISTS TOUCH"),
        (Reads, &[], "CLUSTER|KEYSLOT DBSIZE ECHO INFO KEYS PING PUBSUB|CHANNELS PUBSUB|NUMPAT
            PUBSUB|NUMSUB PUBSUB|SHARDCHANNELS PUBSUB|SHARDNUMSUB RANDOMKEY SCAN TIME"),
        (Overwrites, WRITE, "RESTORE"),
        (Overwrites, &[read(At(0)), write(After("STORE"))], "SORT"),
        (Moves, WRITE_TWO, "RENAME RENAMENX"),
        (Moves, &[read(At(0)), write(At(1))], "COPY"),
        (Whole, &[write(from(0))], "DEL UNLINK"),
        (Expires, WRITE, "EXPIRE EXPIREAT PERSIST PEXPIRE PEXPIREAT"),
        (Controls, WRITE, "MOVE"),
        (Controls, READ_ALL, "WATCH"),
        (Controls, &[write(counted(1))], "EVAL EVALSHA FCALL"),
        (Controls, &[read(counted(1))], "EVALSHA_RO EVAL_RO FCALL_RO"),
        (Controls, &[], "ACL ASKING AUTH BGREWRITEAOF BGSAVE CLIENT CLUSTER COMMAND CONFIG DISCARD EXEC
            FAILOVER FLUSHALL FLUSHDB FUNCTION HELLO LASTSAVE LATENCY LOLWUT MODULE MONITOR MULTI PUBSUB QUIT
            READONLY READWRITE REPLICAOF RESET ROLE SAVE SCRIPT SELECT SENTINEL SHUTDOWN SLAVEOF SLOWLOG SWAPDB
            UNWATCH WAIT WAITAOF"),
    ]),
];

#[cfg(test)]
mod tests {
    use keyplan_runtime::v3::catalogue;
    use keyplan_testkit::Redis;
    use serde_json::{Value, json};

    use super::*;

    /// The places that one of the server's key specifications describes.
    fn places(spec: &Value, offset: usize) -> Vec<Place> {
        let (begin, find) = (&spec["begin_search"]["spec"], &spec["find_keys"]["spec"]);
        let step = find["keystep"].as_u64().unwrap_or(1) as usize;
        let Some(first) = begin["index"].as_u64().map(|index| index as usize - offset) else {
            return match begin["keyword"].as_str() {
                Some("STREAMS") => vec![Streams],
                Some(word) => vec![After(word.to_owned().leak())],
                // Redis cannot describe the options of `SORT`.
                None if spec["flags"].to_string().contains("OW") => vec![After("STORE")],
                None => Vec::new(),
            };
        };
        match find["lastkey"].as_i64() {
            None => vec![Counted { at: first, step }],
            Some(last @ 0..) => (first..=first + last as usize).map(At).collect(),
            Some(last) => vec![Place::From { first, step, spare: (-1 - last) as usize }],
        }
    }

    #[test]
    fn the_server_agrees_on_the_keys_and_on_what_writes() {
        let server = Redis::start();
        let port = server.port().to_string();
        let output = std::process::Command::new("redis-cli")
            .args(["--json", "-p", &port, "COMMAND"])
            .output();
        let mut infos: Vec<Value> = serde_json::from_slice(&output.unwrap().stdout).unwrap();
        assert!(infos.len() > 200);
        while let Some(info) = infos.pop() {
            infos.extend(info[9].as_array().unwrap().iter().cloned());
            let name = info[0].as_str().unwrap().to_ascii_uppercase();
            let has = |flags: &Value, flag: &str| flags.as_array().unwrap().contains(&json!(flag));
            let specs =
                info[8].as_array().unwrap().iter().filter(|spec| !has(&spec["flags"], "not_key"));
            let (mut keys, writes) = (Vec::new(), has(&info[2], "write"));
            for spec in specs {
                let is_written =
                    !has(&spec["flags"], "RO") && (writes || has(&info[2], "noscript"));
                let places = places(spec, name.split('|').count());
                keys.extend(places.into_iter().map(|place| KeySpec { place, is_written }));
            }
            match Command::named(&name) {
                Some(command) if command.structure == Some("channel") => {}
                Some(command) => {
                    assert_eq!(command.keys, keys, "{name}");
                    assert!(
                        command.effect == Controls || command.effect.writes() == writes,
                        "{name}"
                    );
                }
                None => assert!(
                    keys.is_empty() || name.contains('.') || has(&info[6], "@dangerous"),
                    "{name}"
                ),
            }
        }
    }

    #[test]
    fn the_catalogue_sends_only_known_commands() {
        let (registry, _) = crate::Registry::load("conformance/registries/roles.yaml").unwrap();
        let calls = |facts| catalogue::table::ALL.iter().flat_map(move |row| row.calls(&facts));
        let facts = registry.entries.iter().map(|entry| registry.facts(entry));
        let rows = facts.flat_map(calls).map(|call| call.command);
        let others = [catalogue::CONNECTING, catalogue::TRACKING, catalogue::REDIRECTING];
        for name in rows.chain(others.into_iter().flat_map(str::split_whitespace)) {
            let group = name.split('|').next().and_then(Command::named);
            assert!(Command::named(name).or(group).is_some(), "{name}");
        }
    }
}
