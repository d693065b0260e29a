//! What the catalogue needs to know of an entry.

use crate::schema::pattern::Companion;
use crate::schema::spec::Kind;
use crate::{Retain, Role, SingleFlight, Spec, Ttl, TtlFrom};

/// The settings of an entry that decide which operations it has, and what they send.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Facts {
    /// What the entry is for.
    pub role: Role,
    /// What its keys hold.
    pub kind: Kind,
    /// How long they live.
    pub ttl: Ttl,
    /// What restarts the TTL.
    pub ttl_from: TtlFrom,
    /// How much of a stream is kept.
    pub retain: Retain,
    /// Whether its own pattern, or the registry's prefix, has parameters.
    pub has_params: bool,
    /// Whether a string, or each value of a map, is a plain integer.
    pub is_integer: bool,
    /// Whether a cached collection is filled piece by piece.
    pub is_partial: bool,
    /// Whether a cache shortens its TTLs at random.
    pub has_jitter: bool,
    /// Whether a cache has a `ttl_if_none`.
    pub has_ttl_if_none: bool,
    /// Whether a cache has `stale`.
    pub has_stale: bool,
    /// Whether a cache has `single_flight: fleet`.
    pub is_fleet_wide: bool,
    /// Whether a cache or a scope has a `source_lag`.
    pub has_source_lag: bool,
    /// Whether a cache is in a scope.
    pub is_scoped: bool,
    /// Whether a meter has a `dedupe`.
    pub has_receipts: bool,
    /// Whether a stream has groups.
    pub has_groups: bool,
    /// Whether trimming a stream may remove entries that a group has not acknowledged.
    pub is_lossy: bool,
    /// Whether a channel is sharded.
    pub is_sharded: bool,
}

impl Facts {
    /// The facts of a declared entry.
    #[inline]
    pub fn of(spec: &Spec) -> Self {
        Self {
            role: spec.role,
            kind: spec.kind,
            ttl: spec.ttl,
            ttl_from: spec.ttl_from,
            retain: spec.retain,
            has_params: !spec.template.params.is_empty()
                || spec.template.prefix.is_some_and(|prefix| !prefix.params.is_empty()),
            is_integer: spec.bounds.is_some(),
            is_partial: spec.partial,
            has_jitter: spec.jitter > 0,
            has_ttl_if_none: spec.ttl_if_none.is_some(),
            has_stale: spec.grace() > 0,
            is_fleet_wide: spec.single_flight == SingleFlight::Fleet,
            has_source_lag: spec.source_lag.is_some(),
            is_scoped: !spec.scopes.is_empty(),
            has_receipts: spec.dedupe.is_some(),
            has_groups: !spec.groups.is_empty(),
            is_lossy: spec.lossy,
            is_sharded: spec.sharded,
        }
    }

    /// Whether it is a cached collection that is whole or missing.
    #[inline]
    pub fn is_whole_collection(&self) -> bool {
        self.kind.is_collection() && self.has(Companion::Lease)
    }

    /// Whether the entry's operations keep this kind of companion key.
    #[inline]
    pub fn has(&self, companion: Companion) -> bool {
        match companion {
            Companion::Lease => {
                self.role == Role::Cache && !self.is_partial && self.kind != Kind::Scope
            }
            Companion::Turn => {
                self.has(Companion::Lease)
                    && (self.has_stale || self.is_fleet_wide || self.has_source_lag)
            }
            Companion::Stamp => self.is_scoped,
            Companion::Receipts => self.has_receipts,
            Companion::Charges => self.kind == Kind::Meter,
            Companion::Fence => self.kind == Kind::Lock,
            Companion::Dead => self.has_groups,
        }
    }

    /// Each kind of companion key that it has.
    pub fn companions(self) -> impl Iterator<Item = Companion> {
        Companion::ALL.into_iter().filter(move |&companion| self.has(companion))
    }
}
