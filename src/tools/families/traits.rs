//! What some keys hold and how long they live, in a few bytes. It tells one family from another.

use std::hash::BuildHasher;
use std::time::Duration;

use crate::model::{STRUCTURES, Structure};

/// From this many keys on, what they have in common is no accident.
pub(crate) const MANY: u64 = 3;

/// From this many keys on, the longest time left is probably over half of their TTL.
const MANY_FOR_TTL: u64 = 10;
/// Keys of one TTL differ by about this factor through jitter, and by these seconds during a scan.
const TTL_JITTER: f64 = 1.1;
const SCAN_SECONDS: f64 = 5.0;
/// Among many keys of one TTL, the longest times left differ by less than this factor.
const MAX_TTL_RATIO: f64 = 1.8;

#[derive(Clone, Copy)]
pub(crate) struct Traits {
    keys: u64,
    /// A bit for each structure, and one for each [`Form`].
    structures: u8,
    forms: u8,
    has_keys_without_ttl: bool,
    /// The shortest and the longest time left, in seconds.
    ttls: Option<(u32, u32)>,
    /// A bit for each name of a field that some key has, and that every key has.
    any_fields: u128,
    all_fields: u128,
}

/// What a value is, roughly.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    Number,
    Object,
    List,
    Other,
}

impl Default for Traits {
    fn default() -> Self {
        Self {
            keys: 0,
            structures: 0,
            forms: 0,
            has_keys_without_ttl: false,
            ttls: None,
            any_fields: 0,
            all_fields: u128::MAX,
        }
    }
}

impl Traits {
    /// Returns the traits of one key.
    pub fn new(structure: Option<Structure>) -> Self {
        let structures = 1 << structure.map_or(7, |structure| structure as u8);
        Self { keys: 1, structures, ..Self::default() }
    }

    /// `None` is a key that never expires.
    pub fn set_ttl(&mut self, ttl: Option<Duration>) {
        let seconds = ttl.map(|ttl| u32::try_from(ttl.as_secs()).unwrap_or(u32::MAX));
        self.has_keys_without_ttl = ttl.is_none();
        self.ttls = seconds.zip(seconds);
    }

    pub fn set_value<'a>(&mut self, form: Form, fields: impl Iterator<Item = &'a [u8]>) {
        let bit = |name| 1 << (foldhash::quality::FixedState::default().hash_one(name) % 128);
        self.forms = 1 << form as u8;
        self.any_fields = fields.fold(0, |bits, name| bits | bit(name));
        self.all_fields = self.any_fields;
    }

    pub fn absorb(&mut self, other: &Self) {
        self.keys += other.keys;
        self.structures |= other.structures;
        self.forms |= other.forms;
        self.has_keys_without_ttl |= other.has_keys_without_ttl;
        let ranges = self.ttls.into_iter().chain(other.ttls);
        self.ttls = ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        self.any_fields |= other.any_fields;
        self.all_fields &= other.all_fields;
    }

    pub fn keys(&self) -> u64 {
        self.keys
    }

    pub fn structures(&self) -> u8 {
        self.structures
    }

    /// The structure of the keys, if all have the same.
    pub fn structure(&self) -> Option<Structure> {
        let mut all = STRUCTURES.iter().map(|&(_, structure)| structure);
        all.find(|&structure| self.structures == 1 << structure as u8)
    }

    /// Whether the values have several fields in common.
    pub fn are_records(&self) -> bool {
        self.forms != 0 && self.all_fields.count_ones() >= 2
    }

    /// Whether these keys and the others could be of one entry.
    pub fn agree_with(&self, other: &Self) -> bool {
        let are_read = self.forms != 0 && other.forms != 0;
        self.structures == other.structures
            && !(are_read && self.forms & other.forms == 0)
            && !(are_read && (self.has_field_beyond(other) || other.has_field_beyond(self)))
            && !(self.outlives(other) || other.outlives(self))
    }

    fn has_field_beyond(&self, other: &Self) -> bool {
        self.keys.min(other.keys) >= MANY && self.all_fields & !other.any_fields != 0
    }

    /// Whether these keys clearly have a longer TTL than the others.
    ///
    /// What is left of one TTL can be anything below it, so a few keys show little.
    fn outlives(&self, other: &Self) -> bool {
        let (keys, seconds) = (self.keys.min(other.keys), f64::from);
        match (self.ttls, other.ttls) {
            (None, Some(_)) => self.has_keys_without_ttl && !other.has_keys_without_ttl,
            (Some((shortest, longest)), Some((_, others))) => {
                keys >= MANY && seconds(shortest) > TTL_JITTER * seconds(others) + SCAN_SECONDS
                    || keys >= MANY_FOR_TTL
                        && seconds(longest) > MAX_TTL_RATIO * seconds(others) + SCAN_SECONDS
            }
            (_, None) => false,
        }
    }
}
