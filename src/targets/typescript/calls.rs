//! The calls that the inventory and `scan` show.

use super::names;
use super::operations::method;
use super::printer::string;
use crate::model::Entry;
use crate::targets::usage::{self, Call};

/// The method of a key, or of the `db`, for the catalogue's operation of this name.
pub(super) fn operation(name: &str) -> String {
    match name {
        "subscribe" | "subscribe_all" => "db.subscribe".into(),
        "get_many" | "get_or_load_many" | "keys" => format!("db.{}", method(name)),
        _ => method(name),
    }
}

pub(super) fn usage(entry: &Entry) -> Vec<String> {
    let noun = entry.noun();
    let ttl = if usage::needs_ttl(entry) { ".withTtl(ttl)" } else { "" };
    let rate = if entry.has_caller_rate() { ".withRate({ count, per })" } else { "" };
    let statement = |Call { result, operation, arguments }| {
        let call = match operation {
            "subscribe" => format!("db.subscribe({noun}, {{ signal }})"),
            "consumer" => {
                let group = string(&entry.groups()[0].declared.name);
                format!("{noun}.consume(db, {group}, {{ signal }}, handle)")
            }
            _ => format!(
                "{noun}.{}({})",
                method(operation),
                [&["db"], arguments].concat().join(", ")
            ),
        };
        match result {
            "" => format!("await {call};"),
            _ => format!("const {result} = await {call};"),
        }
    };
    let key = format!("const {noun} = {}{ttl}{rate};", names::constructor_call(entry));
    [key].into_iter().chain(usage::calls(entry).into_iter().map(statement)).collect()
}
