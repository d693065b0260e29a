//! Finds what a service's rules admit beyond its own entries.

use keyplan_runtime::v3::codec;
use keyplan_runtime::v3::key::{Piece, glob};

use super::Acl;
use crate::model::EntryId;
use crate::proof::{self, ANYTHING, Outcome};
use crate::text::{list, quoted};
use crate::{Finding, Level, Report};

impl Acl<'_> {
    /// Warns of each rule that also admits an entry which the service may not use in that way.
    pub fn warnings(&self) -> Report {
        let (registry, service) = (self.registry, self.service);
        let mut report = Report::default();
        let (reads, writes) = registry.uses(service);
        let granted: Vec<_> = reads.union(&writes).copied().collect();
        let exact: Vec<_> = registry.entries.iter().map(|entry| self.pieces(entry)).collect();
        let wide: Vec<_> = granted.iter().map(|id| admitted(&exact[id.0])).collect();
        let found = proof::meetings(&wide, Some(&exact), |rule, other| {
            let (id, other) = (granted[rule], EntryId(other));
            let is_granted =
                writes.contains(&other) || !writes.contains(&id) && reads.contains(&other);
            !is_granted && registry[id].is_channel() == registry[other].is_channel()
        });
        if !found.is_complete {
            let message = "the rules may admit more entries than are named here: the patterns are too entangled to tell";
            report.push(Finding::new(Level::Warning, "acl-too-wide", message));
        }
        for (rule, &id) in granted.iter().enumerate() {
            let (entry, writes) = (&registry[id], writes.contains(&id));
            let admits = |other: &EntryId| {
                let refused = registry.refused_by(*other);
                !matches!(proof::shared_key(&wide[rule], &exact[other.0], &refused), Outcome::Never)
            };
            let others =
                found.pairs.range((rule, 0)..(rule + 1, 0)).map(|&(_, other)| EntryId(other));
            let others: Vec<_> =
                others.filter(admits).map(|other| registry[other].name()).collect();
            if !others.is_empty() {
                let verb = if writes { "write" } else { "read" };
                let message = format!(
                    "the rule {} also lets {} {verb} {}",
                    quoted(&glob(&exact[id.0])),
                    quoted(service.name()),
                    list(others, "and")
                );
                report
                    .push(Finding::new(Level::Warning, "acl-too-wide", message))
                    .at(&entry.pattern_span, "")
                    .entry(entry.name())
                    .help("in an ACL, `*` also matches `:`; give the patterns distinct literal text if this matters");
            }
        }
        report
    }
}

/// All that the glob of `pattern` matches.
fn admitted<'a>(pattern: &[Piece<'a>]) -> Vec<Piece<'a>> {
    let is_wild = |c: char| c.is_ascii() && glob(&[Piece::Literal(c.encode_utf8(&mut [0]))]) == "?";
    let any_character = Piece::Param("", codec::STRING.min_len(1).max_len(1).rule());
    let widen = |piece: &Piece<'a>| match *piece {
        Piece::Literal(text) => text
            .split(is_wild)
            .flat_map(|part| [any_character, Piece::Literal(part)])
            .skip(1)
            .collect(),
        _ => vec![ANYTHING],
    };
    pattern.iter().flat_map(widen).collect()
}
