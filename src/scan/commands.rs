//! Redis's commands, as they turn up in users' code.

use std::ops::Deref;
use std::sync::LazyLock;

use foldhash::HashMap;

use super::front_end::is_among;
use crate::commands;

/// Maps, emitters and files have methods of these names.
const EVERYDAY: &str = "APPEND COPY DECR DEL DIGEST DUMP EVAL EXISTS EXPIRE GET GETBIT GETRANGE GETSET
    INCR KEYS MGET MOVE MSET PERSIST PUBLISH PUBSUB RENAME RESTORE SCAN SET SETBIT SETRANGE SORT STRLEN
    SUBSCRIBE SUBSTR TOUCH TTL TYPE UNLINK UNSUBSCRIBE WATCH BITCOUNT BITFIELD BITPOS
    EXPIREAT EXPIRETIME INCRBY DECRBY XRANGE ZRANGE VRANGE MEMORY|USAGE";

/// A row of the table of commands.
#[derive(Clone, Copy)]
pub(crate) struct Command {
    row: &'static commands::Command,
    /// Whether types that are no clients have a method of its name.
    pub is_everyday: bool,
}

/// By name in lower case, without punctuation.
static BY_LETTERS: LazyLock<HashMap<String, Command>> = LazyLock::new(|| {
    let command = |row: &'static commands::Command| {
        (letters(row.name), Command { row, is_everyday: is_among(row.name, EVERYDAY) })
    };
    commands::all().map(command).collect()
});

fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

impl Deref for Command {
    type Target = commands::Command;

    fn deref(&self) -> &Self::Target {
        self.row
    }
}

impl Command {
    /// The command that `name` is, in any letter case and with any punctuation, as in `set_ex`.
    pub fn find(name: &str) -> Option<Self> {
        let name = letters(name);
        // Without its subcommand, it is any of those that take a key.
        let name = match &*name {
            "xgroup" => "xgroupcreate",
            "memory" => "memoryusage",
            "xinfo" => "xinfostream",
            other => other,
        };
        BY_LETTERS.get(name).copied()
    }

    /// In capitals, without a subcommand.
    pub fn word(self) -> &'static str {
        self.row.name.split('|').next().unwrap_or_default()
    }

    /// Whether it is a command such as `PING`, which no registry is about.
    pub fn is_keyless(self) -> bool {
        self.keys.is_empty() && !self.takes_glob()
    }

    pub fn has_one_key(self) -> bool {
        matches!(self.keys, [only] if only.place == commands::Place::At(0))
    }

    /// Whether it takes a pattern of keys or channels.
    pub fn takes_glob(self) -> bool {
        matches!(self.word(), "KEYS" | "SCAN" | "PUBSUB" | "PSUBSCRIBE" | "PUNSUBSCRIBE")
    }

    pub fn is_on_channels(self) -> bool {
        self.structure == Some("channel") || self.word() == "PUBSUB"
    }

    /// Whether it is a stream's or a channel's command that the helpers exist to send.
    pub fn is_messaging(self) -> bool {
        self.structure == Some("channel")
            || self.structure == Some("stream") && (self.effect.writes() || self.word() == "XREAD")
    }
}
