//! Every field, by the mapping that has it.

use keyplan_runtime::Role::{Cache, External, Kv, Limit, Lock, Meter, Pubsub, Stream};
use keyplan_runtime::v3::codec::{NoneAs, UnixTime};
use keyplan_runtime::{Compressor, IfDown, SingleFlight, TtlFrom};

use super::Expects::{
    Duration, Flag, Listed, Mapping, Name, Named, NamedEntries, NamedTexts, Names, Number, Pattern,
    Size, Text, Texts, Type, Value, Waivers, Word,
};
use super::Namespace::{Entry, Parameter, Script, Service};
use super::{FieldSpec, MappingSpec};
use crate::model::{Mode, ROLES, STRUCTURES, Transport, Unknown};

pub const TTL_FROMS: [(&str, TtlFrom); 3] =
    [("write", TtlFrom::Write), ("create", TtlFrom::Create), ("access", TtlFrom::Access)];
/// Each with the unit of a timestamp, if it has one.
pub const STORED_FORMS: [(&str, Option<UnixTime>); 3] =
    [("string", None), ("seconds", Some(UnixTime::Seconds)), ("millis", Some(UnixTime::Millis))];
pub const NONE_FORMS: [(&str, NoneAs); 3] =
    [("absent", NoneAs::Absent), ("null", NoneAs::Null), ("empty", NoneAs::Empty)];
pub const UNKNOWNS: [(&str, Unknown); 3] =
    [("ignore", Unknown::Ignore), ("reject", Unknown::Reject), ("keep", Unknown::Keep)];
/// Each with whether it is JSON.
pub const ENCODINGS: [(&str, bool); 2] = [("json", true), ("plain", false)];
/// Each with whether the union has a tag field.
pub const TAGGINGS: [(&str, bool); 2] = [("internal", true), ("external", false)];
/// Each with whether a new group skips the events that are there.
pub const STARTS: [(&str, bool); 2] = [("beginning", false), ("new", true)];
pub const IF_DOWNS: [(&str, IfDown); 2] = [("allow", IfDown::Allow), ("deny", IfDown::Deny)];
pub const SINGLE_FLIGHTS: [(&str, SingleFlight); 2] =
    [("process", SingleFlight::Process), ("fleet", SingleFlight::Fleet)];
pub const COMPRESSORS: [(&str, Compressor); 2] =
    [("zstd", Compressor::Zstd), ("gzip", Compressor::Gzip)];
pub const MODES: [(&str, Mode); 2] = [("broadcast", Mode::Broadcast), ("keys", Mode::Keys)];
pub const TRANSPORTS: [(&str, Transport); 2] =
    [("resp3", Transport::Resp3), ("redirect", Transport::Redirect)];

/// Each row is `name: what it expects, "its documentation"`, and then any roles that it is for.
macro_rules! fields {
    ($($name:ident: $expects:expr, $doc:literal $(for $($role:ident)+)?;)*) => {
        &[$(FieldSpec::new(stringify!($name), $expects, $doc)$(.only(&[$($role),+]))?),*]
    };
}

/// Each row is `NAME "noun" or shorthand = groups of fields`.
macro_rules! mappings {
    ($($name:ident $noun:literal $(or $shorthand:expr)? => [$($group:expr),*];)*) => {$(
        pub static $name: MappingSpec = MappingSpec {
            noun: $noun,
            shorthand: mappings!(@optional $($shorthand)?),
            groups: &[$($group),*],
        };
    )*};
    (@optional) => { None };
    (@optional $shorthand:expr) => { Some($shorthand) };
}

