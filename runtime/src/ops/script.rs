//! The Lua scripts. Their sources are in `src/lua`.

use std::sync::OnceLock;

use redis::{Cmd, RedisResult, Value};

use super::Request;

pub(crate) struct Script {
    pub source: &'static str,
    pub is_read_only: bool,
    digest: OnceLock<String>,
}

macro_rules! scripts {
    ($($name:ident = $is_read_only:literal, $($part:literal),+;)*) => {$(
        pub(crate) static $name: Script = Script {
            source: concat!($(include_str!(concat!("../lua/", $part, ".lua"))),+),
            is_read_only: $is_read_only,
            digest: OnceLock::new(),
        };
    )*};
}

scripts! {
    COMMAND = false, "expiry", "chunks", "command";
    SET = false, "expiry", "set";
    IF_EQUAL = false, "expiry", "if_equal";
    DELETE = false, "delete";
    SET_RECORD = false, "expiry", "chunks", "set_record";
    GET_FIELD = true, "get_field";
    TOUCH_FIELD = false, "expiry", "get_field";
    INCREMENT = false, "expiry", "increment";
    LEASE = false, "stored", "lease";
    FILL = false, "expiry", "chunks", "stored", "fill";
    METER = false, "expiry", "integers", "meter";
    APPEND = false, "expiry", "append";
    JOIN = false, "join";
    CLAIM = false, "claim";
    SETTLE = false, "settle";
    REVIVE = false, "revive";
}

impl Script {
    /// Starts a call. The caller adds the arguments.
    pub fn call(&'static self, keys: &[&str]) -> Request {
        let mut command = Cmd::with_capacity(12, 256);
        command.arg(if self.is_read_only { "EVALSHA_RO" } else { "EVALSHA" });
        command.arg(
            self.digest.get_or_init(|| sha1_smol::Sha1::from(self.source).digest().to_string()),
        );
        command.arg(keys.len()).arg(keys);
        Request { command, script: Some(self), is_cache_get: false }
    }
}

pub(crate) fn is_missing(reply: &RedisResult<Value>) -> bool {
    match reply {
        Ok(Value::ServerError(error)) => error.code() == "NOSCRIPT",
        Ok(_) => false,
        Err(error) => error.code() == Some("NOSCRIPT"),
    }
}
