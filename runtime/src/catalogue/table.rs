//! The rows.
//!
//! A row begins with its name, its kinds and its words. [`Form::words`](super::Form::words) says
//! what a word with `$` stands for.

use super::facts::Facts;
use super::operation::Access::{self, Consume, Read, Write};
use super::operation::Change::{self, Deletes, Fills, Merges, Replaces, Shrinks};
use super::operation::Resend::{self, Deduplicated, Loses, Repeats};
use super::operation::{Extent, Operation, TtlPlace, Waiting};
use super::scripts::{self as lua, Script};
use super::signature::Shape::{
    Contents, Count, Each, Flag, List, Metered, Nothing, Optional, Pair, PerItem, Removed, Score,
};
use super::signature::{Param as P, Shape};
use crate::schema::pattern::Companion;
use crate::schema::spec::Kind::{self, Channel, Map, Meter, Record, Set, SortedSet, Stream};
use crate::{Retain, Role, Ttl, TtlFrom};

const STRING: &[Kind] = &[Kind::String];
const RECORD: &[Kind] = &[Record];
const MAP: &[Kind] = &[Map];
const SET: &[Kind] = &[Set];
const ZSET: &[Kind] = &[SortedSet];
const LIST: &[Kind] = &[Kind::List];
const STREAM: &[Kind] = &[Stream];
const LIMIT: &[Kind] = &[Kind::Limit];
const LOCK: &[Kind] = &[Kind::Lock];
const CHANNEL: &[Kind] = &[Channel];
const COLLECTIONS: &[Kind] = &[Map, Set, SortedSet, Kind::List];
const DATA: &[Kind] = &[Kind::String, Record, Map, Set, SortedSet, Kind::List, Meter];
const KEYS: &[Kind] = &[Kind::String, Record, Map, Set, SortedSet, Kind::List, Meter, Stream];
const LISTED: &[Kind] = &[
    Kind::String,
    Record,
    Map,
    Set,
    SortedSet,
    Kind::List,
    Meter,
    Stream,
    Kind::Limit,
    Kind::Lock,
];

const VALUE: Shape = Optional(&Shape::Value);
const POPPED: Shape = Pair(&Removed, &Score);
const RANGE: Shape = Shape::contents(SortedSet);
const ADDED: Shape = Metered(&[("total", Count), ("accepted", Flag)]);
const TAKEN: Shape =
    Shape::Struct(&[("allowed", Flag), ("remaining", Count), ("retry_after", Shape::Millis)]);
const UNFINISHED: Shape = Shape::Struct(&[
    ("lag", Optional(&Count)),
    ("pending", Count),
    ("dead_letters", Count),
    ("oldest_age", Optional(&Shape::Millis)),
]);