mappings! {
    REGISTRY "the registry" => [TOP, SECTIONS];
    INCLUDED "an included file" => [SECTIONS];
    OUTPUT "`output`" => [fields! {
        rust: Text, "The Rust file. Without `output`, it is `../src/keys.rs`.";
        typescript: Text, "The TypeScript file.";
        python: Text, "The Python file.";
        markdown: Text, "The inventory. Without `output`, it is `INVENTORY.md`.";
    }];
    SCAN "`scan`" => [fields! {
        exclude: Texts, "Globs of the files and folders that `scan` skips.";
        clients: Texts, "The names of your own Redis clients and wrappers.";
        baseline: Text, "The file of known findings. The default is `scan-baseline.json`.";
    }];

    TYPE "a type" or Type => [CONSTRAINED, VALUES, FIELDS, VARIANTS, DESCRIPTION];
    VALUE "a value" or Type => [CONSTRAINED, VALUES, FIELDS, VARIANTS, DESCRIPTION, SHOWN];
    PARAMETER "a parameter" or Type => [CONSTRAINED, VALUES, DESCRIPTION, SHOWN];
    FIELD "a field" or Type => [CONSTRAINED, VALUES, FIELDS, VARIANTS, DESCRIPTION, SHOWN, ENCODING, RUST_NAME, PYTHON_NAME, fields! {
        default: Value, "The value of the field when it is absent.";
        none_as: Word(&NONE_FORMS), "How `None` is written. The default is `absent`.";
    }];
    NAMED_TYPE "a named type" or Type => [CONSTRAINED, VALUES, FIELDS, VARIANTS, FOREIGN, RUST_TYPE, DESCRIPTION, SHOWN, RUST_NAME, TYPESCRIPT_NAME, PYTHON_NAME, ALLOW];
    NEWTYPE "a newtype" or Type => [CONSTRAINED, RUST_TYPE, DESCRIPTION, SHOWN, RUST_NAME, TYPESCRIPT_NAME, PYTHON_NAME, ALLOW];
    ENUM "an enum" => [VALUES, RUST_TYPE, DESCRIPTION, SHOWN, RUST_NAME, TYPESCRIPT_NAME, PYTHON_NAME, ALLOW];
    RECORD "a record" => [FIELDS, DESCRIPTION, SHOWN, RUST_NAME, TYPESCRIPT_NAME, PYTHON_NAME, ALLOW];
    UNION "a union" => [VARIANTS, FIELDS, DESCRIPTION, SHOWN, RUST_NAME, TYPESCRIPT_NAME, PYTHON_NAME, ALLOW];
    EXTERN "an extern type" => [FOREIGN, DESCRIPTION, SHOWN, RUST_NAME, TYPESCRIPT_NAME, PYTHON_NAME, ALLOW];
    ENUM_VALUE "an enum's value" => [DESCRIPTION, RUST_NAME, PYTHON_NAME];
    VARIANT "a variant" or Type => [DESCRIPTION, RUST_NAME, PYTHON_NAME, fields! {
        fields: Named(&FIELD), "The variant's own fields, or the name of a record that has them.";
    }];

    ENTRY "an entry" => [ENTRY_FIELDS, DESCRIPTION, RUST_NAME, TYPESCRIPT_NAME, PYTHON_NAME, ALLOW];
    TTL "`ttl`" or Duration => [fields! {
        max: Duration, "The longest TTL that the caller may pass, or `none`.";
        default: Duration, "The TTL when the caller passes none.";
        optional: Flag, "`true` lets the caller ask for a key that never expires.";
    }];
    STALE "`stale`" => [fields! {
        while_loading: Duration, "For this long after the TTL, the old value is given at once, and one caller refreshes it.";
        if_error: Duration, "For this long after the TTL, a failed load gives the old value.";
    }];
    COMPRESSION "`compression`" or Word(&COMPRESSORS) => [fields! {
        with: Word(&COMPRESSORS), "The format that is written.";
        over: Size, "A value of up to this size stays plain. The default is `1KiB`.";
    }];
    RETAIN "`retain`" or Word(&[("all", ())]) => [fields! {
        len: Number, "About how many events to keep.";
        age: Duration, "How long to keep an event.";
        lossy: Flag, "`true` also trims the events that a group has not acknowledged.";
    }];
    GROUP "a group" => [DESCRIPTION, RUST_NAME, fields! {
        service: Name(Service), "The service that consumes.";
        retry_after: Duration, "The wait before the first retry, `30s` by default. It doubles, up to an hour.";
        max_attempts: Number, "The attempts before an event becomes a dead letter, 16 by default.";
        timeout: Duration, "How long one attempt may take, or `none`. The default is `30m`.";
        start: Word(&STARTS), "`new` makes a new group skip the events that are already there.";
        ordered_by: Text, "A field of the event. Events with the same value are handled one at a time, in order.";
    }];

    SCOPE "a scope" => [DESCRIPTION, RUST_NAME, TYPESCRIPT_NAME, PYTHON_NAME, ALLOW, fields! {
        entries: Names(Entry), "The caches that are invalidated together.";
        params: Names(Parameter), "The parameters that say which of their keys go. Without any, all of them do.";
    }];

    SCRIPT "a script" => [DESCRIPTION, RUST_NAME, TYPESCRIPT_NAME, PYTHON_NAME, ALLOW, fields! {
        file: Text, "The Lua file, relative to this one.";
        lua: Text, "The Lua itself, in place of a file.";
        keys: NamedEntries, "`KEYS`, in order: a name and an entry for each. The last may be a `list<entry>`.";
        writes: Texts, "The names of the keys that it may write. With none, it runs read-only.";
        keeps_ttl: Texts, "The names of the written keys that get a TTL only if they have none.";
        publishes: Names(Entry), "The channel entries that it publishes to.";
        args: Named(&ARGUMENT), "`ARGV`, in order: a name and a type for each. A list is one argument for each item.";
        returns: Mapping(&TYPE), "The type of its result. Without it, the result is ignored.";
        commands: Texts, "The commands that it calls whose names cannot be read from its text.";
    }];
    ARGUMENT "an argument" or Type => [CONSTRAINED, VALUES, FIELDS, VARIANTS, DESCRIPTION, ENCODING, RUST_NAME];

    SERVICE "a service" => [DESCRIPTION, RUST_NAME, TYPESCRIPT_NAME, PYTHON_NAME, ALLOW, fields! {
        reads: Names(Entry), "The entries that it reads, subscribes to or consumes.";
        writes: Names(Entry), "The entries that it writes, publishes or appends to.";
        lists: Names(Entry), "The entries whose keys or open channels it lists. Its ACL then allows `SCAN` or `PUBSUB`.";
        runs: Names(Script), "The scripts that it runs. Its ACL allows their commands.";
        near_cache: Mapping(&NEAR_CACHE), "Values that it holds in memory, which Redis keeps current.";
    }];
    NEAR_CACHE "a near cache" => [fields! {
        entries: Names(Entry), "The `cache` and `kv` entries to hold.";
        mode: Word(&MODES), "`broadcast`, the default, tracks keys by prefix. `keys` tracks each key that was read.";
        transport: Word(&TRANSPORTS), "`redirect` is for a server without RESP3.";
        write_through: Flag, "`true` makes a `set` update the local copy too.";
        max_size: Size, "The bound on its memory, `64MiB` by default.";
        max_age: Duration, "How long a copy may live, `5m` by default.";
        prefixes: Texts, "The tracking prefixes, in place of the derived ones.";
    }];
}

