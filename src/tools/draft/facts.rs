//! What the keys of one entry have in common. No value is kept.

use std::collections::BTreeSet;

use keyplan_runtime::v3::codec::{self, FlatDecode};

use super::shape::{ROOM, Shape};
use super::ttl::Ttls;
use crate::tools::live::seen::{Contents, Fields, Interest, Seen};

const MAX_GROUPS: usize = 50;

#[derive(Default)]
pub(super) struct Facts {
    pub keys: u64,
    /// Whether no entry with helpers could describe them all.
    pub is_irregular: bool,
    pub shape: Shape,
    /// How many fields the shape has taken.
    fields: usize,
    pub ttls: Ttls,
    pub largest_value: u64,
    pub groups: BTreeSet<String>,
}

impl Facts {
    pub fn note<T>(&mut self, seen: &Seen<T>) {
        self.keys += 1;
        self.is_irregular |=
            seen.refusal.is_none() && seen.structure.map(Interest::Contents) != Some(seen.interest);
        seen.ttl.into_iter().for_each(|ttl| self.ttls.note(ttl));
        for group in &seen.groups {
            self.groups.extend((self.groups.len() < MAX_GROUPS).then(|| group.name.clone()));
        }
        let room = &mut (ROOM - self.fields);
        match &seen.contents {
            Contents::Unread => {}
            // `audit` does not read it either.
            Contents::TooLarge => self.largest_value = self.largest_value.max(seen.len),
            Contents::Value(value) => self.shape.note_stored(value, room),
            Contents::Members(members) => {
                members.iter().for_each(|member| self.shape.note_stored(member, room));
            }
            Contents::Fields(fields, is_whole) => self.note_fields(fields, *is_whole, room),
            Contents::Entries(entries) => {
                entries.iter().for_each(|(_, fields)| self.note_fields(fields, true, room));
            }
        }
        self.fields = ROOM - *room;
    }

    fn note_fields(&mut self, fields: &Fields, is_whole: bool, room: &mut usize) {
        let pairs = fields.pairs();
        // A map's names are text, and none is repeated.
        self.is_irregular |= codec::map(codec::BYTES)
            .read_flat(pairs.iter().map(|&(name, _)| (name, &[][..])))
            .is_err();
        self.shape.note_flat(&pairs, is_whole, room);
    }
}
