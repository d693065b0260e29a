//! What the catalogue of operations needs to know of an entry.

use keyplan_runtime::v3::catalogue::{self, Facts};
use keyplan_runtime::v3::codec::{Int, Integer, Wide};
use keyplan_runtime::{Retain, SingleFlight, Stale};

use super::{Entry, Kind, Registry, Shape, Type, Wire};

impl Registry {
    pub(crate) fn facts(&self, entry: &Entry) -> Facts {
        let kind = match (&entry.kind, entry.shape()) {
            (_, Some(Shape::String)) => catalogue::Kind::String,
            (_, Some(Shape::Record)) => catalogue::Kind::Record,
            (_, Some(Shape::Map)) => catalogue::Kind::Map,
            (_, Some(Shape::Set)) => catalogue::Kind::Set,
            (_, Some(Shape::SortedSet)) => catalogue::Kind::SortedSet,
            (_, Some(Shape::List)) => catalogue::Kind::List,
            (Kind::Meter(_), None) => catalogue::Kind::Meter,
            (Kind::Stream(_), None) => catalogue::Kind::Stream,
            (Kind::Channel(_), None) => catalogue::Kind::Channel,
            (Kind::Limit(_), None) => catalogue::Kind::Limit,
            (Kind::Lock(_), None) => catalogue::Kind::Lock,
            (Kind::Scope(_), None) => catalogue::Kind::Scope,
            (_, None) => catalogue::Kind::External,
        };
        Facts {
            role: entry.role(),
            kind,
            ttl: entry.expiry().ttl,
            ttl_from: entry.expiry().from,
            retain: entry.stream().map_or(Retain::All, |stream| stream.retain),
            has_params: !entry.pattern.params.is_empty() && !entry.is_ambiguous,
            is_integer: self.integer_range(entry).is_some(),
            is_partial: entry.is_partial(),
            has_jitter: entry.jitter() > 0,
            has_ttl_if_none: entry.ttl_if_none().is_some(),
            has_stale: entry.loading().stale != Stale::NEVER,
            is_fleet_wide: entry.loading().single_flight == SingleFlight::Fleet,
            has_source_lag: entry.loading().source_lag.is_some(),
            is_scoped: !entry.scopes().is_empty(),
            has_receipts: entry.dedupe().is_some(),
            has_groups: !entry.groups().is_empty(),
            is_lossy: entry.stream().is_some_and(|stream| stream.lossy),
            is_sharded: entry.is_sharded(),
        }
    }

    /// The values that an increment may reach, as far as Redis can count.
    pub(crate) fn bounds(&self, entry: &Entry) -> Option<(i64, i64)> {
        let within_i64 = |bound: Wide| {
            let bound = bound.max(i64::MIN.widen()).min(i64::MAX.widen());
            i64::narrow(bound).unwrap_or_default()
        };
        self.integer_range(entry).map(|range| (within_i64(range.min), within_i64(range.max)))
    }

    /// The range of a string, or of a map's values, if Redis can increment them.
    pub(crate) fn integer_range(&self, entry: &Entry) -> Option<Int<Wide>> {
        let value = entry.value()?;
        let ty = match &value.wire {
            Wire::Items(item) => item,
            _ if entry.shape() == Some(Shape::String) => &value.ty,
            _ => return None,
        };
        match self.types.resolve(ty) {
            Type::Int(int, range) if !(int.is_quoted && value.as_json) => Some(*range),
            _ => None,
        }
    }
}
