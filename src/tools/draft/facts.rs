//! What the keys of one entry have in common. No value is kept.

use std::collections::BTreeSet;
use std::time::Duration;

use keyplan_runtime::codec::{self, Decode, FlatDecode};

use crate::tools::live::seen::{Contents, Fields, Interest, Seen};

const MAX_GROUPS: usize = 50;

/// Each kind can hold the values of those before it.
#[derive(Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ValueKind {
    /// No value has been read.
    #[default]
    Unseen,
    Integer,
    Json,
    Text,
    Bytes,
}

#[derive(Default)]
pub(super) struct Facts {
    pub keys: u64,
    /// Whether no entry with helpers could describe them all.
    pub is_irregular: bool,
    pub kind: ValueKind,
    pub has_lasting_keys: bool,
    pub longest_ttl: Option<Duration>,
    pub largest_value: u64,
    pub groups: BTreeSet<String>,
}

impl Facts {
    pub fn note<T>(&mut self, seen: &Seen<T>) {
        self.keys += 1;
        self.is_irregular |=
            seen.refusal.is_none() && seen.structure.map(Interest::Contents) != Some(seen.interest);
        self.has_lasting_keys |= seen.ttl == Some(None);
        self.longest_ttl = self.longest_ttl.max(seen.ttl.flatten());
        let room = MAX_GROUPS.saturating_sub(self.groups.len());
        self.groups.extend(seen.groups.iter().map(|group| group.name.clone()).take(room));
        match &seen.contents {
            Contents::Unread => {}
            Contents::TooLarge => {
                (self.kind, self.largest_value) =
                    (ValueKind::Bytes, self.largest_value.max(seen.len))
            }
            Contents::Value(value) => self.note_value(value),
            Contents::Members(members) => members.iter().for_each(|member| self.note_value(member)),
            Contents::Fields(fields, _) => self.note_fields(fields),
            Contents::Entries(entries) => {
                entries.iter().for_each(|(_, fields)| self.note_fields(fields))
            }
        }
    }

    fn note_fields(&mut self, fields: &Fields) {
        let pairs = fields.pairs();
        // A map's names are text, and none is repeated.
        self.is_irregular |= codec::map(codec::BYTES)
            .read_flat(pairs.iter().map(|&(name, _)| (name, &[][..])))
            .is_err();
        pairs.iter().for_each(|(_, value)| self.note_value(value));
    }

    fn note_value(&mut self, value: &[u8]) {
        let kind = match () {
            () if codec::I64.read_plain(value).is_ok() => ValueKind::Integer,
            () if matches!(value.first(), Some(b'{' | b'[' | b'"'))
                && codec::JSON.decode_json(value).is_ok() =>
            {
                ValueKind::Json
            }
            () if str::from_utf8(value).is_ok() => ValueKind::Text,
            () => ValueKind::Bytes,
        };
        self.kind = self.kind.max(kind);
    }
}