macro_rules! table {
    ($($constant:ident = $row:expr;)*) => {
        $(#[doc = concat!("`", stringify!($row), "`")] pub const $constant: &Operation = &$row;)*

        /// Every row.
        pub const ALL: &[&Operation] = &[$($constant),*];

        /// The name of each row's constant, in the same order.
        pub const CONSTANTS: &[&str] = &[$(stringify!($constant)),*];
    };
}

table! {
    STRING_GET = read("get", STRING, "GET", VALUE).also("MGET").lookup().only(|e| !is_sliding(e)).ttl_in(TtlPlace::Nowhere);
    STRING_GET_SLIDING = read("get", STRING, "GETEX $px", VALUE).lookup().only(is_sliding).ttl_in(TtlPlace::Command);
    STRING_SET = write("set", STRING, "SET $1 $px", Replaces, Nothing).takes(&[P::Value]).script(&lua::SET, "$1").ttl_in(TtlPlace::CommandOrScript);
    SET_IF_ABSENT = write("set_if_absent", STRING, "SET $1 $px NX", Replaces, Flag).takes(&[P::Value]).only(is_kv).ttl_in(TtlPlace::Command);
    SET_IF_PRESENT = write("set_if_present", STRING, "SET $1 $px XX", Replaces, Flag).takes(&[P::Value]).script(&lua::SET, "$1 XX").ttl_in(TtlPlace::CommandOrScript);
    STRING_INCREMENT = write("increment", STRING, "INCRBY", Merges, Shape::Sum).takes(&[P::Increment]).script(&lua::INCREMENT, "$1").also("GET SET").only(|e| e.is_integer && is_kv(e)).twice(Repeats);
    CACHED_INCREMENT = STRING_INCREMENT.only(|e| e.is_integer && !is_kv(e)).returns(Optional(&Shape::Sum)).on(Extent::ExistingPart);
    TAKE = write("take", STRING, "GETDEL", Deletes, Optional(&Removed)).only(is_kv).twice(Loses);
    DELETE_IF_EQUAL = write("delete_if_equal", STRING, "UNLINK", Deletes, Shape::Matched).takes(&[P::Value]).script(&lua::IF_EQUAL, "delete $1").also("GET").only(is_kv);
    EXTEND_IF_EQUAL = write("extend_if_equal", STRING, "GET", Change::None, Shape::Matched).takes(&[P::Value]).script(&lua::IF_EQUAL, "extend $1").only(is_kv);
    STRING_UPDATE = write("update", STRING, "SET", Replaces, Nothing).takes(&[P::Value, P::Stored]).script(&lua::UPDATE_STRING, "$1 $2").also("GET").only(is_kv);

    RECORD_GET = read("get", RECORD, "HGETALL", Optional(&Shape::Record)).lookup();
    RECORD_SET = write("set", RECORD, "HSET", Merges, Nothing).takes(&[P::Record]).script(&lua::SET_RECORD, "$1").also("HDEL").on(Extent::Key);
    RECORD_UPDATE = Operation { name: "update", ..*RECORD_SET }.takes(&[P::Record, P::Stored]).script(&lua::UPDATE_RECORD, "$1 $2").also("HDEL HGETALL HGET HLEN").only(is_kv);
    GET_FIELD = read("get_field", RECORD, "HGET", Optional(&Shape::Field)).takes(&[P::Field]).script(&lua::GET_FIELD, "$1").also("HLEN").lookup().only(|e| !is_sliding(e));
    GET_FIELD_SLIDING = GET_FIELD.script(&lua::TOUCH_FIELD, "$1").only(is_sliding);
    SET_FIELD = write("set_field", RECORD, "HSET", Merges, Flag).takes(&[P::Field, P::FieldValue]).script(&lua::SET_FIELD, "$1 $2").also("HDEL HLEN").on(Extent::ExistingPart);

    GET_OR_LOAD = load("get_or_load");
    GET_OR_LOAD_WITH_TTL = load("get_or_load_with_ttl");
    GET_OR_LOAD_MANY = load("get_or_load_many");
    REPLACE = write("replace", COLLECTIONS, "", Replaces, Nothing).takes(&[P::Contents]).script(&lua::REPLACE, "$1").companion(Companion::Lease, "").only(is_whole);
    INVALIDATE = write("invalidate", &[Kind::Scope], "UNLINK", Deletes, Nothing).script(&lua::LAG, "$lag").also("SET");

    MAP_GET = read("get", MAP, "HGET $1", VALUE).takes(&[P::Name]).lookup();
    MAP_SET = add("set", MAP, "HSET $1 $2", Flag).takes(&[P::Name, P::Value]);
    MAP_SET_IF_PRESENT = MAP_SET.if_present("set_if_present");
    MAP_SET_ALL = add("set_all", MAP, "HSET $1", Count).takes(&[P::Items]).also("EXISTS");
    MAP_SET_ALL_IF_PRESENT = MAP_SET_ALL.if_present("set_all_if_present");
    MAP_INCREMENT = add("increment", MAP, "HINCRBY", Shape::Sum).takes(&[P::Name, P::Increment]).script(&lua::INCREMENT, "$2 $1").also("HGET").only(|e| e.is_integer && !is_whole(e)).twice(Repeats);
    MAP_INCREMENT_IF_PRESENT = MAP_INCREMENT.if_present("increment_if_present").script(&lua::INCREMENT_IF_PRESENT, "$2 $1").only(|e| e.is_integer && is_whole(e));
    MAP_REMOVE = remove("remove", MAP, "HDEL $1", Flag).takes(&[P::Name]);
    MAP_REMOVE_ALL = remove("remove_all", MAP, "HDEL $1", Count).takes(&[P::Names]).also("EXISTS");
    MAP_LEN = read("len", MAP, "HLEN", Count);
    MAP_ALL = pages("all", MAP, "HSCAN");
    MAP_ALL_AT_ONCE = at_once("all", MAP);

    SET_ADD = add("add", SET, "SADD $1", Flag).takes(&[P::Member]);
    SET_ADD_IF_PRESENT = SET_ADD.if_present("add_if_present");
    SET_ADD_ALL = add("add_all", SET, "SADD $1", Count).takes(&[P::Members]).also("EXISTS");
    SET_ADD_ALL_IF_PRESENT = SET_ADD_ALL.if_present("add_all_if_present");
    SET_REMOVE = remove("remove", SET, "SREM $1", Flag).takes(&[P::Member]);
    SET_REMOVE_ALL = remove("remove_all", SET, "SREM $1", Count).takes(&[P::Members]).also("EXISTS");
    SET_POP = pop("pop", SET, "SPOP", &Removed);
    SET_POP_MANY = pop_many("pop_many", SET, "SPOP $1", &Removed);
    SET_CONTAINS = read("contains", SET, "SISMEMBER $1", Flag).takes(&[P::Member]);
    SET_CONTAINS_EACH = read("contains_each", SET, "SMISMEMBER $1", PerItem(&Flag)).takes(&[P::Members]).also("EXISTS");
    SET_LEN = read("len", SET, "SCARD", Count);
    SET_MEMBERS = pages("members", SET, "SSCAN");
    SET_MEMBERS_AT_ONCE = at_once("members", SET);

    ZSET_ADD = add("add", ZSET, "ZADD $2 $1", Flag).takes(&[P::Member, P::Score]);
    ZSET_ADD_IF_PRESENT = ZSET_ADD.if_present("add_if_present");
    ZSET_ADD_ALL = add("add_all", ZSET, "ZADD $1", Count).takes(&[P::ScoredMembers]).also("EXISTS");
    ZSET_ADD_ALL_IF_PRESENT = ZSET_ADD_ALL.if_present("add_all_if_present");
    ZSET_INCREMENT = add("increment", ZSET, "ZINCRBY $2 $1", Score).takes(&[P::Member, P::Score]).twice(Repeats);
    ZSET_INCREMENT_IF_PRESENT = ZSET_INCREMENT.if_present("increment_if_present");
    ZSET_REMOVE = remove("remove", ZSET, "ZREM $1", Flag).takes(&[P::Member]);
    REMOVE_BY_SCORE = remove("remove_by_score", ZSET, "ZREMRANGEBYSCORE $1", Count).takes(&[P::Scores]);
    TRIM_TO_HIGHEST = remove("trim_to_highest", ZSET, "ZREMRANGEBYRANK $1", Count).takes(&[P::AllButLast]);
    TRIM_TO_LOWEST = remove("trim_to_lowest", ZSET, "ZREMRANGEBYRANK $1 -1", Count).takes(&[P::Count]);
    POP_LOWEST = pop("pop_lowest", ZSET, "ZPOPMIN", &POPPED);
    POP_HIGHEST = pop("pop_highest", ZSET, "ZPOPMAX", &POPPED);
    POP_LOWEST_MANY = pop_many("pop_lowest_many", ZSET, "ZPOPMIN $1", &POPPED);
    POP_HIGHEST_MANY = pop_many("pop_highest_many", ZSET, "ZPOPMAX $1", &POPPED);
    POP_LOWEST_WITHIN = POP_LOWEST.within("pop_lowest_within", "BZPOPMIN", "ZADD NX");
    POP_HIGHEST_WITHIN = POP_HIGHEST.within("pop_highest_within", "BZPOPMAX", "ZADD NX");
    SCORE = read("score", ZSET, "ZSCORE $1", Optional(&Score)).takes(&[P::Member]);
    SCORES = read("scores", ZSET, "ZMSCORE $1", PerItem(&Optional(&Score))).takes(&[P::Members]).also("EXISTS");
    RANK = read("rank", ZSET, "ZRANK $1", Optional(&Count)).takes(&[P::Member]);
    REV_RANK = read("rev_rank", ZSET, "ZREVRANK $1", Optional(&Count)).takes(&[P::Member]);
    COUNT_BY_SCORE = read("count_by_score", ZSET, "ZCOUNT $1", Count).takes(&[P::Scores]);
    RANGE_BY_RANK = read("range_by_rank", ZSET, "ZRANGE $1 WITHSCORES", RANGE).takes(&[P::Ranks]);
    REV_RANGE_BY_RANK = read("rev_range_by_rank", ZSET, "ZRANGE $1 REV WITHSCORES", RANGE).takes(&[P::Ranks]);
    RANGE_BY_SCORE = read("range_by_score", ZSET, "ZRANGE $1 BYSCORE LIMIT 0 $2 WITHSCORES", RANGE).takes(&[P::Scores, P::Count]);
    ZSET_LEN = read("len", ZSET, "ZCARD", Count);
    ZSET_MEMBERS = pages("members", ZSET, "ZRANGE");
    ZSET_MEMBERS_AT_ONCE = at_once("members", ZSET);

    PUSH_BACK = add("push_back", LIST, "RPUSH $1", Count).takes(&[P::Value]).twice(Repeats);
    PUSH_BACK_IF_PRESENT = PUSH_BACK.if_present("push_back_if_present");
    PUSH_FRONT = add("push_front", LIST, "LPUSH $1", Count).takes(&[P::Value]).twice(Repeats);
    PUSH_FRONT_IF_PRESENT = PUSH_FRONT.if_present("push_front_if_present");
    PUSH_BACK_ALL = add("push_back_all", LIST, "RPUSH $1", Count).takes(&[P::Values]).or_if_empty(LIST_LEN).twice(Repeats);
    PUSH_BACK_ALL_IF_PRESENT = PUSH_BACK_ALL.if_present("push_back_all_if_present");
    POP_FRONT = pop("pop_front", LIST, "LPOP", &Removed);
    POP_BACK = pop("pop_back", LIST, "RPOP", &Removed);
    POP_FRONT_MANY = pop_many("pop_front_many", LIST, "LPOP $1", &Removed);
    POP_BACK_MANY = pop_many("pop_back_many", LIST, "RPOP $1", &Removed);
    POP_FRONT_WITHIN = POP_FRONT.within("pop_front_within", "BLPOP", "LPUSH");
    POP_BACK_WITHIN = POP_BACK.within("pop_back_within", "BRPOP", "RPUSH");
    TRIM_TO_FIRST = remove("trim_to_first", LIST, "LTRIM $1", Nothing).takes(&[P::First]);
    TRIM_TO_LAST = remove("trim_to_last", LIST, "LTRIM $1", Nothing).takes(&[P::Last]);
    LIST_RANGE = read("range", LIST, "LRANGE $1", List(&Shape::Value)).takes(&[P::Ranks]);
    LIST_LEN = read("len", LIST, "LLEN", Count);
    LIST_ITEMS = pages("items", LIST, "LRANGE");
    LIST_ITEMS_AT_ONCE = at_once("items", LIST);

    METER_GET = read("get", &[Meter], "GET", Shape::Tally).ttl_in(TtlPlace::Nowhere);
    METER_ADD = meter("add", "INCRBY", "add $1 0 $2 $3", ADDED).takes(&[P::Amount, P::OperationId, P::Start]);
    METER_ADD_WITHIN = meter("add_within", "INCRBY", "within $1 $2 $3 $4", ADDED).takes(&[P::Amount, P::Limit, P::OperationId, P::Start]);
    METER_SUBTRACT = meter("subtract", "DECRBY", "subtract $1 0 $2", Metered(&[("total", Count), ("taken", Count)])).takes(&[P::Deduction, P::OperationId]).on(Extent::ExistingPart);
    METER_SETTLE = meter("settle", "DECRBY", "settle $1 $2 $3", Metered(&[("remainder", Count), ("units", Count)])).takes(&[P::Amount, P::Unit, P::OperationId]);
    METER_RESET = Operation { change: Deletes, ..meter("reset", "UNLINK", "reset 0 0 $1", Metered(&[("", Count), ("previous", Count)])) }.takes(&[P::OperationId]);
    BILL = write("bill", &[Meter], "DECRBY", Shrinks, Count).takes(&[P::Unit]).script(&lua::CHARGE, "$1 $token").also("GET").companion(Companion::Charges, "XADD XRANGE XLEN XDEL UNLINK").ttl_in(TtlPlace::Nowhere);

    LIMIT_TAKE = write("take", LIMIT, "SET", Merges, TAKEN).takes(&[P::Cost]).script(&lua::LIMIT, "$1").also("GET PTTL PEXPIRETIME").ttl_in(TtlPlace::Nowhere).twice(Repeats);
    LIMIT_DELETE = Operation { kinds: LIMIT, ..*DELETE };
    HOLD = write("hold", LOCK, "SET", Replaces, Optional(&Count)).takes(&[P::Token]).script(&lua::LOCK, "$ttl $1").also("GET PEXPIRETIME UNLINK").companion(Companion::Fence, "GET SET").ttl_in(TtlPlace::Command);
    LOCK_EXISTS = Operation { kinds: LOCK, ..*EXISTS };

    DELETE = write("delete", DATA, "UNLINK", Deletes, Flag);
    EXISTS = row("exists", Read, DATA, "EXISTS", Flag);
    TIME_LEFT = row("time_left", Read, DATA, "PTTL", Optional(&Shape::Millis));
    TOUCH = write("touch", KEYS, "PEXPIRE $ttl", Change::None, Flag).only(|e| e.ttl != Ttl::None && !e.has_ttl_if_none && !e.has_stale).ttl_in(TtlPlace::Command);
    TOUCH_BY_VALUE = write("touch", DATA, "PEXPIRE", Change::None, Flag).script(&lua::TOUCH, "$none $grace").also("GET PTTL").only(|e| e.has_ttl_if_none || e.has_stale);
    GET_MANY = Operation { name: "get_many", ..*STRING_GET }.also("MGET EXISTS");
    GET_MANY_SLIDING = Operation { name: "get_many", ..*STRING_GET_SLIDING };
    GET_MANY_HASHES = read("get_many", &[Record, Map], "HGETALL", Optional(&Contents)).lookup().on(Extent::Key);
    LIST_KEYS = row("keys", Access::List, LISTED, "SCAN", List(&Shape::Text)).also("CLUSTER|SLOTS CLUSTER|NODES CLUSTER|COUNTKEYSINSLOT").only(|e| e.has_params);
    LIST_CHANNELS = Operation { kinds: CHANNEL, words: "PUBSUB|CHANNELS", ..*LIST_KEYS }.only(|e| e.has_params && !e.is_sharded);
    LIST_SHARD_CHANNELS = Operation { words: "PUBSUB|SHARDCHANNELS", ..*LIST_CHANNELS }.only(|e| e.has_params && e.is_sharded);

    APPEND = write("append", STREAM, "XADD * $1", Merges, Shape::Id).takes(&[P::Event]).only(|e| e.retain == Retain::All && e.ttl == Ttl::None).twice(Repeats);
    APPEND_CAPPED = Operation { words: "XADD MAXLEN ~ $len * $1", ..*APPEND }.only(is_capped);
    APPEND_AND_TRIM = APPEND.script(&lua::APPEND, "$retain $1").also("XTRIM XLEN XRANGE XREVRANGE XPENDING XINFO|GROUPS TIME").only(|e| !is_capped(e) && (e.retain != Retain::All || e.ttl != Ttl::None));
    STREAM_RANGE = row("range", Read, STREAM, "XRANGE $1 COUNT $2", Shape::Entries).takes(&[P::Ids, P::Count]);
    STREAM_REV_RANGE = row("rev_range", Read, STREAM, "XREVRANGE $1 COUNT $2", Shape::Entries).takes(&[P::IdsBackwards, P::Count]);
    STREAM_LEN = row("len", Read, STREAM, "XLEN", Count);
    BACKLOG = row("backlog", Read, STREAM, "XINFO|GROUPS", UNFINISHED).takes(&[P::Group]).script(&lua::BACKLOG, "$1 $now").also("EXISTS XLEN XRANGE XPENDING TIME").companion(Companion::Dead, "XLEN").only(has_groups);
    CONSUMER = row("consumer", Consume, STREAM, "XREADGROUP", Nothing).takes(&[P::Group]).script(&lua::CLAIM, "").also("XACK XCLAIM XPENDING XRANGE XREVRANGE XLEN XGROUP|CREATE XTRIM TIME XGROUP|CREATECONSUMER XGROUP|DELCONSUMER XINFO|CONSUMERS XINFO|GROUPS").companion(Companion::Dead, "XADD XDEL XACK XCLAIM XPENDING XRANGE XGROUP|DELCONSUMER").only(has_groups).ttl_in(TtlPlace::Script);
    DEAD_LETTERS = dead("dead_letters", Read, "XRANGE $1 COUNT $2", Shape::DeadLetters).takes(&[P::Ids, P::Count]);
    RETRY_DEAD_LETTER = dead("retry_dead_letter", Consume, "XCLAIM", Flag).takes(&[P::Id]).script(&lua::REDRIVE, "retry $1").also("XRANGE XACK XGROUP|CREATE XPENDING");
    DISCARD_DEAD_LETTER = dead("discard_dead_letter", Consume, "XDEL", Flag).takes(&[P::Id]).script(&lua::REDRIVE, "discard $1").also("XRANGE XACK");

    PUBLISH = row("publish", Write, CHANNEL, "PUBLISH $1", Count).takes(&[P::Value]).only(|e| !e.is_sharded).twice(Repeats);
    PUBLISH_SHARDED = Operation { words: "SPUBLISH $1", ..*PUBLISH }.only(|e| e.is_sharded);
    SUBSCRIBE = row("subscribe", Consume, CHANNEL, "SUBSCRIBE", Nothing).also("UNSUBSCRIBE").only(|e| !e.is_sharded);
    SUBSCRIBE_SHARDED = row("subscribe", Consume, CHANNEL, "SSUBSCRIBE", Nothing).also("SUNSUBSCRIBE").only(|e| e.is_sharded);
    SUBSCRIBE_ALL = row("subscribe_all", Consume, CHANNEL, "PSUBSCRIBE", Nothing).also("PUNSUBSCRIBE").only(|e| !e.is_sharded && e.has_params);
}

/// The row that lists the keys, or the open channels, of an entry.
pub const fn listing(kind: Kind, is_sharded: bool) -> &'static Operation {
    match kind {
        Channel if is_sharded => LIST_SHARD_CHANNELS,
        Channel => LIST_CHANNELS,
        _ => LIST_KEYS,
    }
}

