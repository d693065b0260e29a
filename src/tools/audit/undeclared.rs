//! Reports the keys and channels that no entry owns.

use std::collections::BTreeMap;

use super::Options;
use crate::text::{count, quoted, visible_bytes};
use crate::tools::families::Families;
use crate::{Finding, Level, Registry, Report};

const MAX_PATTERNS: usize = 100;

/// One finding for each likely pattern.
pub(super) fn undeclared_findings(
    registry: &Registry,
    names: Families,
    rule: &'static str,
    noun: &str,
    options: &Options,
    report: &mut Report,
) {
    let literals = registry.entries.iter().flat_map(|entry| entry.pattern.literals());
    let known = literals.flat_map(|text| text.split([':', '|'])).collect();
    let mut patterns = BTreeMap::<String, (u64, Vec<u8>)>::new();
    for family in names.finish() {
        let keys = family.keys.count();
        let pattern = Some(family.masked(&known))
            .filter(|pattern| patterns.len() < MAX_PATTERNS || patterns.contains_key(pattern))
            .unwrap_or("*".into());
        patterns.entry(pattern).or_insert((0, family.keys.example)).0 += keys;
    }
    let mut patterns: Vec<_> = patterns.into_iter().collect();
    patterns.sort_by_key(|&(_, (number, _))| std::cmp::Reverse(number));
    for (pattern, (number, example)) in patterns {
        let finding = report.push(Finding::new(
            Level::Error,
            rule,
            format!("{} like {}", count(number as usize, noun), quoted(&pattern)),
        ));
        finding.help("declare it, as `role: external` if it is another library's").count =
            Some(number);
        finding.notes.extend(
            options.show_keys.then(|| format!("for example `{}`", visible_bytes(&example))),
        );
    }
}
