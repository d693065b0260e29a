//! The inventory's list of all patterns, in which a key from a log can be looked up.

use super::Subject;
use crate::markdown::cell_code;
use crate::model::Registry;

const INTRODUCTION: &str = "
Look for the start of the key or the channel. keyplan's own `keyplan:{KEY}:KIND` belongs to the entry of `KEY`.
`keyplan explain KEY` gives the exact answer.

| Pattern | Entry | Role |
|---|---|---|
";

pub(super) fn lines(registry: &Registry) -> Vec<String> {
    let mut entries: Vec<_> =
        registry.entries.iter().map(|entry| (entry.pattern.to_string(), entry)).collect();
    entries.sort_by_cached_key(|(pattern, _)| pattern.to_lowercase());
    let rows = entries.iter().map(|(pattern, entry)| {
        let (pattern, link) = (cell_code(pattern), Subject::Entry.link(&entry.declared));
        format!("| {pattern} | {link} | {} |\n", entry.describe_role())
    });
    (!entries.is_empty()).then(|| INTRODUCTION.to_owned()).into_iter().chain(rows).collect()
}