/// A call of a script that the registry declares. No entry has it, and its text says what it sends.
pub const SCRIPT: &Operation = &row("script", Write, &[], "", Nothing);

/// What runs in place of a row whose list of items is empty. It changes nothing, and its reply
/// only tells whether a cached collection is there.
pub const NO_ITEMS: &Operation = &row("", Read, COLLECTIONS, "EXISTS", Nothing).on(Extent::Part);

fn is_kv(entry: &Facts) -> bool {
    entry.role == Role::Kv
}

fn is_whole(entry: &Facts) -> bool {
    entry.is_whole_collection()
}

fn is_sliding(entry: &Facts) -> bool {
    entry.ttl_from == TtlFrom::Access
}

fn has_groups(entry: &Facts) -> bool {
    entry.has_groups
}

/// Approximate trimming removes a hundred entries at a time, which suits only a long stream.
fn is_capped(entry: &Facts) -> bool {
    entry.is_lossy && entry.ttl == Ttl::None && matches!(entry.retain, Retain::Len(1000..))
}

type Text = &'static str;
type Kinds = &'static [Kind];

/// An operation on the key itself, which leaves the TTL alone.
const fn row(name: Text, access: Access, kinds: Kinds, words: Text, reply: Shape) -> Operation {
    Operation {
        name,
        access,
        change: Change::None,
        is_lookup: false,
        params: &[],
        reply,
        is_paged: false,
        waiting: None,
        if_empty: None,
        kinds,
        only: |_| true,
        words,
        script: None,
        others: "",
        companion: None,
        extent: Extent::Key,
        ttl_place: TtlPlace::Nowhere,
        resend: Resend::Safe,
    }
}

