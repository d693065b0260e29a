//! What an operation takes, and what it returns.

use crate::schema::spec::Kind;

/// A parameter of an operation. In a row's words, `$1` stands for the words of the first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Param {
    /// A value of the entry.
    Value,
    /// Any number of values.
    Values,
    /// A member of a set or a sorted set, which may keep the bytes that it was read from.
    Member,
    /// Any number of members.
    Members,
    /// Any number of members with their scores. Each score is sent before its member.
    ScoredMembers,
    /// A name in a map.
    Name,
    /// Any number of names.
    Names,
    /// Any number of names with their values.
    Items,
    /// A record. It is sent as the number of declared fields that it lacks, their names, and its fields.
    Record,
    /// The name of a record's declared field.
    Field,
    /// The value of that field. One that is left out of a hash adds no word.
    FieldValue,
    /// A whole collection. It is sent as the kind's write command, with its arguments.
    Contents,
    /// An event of a stream, sent as its fields.
    Event,
    /// A finite score.
    Score,
    /// A range of scores, sent as its two ends.
    Scores,
    /// A range of ranks, sent as its two ends.
    Ranks,
    /// How many items to take, up to 2^32 - 1.
    Count,
    /// A count, sent as the ranks of that many first items.
    First,
    /// A count, sent as the ranks of that many last items.
    Last,
    /// A count, sent as the ranks of all items but that many last ones.
    AllButLast,
    /// A signed amount to add, sent as the first six arguments of `increment.lua`.
    Increment,
    /// What a meter gains, up to the largest `i64`.
    Amount,
    /// What a meter loses. More than the largest `i64` counts as that.
    Deduction,
    /// The most that a meter may reach.
    Limit,
    /// The size of what is billed, from 1.
    Unit,
    /// The id of a meter's operation, sent after the life of its receipt. Without one, it is random.
    OperationId,
    /// What a missing count starts from, if not from 0.
    Start,
    /// What a limit is asked for. It is sent with the rate, as the arguments of `limit.lua`.
    Cost,
    /// The random text by which a lock's holder knows its key.
    Token,
    /// What a read of the whole key has returned, sent as the arguments of `if_unchanged.lua`.
    Stored,
    /// The id of a stream's entry.
    Id,
    /// A range of ids, sent as its two ends.
    Ids,
    /// A range of ids, sent with its last end first.
    IdsBackwards,
    /// The name of a declared group.
    Group,
    /// How long to wait for an item. It is not sent with the first attempt.
    Timeout,
}

/// The form of a reply, and what it means. After a miss the reply is nil, which any shape reads as
/// nothing, `false`, 0 or an empty list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// It says only that the operation ran.
    Nothing,
    /// Yes or no.
    Flag,
    /// A whole number.
    Count,
    /// A score.
    Score,
    /// A duration in milliseconds. A negative one is checked into nil.
    Millis,
    /// The id of a stream's entry.
    Id,
    /// A name in a map, or a key.
    Text,
    /// A value of the entry.
    Value,
    /// A member, which keeps its bytes if it has more than one spelling.
    Member,
    /// A value that has left Redis. If it is invalid, the error keeps its bytes.
    Removed,
    /// A record or an event, as names and values in turn.
    Record,
    /// A list of the one field that was asked for.
    Field,
    /// All that a key holds. [`Shape::contents`] has its shape for each kind.
    Contents,
    /// A meter's stored count. It is checked into a count.
    Tally,
    /// The status and the integer of `increment.lua`. It is checked into a value, or nil.
    Sum,
    /// The reply of `if_equal.lua`. It is checked into a flag.
    Matched,
    /// The reply of `meter.lua`. It is checked into these parts, and then the flag `replayed`.
    /// A part without a name is left out of the result.
    Metered(&'static [(&'static str, Shape)]),
    /// Named parts, in order.
    Struct(&'static [(&'static str, Shape)]),
    /// A stream's entries: each id, with its event or the reason why that is invalid.
    Entries,
    /// A stream's dead letters.
    DeadLetters,
    /// Two parts. In a list, the parts of all pairs follow each other.
    Pair(&'static Shape, &'static Shape),
    /// Nothing if the reply is nil or empty. A `kv` with a default reads that instead.
    Optional(&'static Shape),
    /// A list that is valid only if all its items are.
    List(&'static Shape),
    /// A list whose items each have a result of their own.
    Each(&'static Shape),
    /// A list with one item for each that the caller passed.
    PerItem(&'static Shape),
}

impl Shape {
    /// The shape of all that a key of this kind holds.
    pub const fn contents(kind: Kind) -> Self {
        match kind {
            Kind::Record => Self::Record,
            Kind::Map => Self::List(&Self::Pair(&Self::Text, &Self::Value)),
            Kind::Set => Self::List(&Self::Member),
            Kind::SortedSet => Self::List(&Self::Pair(&Self::Member, &Self::Score)),
            Kind::List => Self::List(&Self::Value),
            _ => Self::Value,
        }
    }
}