static TOP: &[FieldSpec] = fields! {
    version: Number, "The version of the registry language, which is `1`.";
    name: Text, "The title of the inventory.";
    description: Text, "The introduction of the inventory.";
    include: Texts, "Paths or globs of more files, relative to this one.";
    output: Mapping(&OUTPUT), "The files that `keyplan gen` writes, relative to this one.";
    cluster: Flag, "`false` lets scripts and transactions span slots. Using a cluster is then an error.";
    scan: Mapping(&SCAN), "What `scan` skips, and what it takes for a client.";
    prefix: Pattern, "A pattern put before every key and channel, such as \"{env}:\".";
};

static SECTIONS: &[FieldSpec] = fields! {
    params: Named(&PARAMETER), "The type of each parameter, for every pattern.";
    types: Named(&NAMED_TYPE), "The named types.";
    entries: Named(&ENTRY), "The keys, channels and streams.";
    scopes: Named(&SCOPE), "Sets of caches that one call invalidates.";
    scripts: Named(&SCRIPT), "Your own Lua scripts.";
    services: Named(&SERVICE), "Which program reads and writes what.";
    accept: NamedTexts, "The changes that `keyplan diff` lets pass: each id with its reason.";
};

static ENTRY_FIELDS: &[FieldSpec] = fields! {
    role: Word(&ROLES), "What the entry is for.";
    key: Pattern, "The pattern of the key, such as \"user:{user_id}:cart\"." for Cache Kv Meter Stream Limit Lock External;
    channel: Pattern, "The pattern of the channel." for Pubsub External;
    params: Named(&PARAMETER), "The type of each parameter, for this pattern only.";
    value: Mapping(&VALUE), "The type of the value, the member, the message or the event." for Cache Kv Pubsub Stream;
    structure: Word(&STRUCTURES), "The Redis structure. The default is `string`." for Cache Kv External;
    encoding: Word(&ENCODINGS), "`json` stores a scalar as JSON, not as plain text." for Cache Kv Pubsub;
    max_size: Size, "The largest encoded value or member, `32MiB` by default." for Cache Kv Pubsub Stream;
    ttl: Mapping(&TTL), "A duration, `none`, or a bound on what the caller passes." for Cache Kv Meter Stream Lock;
    ttl_from: Word(&TTL_FROMS), "When the TTL starts. The default is at each `write`." for Cache Kv Meter;
    source: Text, "Where the truth lives. `none`: a loss is harmless. `self`: Redis has the only copy." for Cache Kv Meter Pubsub Stream;
    jitter: Text, "Shortens each TTL by a random share up to this, such as `10%`." for Cache;
    ttl_if_none: Duration, "How long a cache of an optional value keeps \"not found\"." for Cache;
    invalidates: Names(Entry), "The caches whose key with the same parameters is deleted when this one changes." for Cache;
    partial: Flag, "`true` declares a cached collection that is filled piece by piece." for Cache;
    stale: Mapping(&STALE), "For how long after the TTL the old value is still given out." for Cache;
    single_flight: Word(&SINGLE_FLIGHTS), "`fleet` makes other processes wait for a load too. The default is `process`." for Cache;
    source_lag: Duration, "For this long after an invalidation, loads are not stored. It is for a source behind a replica." for Cache;
    compression: Mapping(&COMPRESSION), "Compresses the large values of a string key, with `zstd` or `gzip`." for Cache Kv;
    rate: Text, "How much is allowed, such as `100/1m`, or `caller`." for Limit;
    burst: Number, "Makes the limit a token bucket of this size." for Limit;
    if_down: Word(&IF_DOWNS), "The answer while Redis is down. Without it, the call fails." for Limit;
    default: Value, "What a read of a missing string key returns." for Kv;
    dedupe: Duration, "How long a meter remembers an operation, so that a retry counts once, or `none`." for Meter;
    sharded: Flag, "`true` uses a cluster's sharded pub/sub." for Pubsub;
    retain: Mapping(&RETAIN), "`all`, or how much of the stream to keep." for Stream;
    groups: Named(&GROUP), "The consumer groups." for Stream;
    yields_to: Names(Entry), "The entries whose keys this one refuses, or `all`.";
    prefix: Flag, "`false` leaves out the registry's prefix.";
    sensitive: Flag, "`true` hides its parameters and its value wherever they are printed.";
    owner: Text, "The team that answers for it.";
    deprecated: Text, "Why it should no longer be used.";
};