/// A read of what a key holds, which restarts the TTL if the entry says so.
const fn read(name: Text, kinds: Kinds, words: Text, reply: Shape) -> Operation {
    row(name, Read, kinds, words, reply).on(Extent::Part).ttl_in(TtlPlace::Script)
}

const fn write(name: Text, kinds: Kinds, words: Text, change: Change, reply: Shape) -> Operation {
    let extent = match change {
        Merges => Extent::Part,
        Shrinks => Extent::ExistingPart,
        _ => Extent::Key,
    };
    let ttl_place = if matches!(change, Deletes) { TtlPlace::Nowhere } else { TtlPlace::Script };
    Operation { change, extent, ttl_place, ..row(name, Write, kinds, words, reply) }
}

/// A write that can create a collection from a part, which a whole one must never be.
const fn add(name: Text, kinds: Kinds, words: Text, reply: Shape) -> Operation {
    write(name, kinds, words, Merges, reply).only(|e| !is_whole(e))
}

const fn remove(name: Text, kinds: Kinds, words: Text, reply: Shape) -> Operation {
    write(name, kinds, words, Shrinks, reply)
}

const fn pop(name: Text, kinds: Kinds, words: Text, item: &'static Shape) -> Operation {
    remove(name, kinds, words, Optional(item)).twice(Loses)
}

