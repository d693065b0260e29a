//! Holds what a key contains against its entry's codec.

use keyplan_runtime::Invalid;
use keyplan_runtime::v3::codec::check_size;
use keyplan_runtime::v3::codec::dynamic::{Discard, EntryCodec, Values};

use super::{Auditor, Owner};
use crate::model::{Definition, Entry, EntryId, Registry, Structure, Type};
use crate::text::{quoted, size};
use crate::tools::live::seen::{Contents, MAX_READ, SAMPLE, Seen};

pub(super) struct ValueCheck {
    codec: EntryCodec,
    /// Whether a member in other bytes than keyplan writes is worth a warning.
    checks_spelling: bool,
}

impl ValueCheck {
    fn new(registry: &Registry, entry: &Entry) -> Option<Self> {
        let (types, codec) = (&registry.types, registry.types.codec(entry)?);
        let has_spellings = entry.has_members()
            && entry.value().is_some_and(|own| !types.has_one_spelling(&own.ty, own.as_json));
        // Only the application knows how its own type for a number writes the digits.
        let mut own_numbers = types.iter().filter(|named| {
            matches!(named.definition, Definition::Newtype(Type::Float(_)))
                && named.declared.hint("rust_type").is_some()
        });
        let is_used = |name: &str| codec.definitions.iter().any(|used| used.name == name);
        let checks_spelling =
            has_spellings && !own_numbers.any(|named| is_used(&named.declared.name));
        Some(Self { codec, checks_spelling })
    }

    /// Checks a member, and returns whether keyplan would write its value in other bytes.
    fn is_foreign(&self, member: &[u8]) -> Result<bool, Invalid> {
        if !self.checks_spelling {
            return self.codec.read(&Discard, member).map(|()| false);
        }
        let value = self.codec.read(&Values, member)?;
        Ok(!self.codec.write(&Values, &value).is_ok_and(|written| written == member))
    }
}

pub(super) fn run(auditor: &mut Auditor<'_>, id: EntryId, seen: &Seen<Owner>) {
    let (registry, codecs) = (auditor.registry, auditor.codecs);
    let entry = &registry[id];
    let Some(check) = codecs[id.0].get_or_init(|| ValueCheck::new(registry, entry)) else { return };
    let codec = &check.codec;
    let mut result = Ok(());
    // How many of a collection's items were read.
    let mut sampled = None;
    match &seen.contents {
        Contents::Unread => {}
        Contents::Value(value) => {
            result = entry.decompress(value).and_then(|plain| codec.read(&Discard, &plain))
        }
        Contents::Members(members) => {
            let mut has_foreign = false;
            for member in members {
                result = result.and(check.is_foreign(member).map(|found| has_foreign |= found));
            }
            if has_foreign {
                let what = "members that are not in keyplan's spelling".into();
                auditor.fault(id, "foreign-spelling", what, &seen.key, 1);
            }
            sampled = Some(members.len());
        }
        Contents::Entries(events) => {
            let mut events_fields = events.iter().map(|(_, fields)| fields.pairs().into_iter());
            result = events_fields.try_for_each(|pairs| codec.read_fields(&Discard, pairs));
            sampled = Some(events.len());
        }
        Contents::Fields(fields, is_whole) if *is_whole || codec.has_items => {
            let pairs = fields.pairs();
            result = codec.read_fields(&Discard, pairs.iter().copied());
            sampled = Some(pairs.len());
        }
        Contents::Fields(..) | Contents::TooLarge => {
            if seen.structure == Some(Structure::String) {
                result = check_size(seen.len as usize, codec.max_size);
            }
            if result.is_ok() {
                let (name, limit) = (quoted(entry.name()), size(MAX_READ));
                auditor.skip(format!("of {name} too large to read (over {limit})"));
            }
        }
    }
    if sampled.is_some_and(|items| (items as u64) < seen.len) {
        let name = quoted(entry.name());
        auditor.skip(format!("of {name} checked by a sample of about {SAMPLE} items"));
    }
    if let Err(invalid) = result {
        auditor.fault(id, "invalid-value", invalid.to_string(), &seen.key, 1);
    }
}
