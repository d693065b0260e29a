//! What the source does with one family of keys, and the entry that this suggests.

use std::collections::BTreeMap;

use super::words::words;
use crate::model::{STRUCTURES, Structure};
use crate::scan::{KeyUse, Ttl};
use crate::text::duration;

/// A key with one of these words holds the only copy of its value, so it is no cache.
const NOT_CACHED: [&str; 8] =
    ["session", "lock", "token", "code", "otp", "nonce", "state", "limit"];

pub(super) struct Usage {
    /// The texts around its parameters.
    pub literals: Vec<String>,
    /// `None` if its commands are for several.
    pub structure: Option<Structure>,
    /// What the source calls each parameter.
    pub names: Vec<String>,
    pub is_channel: bool,
    /// The first place that builds the key.
    pub place: String,
    /// In alphabetical order.
    pub commands: Vec<&'static str>,
    ttls: Vec<Ttl>,
    /// Whether some `SET` gives no TTL.
    has_lasting_write: bool,
}

/// One for each family, which is a pattern without the names of its parameters.
pub(super) fn all(keys: &[KeyUse]) -> Vec<Usage> {
    let mut families = BTreeMap::<_, Vec<_>>::new();
    // A glob only lists keys that are built elsewhere.
    for key in keys.iter().filter(|key| !key.command.takes_glob() && !key.is_in_test) {
        // Nothing could tell two parameters apart that stand side by side.
        let last = key.literals.len() - 1;
        let is_kept = |index: usize| index == 0 || index == last || !key.literals[index].is_empty();
        let literals: Vec<_> =
            (0..=last).filter(|&it| is_kept(it)).map(|it| &*key.literals[it]).collect();
        let names: Vec<_> =
            (1..=last).filter(|&it| is_kept(it)).map(|it| key.names[it - 1].clone()).collect();
        families.entry((key.command.is_on_channels(), literals)).or_default().push((key, names));
    }
    families
        .into_iter()
        .map(|((is_channel, literals), uses)| usage(&literals, is_channel, uses))
        .collect()
}

/// Each of `uses` comes with the names of its parameters.
fn usage(literals: &[&str], is_channel: bool, mut uses: Vec<(&KeyUse, Vec<String>)>) -> Usage {
    let mut kinds: Vec<_> = uses.iter().filter_map(|(key, _)| key.command.structure).collect();
    kinds.sort_unstable();
    // A condition that the scan cannot follow can lead a few commands to the wrong key.
    let usual = kinds.chunk_by(|a, b| a == b).find(|same| same.len() * 3 >= kinds.len() * 2);
    let structure = match usual.map(|same| same[0]) {
        None if kinds.is_empty() => Some(Structure::String),
        Some("channel") => Some(Structure::String),
        Some("stream") => Some(Structure::Stream),
        usual => STRUCTURES.iter().find(|(name, _)| Some(*name) == usual).map(|&(_, it)| it),
    };
    let mut commands: Vec<_> = uses.iter().map(|(key, _)| key.command.word()).collect();
    commands.sort_unstable();
    commands.dedup();
    uses.sort_by_key(|(key, _)| (&key.site.source.name, key.site.range().start));
    let (first, names) = &uses[0];
    let is_lasting = |key: &KeyUse| key.command.name == "SET" && key.ttl.is_none();
    Usage {
        literals: literals.iter().map(|&it| it.into()).collect(),
        structure,
        names: names.clone(),
        is_channel,
        place: format!("{}:{}", first.site.source.name, first.site.line()),
        commands,
        ttls: uses.iter().filter_map(|(key, _)| key.ttl).collect(),
        has_lasting_write: uses.iter().any(|(key, _)| is_lasting(key)),
    }
}

impl Usage {
    fn sends(&self, names: &[&str]) -> bool {
        self.commands.iter().any(|command| names.contains(command))
    }

    /// The likely role of a key with this structure and pattern.
    pub fn role(&self, structure: Structure, pattern: &str) -> &'static str {
        let is_set = self.sends(&["SET", "SETEX", "PSETEX", "MSET"]);
        let always_expires = !self.ttls.is_empty() && !self.has_lasting_write;
        let is_copy = !words(pattern).any(|word| NOT_CACHED.contains(&word.trim_end_matches('s')));
        match structure {
            _ if self.is_channel => "pubsub",
            Structure::Stream => "stream",
            Structure::String
                if !is_set
                    && self.sends(&["INCR", "INCRBY"])
                    && !self.sends(&["DECR", "DECRBY"]) =>
            {
                "meter"
            }
            Structure::String
                if is_set && always_expires && is_copy && self.sends(&["GET", "MGET"]) =>
            {
                "cache"
            }
            _ => "kv",
        }
    }

    /// The value of `ttl` with its comment, if the source gives the key one.
    pub fn ttl(&self) -> Option<String> {
        let fixed =
            self.ttls.iter().map(|ttl| if let Ttl::Fixed(ttl) = ttl { Some(*ttl) } else { None });
        let fixed: Option<Vec<_>> = fixed.collect();
        let is_set_apart = self.sends(&["EXPIRE", "PEXPIRE", "EXPIREAT", "PEXPIREAT"]);
        let optional =
            if self.has_lasting_write && !is_set_apart { ", optional: true" } else { "" };
        Some(match fixed.as_deref() {
            Some([]) => return None,
            Some([first, rest @ ..])
                if optional.is_empty() && rest.iter().all(|it| it == first) =>
            {
                format!("{} # guess: the source sets this", duration(*first))
            }
            Some(all) => {
                let max = duration(*all.iter().max()?);
                format!("{{ max: {max}{optional} }} # guess: the source sets up to this")
            }
            None => format!("{{ max: 365d{optional} }} # guess: the source computes it"),
        })
    }
}