const fn pop_many(name: Text, kinds: Kinds, words: Text, item: &'static Shape) -> Operation {
    remove(name, kinds, words, Each(item)).takes(&[P::Count]).twice(Loses)
}

const fn pages(name: Text, kinds: Kinds, words: Text) -> Operation {
    let row = read(name, kinds, words, Shape::contents(kinds[0])).only(|e| !is_whole(e));
    Operation { is_paged: true, ..row }
}

/// Pages are no snapshot, so a whole collection is read with one command.
const fn at_once(name: Text, kinds: Kinds) -> Operation {
    read(name, kinds, kinds[0].read_command(), Contents).lookup().only(is_whole)
}

/// The cache fill sends its commands. The first is the read command of the entry's kind.
const fn load(name: Text) -> Operation {
    write(name, DATA, "GET", Fills, Contents)
        .also("MGET EXISTS UNLINK PTTL PEXPIRE EVAL EVALSHA")
        .companion(Companion::Lease, "SET GET MGET UNLINK PEXPIRE EVAL EVALSHA")
        .only(|e| e.has(Companion::Lease))
        .ttl_in(TtlPlace::Command)
        .lookup()
}

const fn meter(name: Text, command: Text, words: Text, reply: Shape) -> Operation {
    write(name, &[Meter], command, Merges, reply)
        .script(&lua::METER, words)
        .also("GET INCRBY DECRBY PTTL")
        .companion(Companion::Receipts, "HGET HSET HDEL HRANDFIELD PEXPIRE PEXPIRETIME PTTL")
        .twice(Deduplicated)
}

