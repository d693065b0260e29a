//! The calls that the inventory and `scan` show.

use super::names;
use super::printer::string;
use crate::model::Entry;
use crate::targets::usage::{self, Call};

pub(super) fn constructor_call(entry: &Entry) -> String {
    let part = |param| format!("{0}={0}", names::param(param));
    let parts = Vec::from_iter(entry.pattern.arguments().map(|param| part(&param.name)));
    format!("{}({})", names::of(&entry.declared), parts.join(", "))
}

pub(super) fn usage(entry: &Entry) -> Vec<String> {
    let noun = entry.noun();
    let ttl = if usage::needs_ttl(entry) { ".with_ttl(ttl)" } else { "" };
    let rate = if entry.has_caller_rate() { ".with_rate(count, per)" } else { "" };
    let statement = |Call { result, operation, arguments }| {
        let call = match operation {
            "consumer" => {
                let group = string(&entry.groups()[0].declared.name);
                format!("{noun}.consume(db, {group}, handle, stop=stop)")
            }
            _ => format!("{noun}.{operation}({})", [&["db"], arguments].concat().join(", ")),
        };
        if result.is_empty() { call } else { format!("{result} = {call}") }
    };
    let key = format!("{noun} = {}{ttl}{rate}", constructor_call(entry));
    [key].into_iter().chain(usage::calls(entry).into_iter().map(statement)).collect()
}
