//! The Lua scripts. Their sources are in `src/lua`.

use std::sync::OnceLock;

/// A Lua script.
#[derive(Debug)]
pub struct Script {
    pub(super) source: &'static str,
    pub(crate) is_read_only: bool,
    digest: OnceLock<String>,
}

impl Script {
    /// A script that may write, unless `is_read_only`.
    pub const fn new(source: &'static str, is_read_only: bool) -> Self {
        Self { source, is_read_only, digest: OnceLock::new() }
    }

    pub(super) fn digest(&self) -> &str {
        self.digest.get_or_init(|| sha1_smol::Sha1::from(self.source).digest().to_string())
    }
}

macro_rules! scripts {
    ($($name:ident = $is_read_only:literal, $($part:literal),+;)*) => {$(
        pub(crate) static $name: Script =
            Script::new(concat!($(include_str!(concat!("../lua/", $part, ".lua"))),+), $is_read_only);
    )*};
}

scripts! {
    COMMAND = false, "expiry", "chunks", "command";
    SET = false, "expiry", "set";
    IF_EQUAL = false, "expiry", "if_equal";
    TOUCH = false, "expiry", "touch";
    SET_RECORD = false, "expiry", "chunks", "set_record";
    GET_FIELD = true, "get_field";
    TOUCH_FIELD = false, "expiry", "get_field";
    INCREMENT = false, "expiry", "increment";
    FILL_STRINGS = false, "fill_strings";
    FILL_RECORD = false, "expiry", "chunks", "fill_record";
    METER = false, "expiry", "integers", "receipts", "meter";

    APPEND = false, "expiry", "named", "retention", "append";
    TRIM_ON_OOM = false, "named", "retention", "trim_on_oom";
    BACKLOG = true, "named", "backlog";
    JOIN = false, "named", "join";
    CLAIM = false, "queues", "claim";
    REPORT = false, "queues", "report";
    LEAVE = false, "queues", "leave";
    REVIVE = false, "revive";
}
