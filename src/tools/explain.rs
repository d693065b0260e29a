//! Says which entry owns a key, and whether a value is valid for it.

use keyplan_runtime::Invalid;
use keyplan_runtime::v3::codec::dynamic::Discard;
use keyplan_runtime::v3::key::Companion;

use crate::model::{Entry, Registry};

/// The entry that owns a key or a channel.
#[derive(Debug)]
pub struct Explanation<'a> {
    registry: &'a Registry,
    pub(crate) entry: &'a Entry,
    values: Vec<&'a str>,
    pub(crate) companion: Option<Companion>,
}

impl Registry {
    /// Finds the entry that owns `key`. A companion key belongs to the entry that it serves.
    pub fn explain_key<'a>(&'a self, key: &'a str) -> Option<Explanation<'a>> {
        let Some((kind, owner)) = Companion::parse(key) else { return self.explain(key, false) };
        let explanation =
            self.explain(owner, false).filter(|found| self.facts(found.entry).has(kind))?;
        Some(Explanation { companion: Some(kind), ..explanation })
    }

    /// Finds the entry that owns `channel`.
    pub fn explain_channel<'a>(&'a self, channel: &'a str) -> Option<Explanation<'a>> {
        self.explain(channel, true)
    }

    fn explain<'a>(&'a self, text: &'a str, channels: bool) -> Option<Explanation<'a>> {
        let keyspace = self.keyspace(channels);
        let id = keyspace.owner(text)?;
        Some(Explanation {
            registry: self,
            entry: &self[id],
            values: if self[id].is_ambiguous { Vec::new() } else { keyspace.values(id, text) },
            companion: None,
        })
    }
}

impl<'a> Explanation<'a> {
    /// The entry's name.
    pub fn entry(&self) -> &'a str {
        self.entry.name()
    }

    /// The name and the value of each parameter, those of the prefix first. A `sensitive` value
    /// reads `<hidden>`. An entry that waives `ambiguous-pattern` has none.
    pub fn params(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let values = self.entry.pattern.by_argument(&self.values);
        values.map(|(param, text)| (&*param.name, if param.sensitive { "<hidden>" } else { *text }))
    }

    /// Checks a string key's value, a member of a set, zset or list, or a message, as generated
    /// code does.
    pub fn check_value(&self, value: &[u8]) -> Result<(), Invalid> {
        let codec = self.registry.types.codec(self.entry);
        codec.map_or(Ok(()), |codec| codec.read(&Discard, &self.entry.decompress(value)?))
    }

    /// Checks the names and values of a hash or of a stream entry, as generated code does.
    pub fn check_fields(&self, fields: &[(&[u8], &[u8])]) -> Result<(), Invalid> {
        let codec = self.registry.types.codec(self.entry);
        codec.map_or(Ok(()), |codec| codec.read_fields(&Discard, fields.iter().copied()))
    }
}
