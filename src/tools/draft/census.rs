//! The first pass: which families of keys there are, and which libraries.

use keyplan_runtime::v3::key::RESERVED;

use super::libraries::Libraries;
use crate::Registry;
use crate::tools::families::Families;
use crate::tools::families::traits::{Form, Traits};
use crate::tools::json::Members;
use crate::tools::live::scanner::Inspector;
use crate::tools::live::seen::{Contents, Interest, Seen};

/// After this many keys, only some values are read.
const READ_IN_FULL: u64 = 100_000;
/// The longest key that a parameter's default bounds let through.
pub(super) const MAX_KEY_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct Census<'a> {
    /// The draft from the source, whose keys need no family.
    pub known: Option<&'a Registry>,
    pub families: Families,
    pub libraries: Libraries,
    keys: u64,
}

impl Inspector for Census<'_> {
    type Tag = ();

    fn plan(&mut self, key: &[u8]) -> ((), Interest) {
        self.keys += 1;
        let is_sampled = self.keys <= READ_IN_FULL || self.keys.is_multiple_of(16);
        (
            (),
            if is_sampled && !self.libraries.own(key) {
                Interest::Everything
            } else {
                Interest::Lifetime
            },
        )
    }

    fn visit(&mut self, seen: Seen<()>) {
        let Ok(key) = str::from_utf8(&seen.key) else { return };
        if key.is_empty() || key.len() > MAX_KEY_BYTES || key.starts_with(RESERVED) {
            return;
        }
        self.libraries.note(key, &seen);
        let is_known = self.known.is_some_and(|it| it.keyspace(false).owner(key).is_some());
        if !is_known && !self.libraries.own(&seen.key) {
            self.families.add(&seen.key, traits(&seen));
        }
    }
}

fn traits(seen: &Seen<()>) -> Traits {
    let mut traits = Traits::new(seen.structure);
    seen.ttl.into_iter().for_each(|ttl| traits.set_ttl(ttl));
    let (value, fields) = match &seen.contents {
        Contents::Value(value) => (Some(value), None),
        Contents::Members(members) => (members.first(), None),
        Contents::Fields(fields, _) => (None, Some(fields)),
        Contents::Entries(entries) => (None, entries.first().map(|(_, fields)| fields)),
        Contents::Unread | Contents::TooLarge => (None, None),
    };
    if let Some(fields) = fields {
        traits.set_value(Form::Object, fields.pairs().into_iter().map(|(name, _)| name));
    } else if let Some(value) = value {
        let members = serde_json::from_slice(value).map_or(Vec::new(), |Members(members)| members);
        let form = match value.first() {
            Some(b'{') => Form::Object,
            Some(b'[') => Form::List,
            _ if str::from_utf8(value).is_ok_and(|text| text.parse::<f64>().is_ok()) => {
                Form::Number
            }
            _ => Form::Other,
        };
        traits.set_value(form, members.iter().map(|(name, _)| name.as_bytes()));
    }
    traits
}
