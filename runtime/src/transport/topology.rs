//! The primaries at one moment.

use super::address::Address;
use crate::schema::pattern::slot;
use crate::wire::{Request, Slots};

#[derive(PartialEq)]
pub(super) struct Topology {
    /// At least one.
    pub primaries: Vec<Address>,
    /// Only for a cluster. Its primaries are in the same order.
    pub slots: Option<Slots>,
}

impl Topology {
    pub fn one(primary: Address) -> Self {
        Self { primaries: vec![primary], slots: None }
    }

    /// The index of the primary that serves `key`.
    #[inline]
    pub fn index_for(&self, key: &[u8]) -> usize {
        self.slots.as_ref().map_or(0, |slots| slots.primary_of(slot(key)))
    }

    /// The primary for a request's slot, or else for its first key.
    #[inline]
    pub fn primary_for(&self, request: Request<'_>) -> &Address {
        let Some(slots) = &self.slots else { return &self.primaries[0] };
        let first_key = || request.commands.iter().find_map(|command| command.key());
        &self.primaries
            [slots.primary_of(request.slot.or_else(|| first_key().map(slot)).unwrap_or(0))]
    }
}