static CONSTRAINED: &[FieldSpec] = fields! {
    type: Mapping(&TYPE), "A built-in or named type, such as `u64`, `string?` or `list<Voice>`.";
    min: Number, "The least number.";
    max: Number, "The greatest number.";
    min_len: Number, "The fewest characters, bytes or items.";
    max_len: Number, "The most characters, bytes or items.";
    pattern: Text, "A regular expression that the whole text must match.";
    as: Word(&STORED_FORMS), "`string` puts an integer in quotes. `seconds` and `millis` store a timestamp as Unix time.";
};

static VALUES: &[FieldSpec] = fields! {
    enum: Listed(&ENUM_VALUE), "The values of an enum.";
};

static FIELDS: &[FieldSpec] = fields! {
    fields: Named(&FIELD), "The fields of a record, or those that all variants of a union share.";
    unknown_fields: Word(&UNKNOWNS), "What a read does with a field that is not declared. The default is `ignore`.";
};

static VARIANTS: &[FieldSpec] = fields! {
    tag: Text, "The field that names the variant of a union.";
    tagging: Word(&TAGGINGS), "`external` writes a union as serde does by default, with no tag field.";
    variants: Named(&VARIANT), "The variants of a union. Each has fields, or names a record.";
};

static FOREIGN: &[FieldSpec] = fields! {
    extern: Text, "The path of your own Rust type, which serde stores as JSON.";
    typescript: Text, "A Standard Schema that checks it in TypeScript, as in \"./schemas.js#Voice\".";
    python: Text, "A pydantic model that checks it in Python, as in \"app.models:Voice\".";
    codec: Text, "The path of a Rust type that implements `BytesCodec` for the extern type.";
};

static RUST_TYPE: &[FieldSpec] = fields! {
    rust_type: Text, "The path of your own type for a scalar or an enum. It has `Display` and `FromStr`.";
};

static DESCRIPTION: &[FieldSpec] = fields! {
    description: Text, "Its documentation, for generated code and the inventory.";
};

static SHOWN: &[FieldSpec] = fields! {
    example: Value, "A value for the inventory to show. It must fit the type.";
    sensitive: Flag, "`true` hides it wherever it is printed.";
};

static ENCODING: &[FieldSpec] = fields! {
    encoding: Word(&ENCODINGS), "`json` stores a scalar as JSON, not as plain text.";
};

static RUST_NAME: &[FieldSpec] = fields! {
    rust_name: Text, "The name in Rust, in place of the derived one.";
};

static TYPESCRIPT_NAME: &[FieldSpec] = fields! {
    typescript_name: Text, "The name in TypeScript, in place of the derived one.";
};

static PYTHON_NAME: &[FieldSpec] = fields! {
    python_name: Text, "The name in Python, in place of the derived one.";
};

static ALLOW: &[FieldSpec] = fields! {
    allow: Waivers, "The lints to waive, each with its reason.";
};
