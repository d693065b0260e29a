//! The Lua scripts. Their sources are in `src/lua`.

use std::sync::OnceLock;

/// A Lua script.
#[derive(Debug)]
pub struct Script {
    /// The name of its constant. A script that a registry declares has none.
    pub name: &'static str,
    /// The names of the files that it is joined from.
    pub parts: &'static [&'static str],
    /// Its text.
    pub source: &'static str,
    /// Whether it only reads.
    pub is_read_only: bool,
    /// Whether it begins with `expiry.lua`, and so takes that file's three arguments first.
    pub takes_ttl: bool,
    #[cfg_attr(not(feature = "redis"), expect(dead_code))]
    digest: OnceLock<String>,
}

impl Script {
    /// A script that may write, unless `is_read_only`.
    pub const fn new(source: &'static str, is_read_only: bool) -> Self {
        Self {
            name: "",
            parts: &[],
            source,
            is_read_only,
            takes_ttl: false,
            digest: OnceLock::new(),
        }
    }

    #[cfg(feature = "redis")]
    pub(crate) fn digest(&self) -> &str {
        self.digest.get_or_init(|| sha1_smol::Sha1::from(self.source).digest().to_string())
    }
}

/// Each line has a script's name, whether it only reads, and the files that it is joined from.
macro_rules! scripts {
    ($($name:ident = $is_read_only:literal, $($part:literal),+;)*) => {
        $(
            #[doc = concat!($(" `", $part, ".lua`"),+)]
            pub static $name: Script = Script {
                name: stringify!($name),
                parts: &[$($part),+],
                source: concat!($(include_str!(concat!("../lua/", $part, ".lua"))),+),
                is_read_only: $is_read_only,
                takes_ttl: matches!([$($part),+][0].as_bytes(), b"expiry"),
                digest: OnceLock::new(),
            };
        )*

        /// Every script.
        pub static ALL: &[&Script] = &[$(&$name),*];
    };
}

scripts! {
    COMMAND = false, "expiry", "chunks", "command";
    SET = false, "expiry", "set";
    IF_EQUAL = false, "expiry", "if_equal";
    TOUCH = false, "expiry", "touch";
    SET_RECORD = false, "expiry", "chunks", "set_record";
    SET_FIELD = false, "expiry", "set_field";
    GET_FIELD = true, "get_field";
    TOUCH_FIELD = false, "expiry", "get_field";
    UPDATE_STRING = false, "expiry", "if_unchanged", "set";
    UPDATE_RECORD = false, "expiry", "if_unchanged", "chunks", "set_record";
    INCREMENT = false, "expiry", "increment";

    FILL_STRINGS = false, "fill_strings";
    FILL = false, "expiry", "chunks", "whole", "fill";
    REFILL = false, "expiry", "chunks", "whole", "refill", "fill";
    TURN = false, "turn";
    LAG = false, "lag";
    GENERATION = false, "generation";
    STAMP = false, "stamp";
    RENEW = false, "renew";
    READ_WHOLE = true, "chunks", "read_whole";
    REPLACE = false, "expiry", "chunks", "whole", "replace";
    COMMAND_IF_PRESENT = false, "expiry", "chunks", "whole", "if_present", "command";
    INCREMENT_IF_PRESENT = false, "expiry", "whole", "if_present", "increment";

    METER = false, "expiry", "integers", "receipts", "meter";
    CHARGE = false, "integers", "charges", "charge";
    CONFIRM_CHARGE = false, "charges", "confirm_charge";

    LIMIT = false, "limit";
    LOCK = false, "lock";

    APPEND = false, "expiry", "named", "retention", "append";
    TRIM_ON_OOM = false, "named", "retention", "trim_on_oom";
    BACKLOG = true, "named", "backlog";
    JOIN = false, "named", "join";
    CLAIM = false, "named", "queues", "order", "claim";
    REPORT = false, "named", "queues", "order", "report";
    LEAVE = false, "queues", "leave";
    REDRIVE = false, "redrive";
}
