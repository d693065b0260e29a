//! The rows.

use super::operation::Access::{Consume, List as Listing, Read, Write};
use super::operation::Change::{self, Deletes, Fills, Merges, Replaces, Shrinks};
use super::operation::Expiry::{self, InCommand, InCommandOrScript, InScript, Untouched};
use super::operation::Kind::{self, Channel, List, Map, Meter, Record, Set, SortedSet, Stream};
use super::operation::Resend::{self, Deduplicated, Loses, Repeats};
use super::operation::{Access, Facts, Operation};
use crate::{Retain, Role, Ttl, TtlFrom};

const STRING: &[Kind] = &[Kind::String];
const DATA: &[Kind] = &[Kind::String, Record, Map, Set, SortedSet, List, Meter];
const KEYS: &[Kind] = &[Kind::String, Record, Map, Set, SortedSet, List, Meter, Stream];

macro_rules! table {
    ($($constant:ident = $row:expr;)*) => {
        $(#[doc = concat!("`", stringify!($row), "`")] pub const $constant: &Operation = &$row;)*

        /// Every row.
        pub const ALL: &[&Operation] = &[$($constant),*];
    };
}

table! {
    STRING_GET = read("get", STRING, "GET MGET").lookup().only(|e| !is_sliding(e)).expiry(Untouched);
    STRING_GET_SLIDING = read("get", STRING, "GETEX").lookup().only(is_sliding).expiry(InCommand);
    STRING_SET = write("set", STRING, "SET", Replaces).expiry(InCommandOrScript);
    SET_IF_ABSENT = write("set_if_absent", STRING, "SET", Replaces).only(is_kv).expiry(InCommand);
    SET_IF_PRESENT = write("set_if_present", STRING, "SET", Replaces).expiry(InCommandOrScript);
    STRING_INCREMENT = write("increment", STRING, "INCRBY GET SET", Merges).only(is_integer).script().twice(Repeats);
    TAKE = write("take", STRING, "GETDEL", Deletes).only(is_kv).twice(Loses);
    DELETE_IF_EQUAL = write("delete_if_equal", STRING, "UNLINK GET", Deletes).only(is_kv).script();
    EXTEND_IF_EQUAL = write("extend_if_equal", STRING, "GET", Change::None).only(is_kv).script();

    RECORD_GET = read("get", &[Record], "HGETALL").lookup();
    RECORD_SET = write("set", &[Record], "HSET HDEL", Merges).script();
    GET_FIELD = read("get_field", &[Record], "HGET HLEN").lookup().script();
    SET_FIELD = write("set_field", &[Record], "HSET HDEL HLEN", Merges).script();

    STRING_LOAD = load("get_or_load", STRING);
    RECORD_LOAD = load("get_or_load", &[Record]);
    STRING_LOAD_WITH_TTL = load("get_or_load_with_ttl", STRING);
    RECORD_LOAD_WITH_TTL = load("get_or_load_with_ttl", &[Record]);
    STRING_LOAD_MANY = load("get_or_load_many", STRING);
    RECORD_LOAD_MANY = load("get_or_load_many", &[Record]);

    MAP_GET = read("get", &[Map], "HGET").lookup();
    MAP_SET = write("set", &[Map], "HSET", Merges);
    MAP_SET_ALL = write("set_all", &[Map], "HSET EXISTS", Merges);
    MAP_REMOVE = write("remove", &[Map], "HDEL", Shrinks);
    MAP_REMOVE_ALL = write("remove_all", &[Map], "HDEL EXISTS", Shrinks);
    MAP_INCREMENT = write("increment", &[Map], "HINCRBY HGET", Merges).only(is_integer).script().twice(Repeats);
    MAP_LEN = read("len", &[Map], "HLEN");
    MAP_ALL = read("all", &[Map], "HSCAN");

    SET_ADD = write("add", &[Set], "SADD", Merges);
    SET_ADD_ALL = write("add_all", &[Set], "SADD EXISTS", Merges);
    SET_REMOVE = write("remove", &[Set], "SREM", Shrinks);
    SET_REMOVE_ALL = write("remove_all", &[Set], "SREM EXISTS", Shrinks);
    SET_POP = write("pop", &[Set], "SPOP", Shrinks).twice(Loses);
    SET_POP_MANY = write("pop_many", &[Set], "SPOP", Shrinks).twice(Loses);
    SET_CONTAINS = read("contains", &[Set], "SISMEMBER");
    SET_CONTAINS_EACH = read("contains_each", &[Set], "SMISMEMBER EXISTS");
    SET_LEN = read("len", &[Set], "SCARD");
    SET_MEMBERS = read("members", &[Set], "SSCAN");

    ZSET_ADD = write("add", &[SortedSet], "ZADD", Merges);
    ZSET_ADD_ALL = write("add_all", &[SortedSet], "ZADD EXISTS", Merges);
    ZSET_INCREMENT = write("increment", &[SortedSet], "ZINCRBY", Merges).twice(Repeats);
    ZSET_REMOVE = write("remove", &[SortedSet], "ZREM", Shrinks);
    REMOVE_BY_SCORE = write("remove_by_score", &[SortedSet], "ZREMRANGEBYSCORE", Shrinks);
    TRIM_TO_HIGHEST = write("trim_to_highest", &[SortedSet], "ZREMRANGEBYRANK", Shrinks);
    TRIM_TO_LOWEST = write("trim_to_lowest", &[SortedSet], "ZREMRANGEBYRANK", Shrinks);
    POP_LOWEST = write("pop_lowest", &[SortedSet], "ZPOPMIN", Shrinks).twice(Loses);
    POP_HIGHEST = write("pop_highest", &[SortedSet], "ZPOPMAX", Shrinks).twice(Loses);
    POP_LOWEST_MANY = write("pop_lowest_many", &[SortedSet], "ZPOPMIN", Shrinks).twice(Loses);
    POP_HIGHEST_MANY = write("pop_highest_many", &[SortedSet], "ZPOPMAX", Shrinks).twice(Loses);
    POP_LOWEST_WITHIN = write("pop_lowest_within", &[SortedSet], "ZPOPMIN BZPOPMIN", Shrinks).twice(Loses);
    POP_HIGHEST_WITHIN = write("pop_highest_within", &[SortedSet], "ZPOPMAX BZPOPMAX", Shrinks).twice(Loses);
    SCORE = read("score", &[SortedSet], "ZSCORE");
    SCORES = read("scores", &[SortedSet], "ZMSCORE EXISTS");
    RANK = read("rank", &[SortedSet], "ZRANK");
    REV_RANK = read("rev_rank", &[SortedSet], "ZREVRANK");
    COUNT_BY_SCORE = read("count_by_score", &[SortedSet], "ZCOUNT");
    RANGE_BY_RANK = read("range_by_rank", &[SortedSet], "ZRANGE");
    REV_RANGE_BY_RANK = read("rev_range_by_rank", &[SortedSet], "ZRANGE");
    RANGE_BY_SCORE = read("range_by_score", &[SortedSet], "ZRANGE");
    ZSET_LEN = read("len", &[SortedSet], "ZCARD");
    ZSET_MEMBERS = read("members", &[SortedSet], "ZRANGE");

    PUSH_BACK = write("push_back", &[List], "RPUSH", Merges).twice(Repeats);
    PUSH_FRONT = write("push_front", &[List], "LPUSH", Merges).twice(Repeats);
    PUSH_BACK_ALL = write("push_back_all", &[List], "RPUSH", Merges).twice(Repeats);
    POP_FRONT = write("pop_front", &[List], "LPOP", Shrinks).twice(Loses);
    POP_BACK = write("pop_back", &[List], "RPOP", Shrinks).twice(Loses);
    POP_FRONT_MANY = write("pop_front_many", &[List], "LPOP", Shrinks).twice(Loses);
    POP_BACK_MANY = write("pop_back_many", &[List], "RPOP", Shrinks).twice(Loses);
    POP_FRONT_WITHIN = write("pop_front_within", &[List], "LPOP BLPOP", Shrinks).twice(Loses);
    POP_BACK_WITHIN = write("pop_back_within", &[List], "RPOP BRPOP", Shrinks).twice(Loses);
    TRIM_TO_FIRST = write("trim_to_first", &[List], "LTRIM", Shrinks);
    TRIM_TO_LAST = write("trim_to_last", &[List], "LTRIM", Shrinks);
    LIST_RANGE = read("range", &[List], "LRANGE");
    LIST_LEN = read("len", &[List], "LLEN");
    LIST_ITEMS = read("items", &[List], "LRANGE");

    METER_GET = read("get", &[Meter], "GET").expiry(Untouched);
    METER_ADD = meter("add", "SET GET TIME", Merges);
    METER_ADD_WITHIN = meter("add_within", "SET GET TIME", Merges);
    METER_SUBTRACT = meter("subtract", "SET GET TIME", Merges);
    METER_SETTLE = meter("settle", "SET GET TIME", Merges);
    METER_RESET = meter("reset", "UNLINK GET TIME", Deletes);

    DELETE = write("delete", DATA, "UNLINK", Deletes);
    EXISTS = read("exists", DATA, "EXISTS").expiry(Untouched);
    TIME_LEFT = read("time_left", DATA, "PTTL").expiry(Untouched);
    TOUCH = write("touch", KEYS, "PEXPIRE", Change::None).only(|e| e.ttl != Ttl::None && !e.has_ttl_if_none).expiry(InCommand);
    TOUCH_BY_VALUE = write("touch", STRING, "PEXPIRE GET", Change::None).only(|e| e.has_ttl_if_none).script();
    GET_MANY = read("get_many", STRING, "GET MGET EXISTS").lookup().only(|e| !is_sliding(e)).expiry(Untouched);
    GET_MANY_SLIDING = read("get_many", STRING, "GETEX").lookup().only(is_sliding).expiry(InCommand);
    GET_MANY_HASHES = read("get_many", &[Record, Map], "HGETALL").lookup();
    LIST_KEYS = row("keys", Listing, KEYS, "SCAN CLUSTER|SLOTS CLUSTER|NODES CLUSTER|COUNTKEYSINSLOT").only(|e| e.has_params);

    APPEND = write("append", &[Stream], "XADD", Merges).only(|e| e.retain == Retain::All).twice(Repeats);
    APPEND_AND_TRIM = write("append", &[Stream], "XADD XTRIM XLEN XRANGE XREVRANGE XPENDING XINFO|GROUPS TIME", Merges).only(|e| e.retain != Retain::All).script().twice(Repeats);
    STREAM_RANGE = read("range", &[Stream], "XRANGE").expiry(Untouched);
    STREAM_REV_RANGE = read("rev_range", &[Stream], "XREVRANGE").expiry(Untouched);
    STREAM_LEN = read("len", &[Stream], "XLEN").expiry(Untouched);
    BACKLOG = read("backlog", &[Stream], "XINFO|GROUPS EXISTS XLEN XRANGE XREVRANGE").only(has_groups).script().expiry(Untouched);
    CONSUMER = row("consumer", Consume, &[Stream], "XREADGROUP XACK XCLAIM XPENDING XRANGE XREVRANGE XLEN XGROUP|CREATE XTRIM TIME XGROUP|CREATECONSUMER XGROUP|DELCONSUMER XINFO|CONSUMERS XINFO|GROUPS").only(has_groups).script().expiry(InScript).companion("XADD XDEL XACK XCLAIM XPENDING XRANGE XGROUP|DELCONSUMER");
    DEAD_LETTERS = row("dead_letters", Read, &[Stream], "").only(has_groups).companion("XRANGE");
    RETRY_DEAD_LETTER = row("retry_dead_letter", Consume, &[Stream], "").only(has_groups).script().companion("XRANGE XACK XGROUP|CREATE XPENDING XCLAIM");
    DISCARD_DEAD_LETTER = row("discard_dead_letter", Consume, &[Stream], "").only(has_groups).script().companion("XRANGE XACK XDEL");

    PUBLISH = row("publish", Write, &[Channel], "PUBLISH").only(|e| !e.is_sharded).twice(Repeats);
    PUBLISH_SHARDED = row("publish", Write, &[Channel], "SPUBLISH").only(|e| e.is_sharded).twice(Repeats);
    SUBSCRIBE = row("subscribe", Consume, &[Channel], "SUBSCRIBE UNSUBSCRIBE").only(|e| !e.is_sharded);
    SUBSCRIBE_SHARDED = row("subscribe", Consume, &[Channel], "SSUBSCRIBE SUNSUBSCRIBE").only(|e| e.is_sharded);
    SUBSCRIBE_ALL = row("subscribe_all", Consume, &[Channel], "PSUBSCRIBE PUNSUBSCRIBE").only(|e| !e.is_sharded && e.has_params);
}

/// A call of a script that the registry declares. No entry has it, and its text says what it sends.
pub const SCRIPT: &Operation = &row("script", Write, &[], "");

fn is_cache(entry: &Facts) -> bool {
    entry.role == Role::Cache
}

fn is_kv(entry: &Facts) -> bool {
    entry.role == Role::Kv
}

fn is_integer(entry: &Facts) -> bool {
    entry.is_integer
}

fn is_sliding(entry: &Facts) -> bool {
    entry.ttl_from == TtlFrom::Access
}

fn has_groups(entry: &Facts) -> bool {
    entry.has_groups
}

const fn row(
    name: &'static str,
    access: Access,
    kinds: &'static [Kind],
    commands: &'static str,
) -> Operation {
    Operation {
        name,
        access,
        change: Change::None,
        is_lookup: false,
        kinds,
        only: |_| true,
        commands,
        companion_commands: "",
        is_script: false,
        expiry: Untouched,
        resend: Resend::Safe,
    }
}

const fn read(name: &'static str, kinds: &'static [Kind], commands: &'static str) -> Operation {
    row(name, Read, kinds, commands).expiry(InScript)
}

const fn write(
    name: &'static str,
    kinds: &'static [Kind],
    commands: &'static str,
    change: Change,
) -> Operation {
    let expiry = if matches!(change, Deletes) { Untouched } else { InScript };
    Operation { change, expiry, ..row(name, Write, kinds, commands) }
}

const fn load(name: &'static str, kinds: &'static [Kind]) -> Operation {
    let (commands, on_lease) = match kinds {
        [Record] => ("HGETALL HSET EXISTS UNLINK", "SET GET UNLINK"),
        _ => ("GET MGET SET EXISTS UNLINK", "SET MGET UNLINK"),
    };
    write(name, kinds, commands, Fills).lookup().only(is_cache).script().companion(on_lease)
}

const fn meter(name: &'static str, commands: &'static str, change: Change) -> Operation {
    let receipts = "HGET HSET HDEL HRANDFIELD PEXPIRE";
    write(name, &[Meter], commands, change)
        .script()
        .expiry(InScript)
        .companion(receipts)
        .twice(Deduplicated)
}

impl Operation {
    const fn only(self, only: fn(&Facts) -> bool) -> Self {
        Self { only, ..self }
    }

    const fn lookup(self) -> Self {
        Self { is_lookup: true, ..self }
    }

    const fn script(self) -> Self {
        Self { is_script: true, ..self }
    }

    const fn companion(self, companion_commands: &'static str) -> Self {
        Self { companion_commands, ..self }
    }

    const fn expiry(self, expiry: Expiry) -> Self {
        Self { expiry, ..self }
    }

    const fn twice(self, resend: Resend) -> Self {
        Self { resend, ..self }
    }
}