const fn dead(name: Text, access: Access, words: Text, reply: Shape) -> Operation {
    row(name, access, STREAM, words, reply)
        .companion(Companion::Dead, "")
        .on(Extent::Companion)
        .only(has_groups)
}

impl Operation {
    const fn takes(self, params: &'static [P]) -> Self {
        Self { params, ..self }
    }

    const fn returns(self, reply: Shape) -> Self {
        Self { reply, ..self }
    }

    const fn script(self, script: &'static Script, words: Text) -> Self {
        Self { script: Some((script, words)), ..self }
    }

    const fn also(self, others: Text) -> Self {
        Self { others, ..self }
    }

    const fn companion(self, kind: Companion, commands: Text) -> Self {
        Self { companion: Some((kind, commands)), ..self }
    }

    const fn only(self, only: fn(&Facts) -> bool) -> Self {
        Self { only, ..self }
    }

    const fn lookup(self) -> Self {
        Self { is_lookup: true, ..self }
    }

    const fn on(self, extent: Extent) -> Self {
        Self { extent, ..self }
    }

    const fn ttl_in(self, ttl_place: TtlPlace) -> Self {
        Self { ttl_place, ..self }
    }

    const fn twice(self, resend: Resend) -> Self {
        Self { resend, ..self }
    }

    const fn or_if_empty(self, row: &'static Self) -> Self {
        Self { if_empty: Some(row), ..self }
    }

    /// The form of a write for a whole collection, which changes nothing if that is missing.
    const fn if_present(self, name: Text) -> Self {
        Self { name, ..self }.only(is_whole).on(Extent::ExistingPart)
    }

    /// The form of a pop that waits. A blocked pop cannot revoke a lease, so a whole collection has none.
    const fn within(self, name: Text, blocking: Text, put_back: Text) -> Self {
        let waiting = Some(Waiting { blocking, put_back });
        Self { name, waiting, ..self }.takes(&[P::Timeout]).only(|e| !is_whole(e))
    }
}
