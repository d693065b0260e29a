//! The calls that do an entry's usual job, which each language spells in its own way.

use keyplan_runtime::Ttl;

use crate::model::{Entry, Kind, Shape};

#[derive(Clone, Copy)]
pub(crate) struct Call {
    /// The variable that gets its result, or else nothing.
    pub result: &'static str,
    /// Its name in the catalogue.
    pub operation: &'static str,
    /// The variables that it is given.
    pub arguments: &'static [&'static str],
}

/// An entry without helpers has none.
pub(crate) fn calls(entry: &Entry) -> Vec<Call> {
    let call = |result, operation, arguments| Call { result, operation, arguments };
    match (&entry.kind, entry.shape()) {
        (Kind::Cache(cache), _) if !cache.partial => {
            vec![call("value", "get_or_load", &["load"]), call("", "delete", &[])]
        }
        (_, Some(Shape::String | Shape::Record)) => {
            vec![call("", "set", &["value"]), call("stored", "get", &[])]
        }
        (_, Some(Shape::Map)) => {
            vec![call("", "set", &["field", "value"]), call("stored", "get", &["field"])]
        }
        (_, Some(Shape::Set)) => {
            vec![call("", "add", &["member"]), call("found", "contains", &["member"])]
        }
        (_, Some(Shape::SortedSet)) => {
            vec![call("", "add", &["member", "score"]), call("stored", "score", &["member"])]
        }
        (_, Some(Shape::List)) => {
            vec![call("", "push_back", &["item"]), call("first", "pop_front", &[])]
        }
        (Kind::Meter(_), _) => vec![call("", "add", &["amount"]), call("count", "get", &[])],
        (Kind::Limit(_), _) => vec![call("taken", "take", &["cost"])],
        (Kind::Lock(_), _) => vec![call("held", "hold", &["work"])],
        (Kind::Scope(_), _) => vec![call("", "invalidate", &[])],
        (Kind::Channel(_), _) => {
            vec![call("", "publish", &["message"]), call("subscriber", "subscribe", &[])]
        }
        (Kind::Stream(stream), _) => {
            let consume = stream.groups.first().map(|_| call("", "consumer", &[]));
            [call("", "append", &["event"])].into_iter().chain(consume).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether a key must be given a TTL before it is written.
pub(crate) fn needs_ttl(entry: &Entry) -> bool {
    matches!(entry.expiry().ttl, Ttl::Caller { default: None, .. })
}
