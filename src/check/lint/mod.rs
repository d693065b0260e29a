//! Policy: what is legal but unwise. Unlike other checks, a lint can be waived with a reason.

mod entries;
mod foreign_syntax;
mod near_cache;
mod scripts;

use foldhash::HashSet;

use crate::diagnostic::{Finding, Level, Report, Span};
use crate::model::{Declaration, Registry, TypeId, Waiver};
use crate::syntax::CapitalDate;
use crate::text::quoted;

struct Lint {
    id: &'static str,
    level: Level,
    check: fn(&Registry, &mut Context<'_>),
}

const LINTS: &[Lint] = &[
    Lint { id: "cache-without-ttl", level: Level::Error, check: entries::cache_without_ttl },
    Lint { id: "near-cache-noise", level: Level::Error, check: near_cache::noise },
    Lint { id: "truth-in-redis", level: Level::Error, check: entries::truth_in_redis },
    Lint { id: "dedupe-too-short", level: Level::Error, check: entries::dedupe_too_short },
    Lint { id: "cross-slot", level: Level::Error, check: scripts::cross_slot },
    Lint { id: "partial-write", level: Level::Error, check: scripts::partial_write },
    Lint {
        id: "ambiguous-pattern",
        level: Level::Error,
        check: entries::parsed_although_ambiguous,
    },
    Lint { id: "missing-source", level: Level::Warning, check: entries::missing_source },
    Lint { id: "opaque-payload", level: Level::Warning, check: entries::opaque_payload },
    Lint {
        id: "near-cache-many-prefixes",
        level: Level::Warning,
        check: near_cache::many_prefixes,
    },
    Lint { id: "near-cache-churn", level: Level::Warning, check: near_cache::churn },
    Lint { id: "foreign-syntax", level: Level::Warning, check: foreign_syntax::check },
    Lint { id: "undeclared-index", level: Level::Warning, check: scripts::undeclared_index },
    Lint { id: "unused-type", level: Level::Warning, check: unused_type },
    Lint { id: "unused-entry", level: Level::Warning, check: unused_entry },
    Lint { id: "unused-script", level: Level::Warning, check: scripts::unused_script },
    // Last, once every other lint has used its waivers.
    Lint { id: "unused-allow", level: Level::Warning, check: unused_allow },
];

pub(crate) fn lint_ids() -> impl Iterator<Item = &'static str> {
    LINTS.iter().map(|lint| lint.id)
}

pub(super) fn run(
    registry: &Registry,
    unused_types: &[TypeId],
    capital_dates: &[CapitalDate],
    report: &mut Report,
) {
    for (declared, entry) in registry.declarations() {
        let first = report.findings.len();
        declared.waivers.iter().for_each(|waiver| check_waiver(waiver, report));
        entry.inspect(|entry| report.blame_since(first, entry));
    }
    let is_whole = !report.has_errors();
    let mut context = Context {
        lint: &LINTS[0],
        report,
        unused_types,
        capital_dates,
        used_waivers: HashSet::default(),
    };
    // What could not be read may be just what refers to something.
    for lint in LINTS.iter().filter(|lint| is_whole || !lint.id.starts_with("unused-")) {
        context.lint = lint;
        (lint.check)(registry, &mut context);
    }
}

fn check_waiver(Waiver { rule, reason, span }: &Waiver, report: &mut Report) {
    if !lint_ids().any(|id| id == rule) {
        let finding = report.unknown_name("unknown-lint", "lint", span, rule, lint_ids());
        finding.help.get_or_insert_with(|| {
            format!(
                "only lints can be waived: {}",
                lint_ids().map(quoted).collect::<Vec<_>>().join(", ")
            )
        });
    } else if reason.is_empty() {
        report
            .error("missing-field", span, format!("the waiver of `{rule}` has no reason"))
            .help("say why the lint does not apply here; the inventory shows it");
    }
}

struct Context<'a> {
    lint: &'static Lint,
    report: &'a mut Report,
    unused_types: &'a [TypeId],
    capital_dates: &'a [CapitalDate],
    /// By place, so that a waiver which an alias repeats counts as used if one copy is.
    used_waivers: HashSet<Span>,
}

impl Context<'_> {
    /// Whether `owner` waives the current lint. Asking uses the waiver.
    fn is_waived(&mut self, owner: &Declaration) -> bool {
        let waiver = owner.waivers.iter().find(|waiver| waiver.rule == self.lint.id);
        self.used_waivers.extend(waiver.map(|waiver| waiver.span.clone()));
        waiver.is_some()
    }

    /// Reports the current lint at `span`, unless `owner` waives it.
    fn fire(
        &mut self,
        owner: &Declaration,
        span: &Span,
        message: String,
        help: &str,
    ) -> Option<&mut Finding> {
        if self.is_waived(owner) {
            return None;
        }
        let finding = self.report.push(Finding::new(self.lint.level, self.lint.id, message));
        Some(
            finding
                .at(span, "")
                .help(format!("{help}\nor waive it: `allow: {{ {}: the reason }}`", self.lint.id)),
        )
    }
}

fn unused_type(registry: &Registry, context: &mut Context<'_>) {
    for declared in context.unused_types.iter().map(|&id| &registry[id].declared) {
        let message = format!("nothing uses the type {}", quoted(&declared.name));
        context.fire(declared, &declared.span, message, "remove it");
    }
}

fn unused_entry(registry: &Registry, context: &mut Context<'_>) {
    if registry.services.is_empty() {
        return;
    }
    for (entry, users) in registry.entries.iter().zip(registry.users()) {
        if users.readers.is_empty()
            && users.writers.is_empty()
            && entry.role() != keyplan_runtime::Role::External
        {
            let message = format!("no service uses the entry {}", quoted(entry.name()));
            context.fire_on(entry, message, "add it to a service's `reads` or `writes`");
        }
    }
}

fn unused_allow(registry: &Registry, context: &mut Context<'_>) {
    let types = registry.types.iter().map(|named| &named.declared);
    let entries = registry.entries.iter().map(|entry| &entry.declared);
    let scripts = registry.scripts.iter().map(|script| &script.declared);
    for declared in types
        .chain(entries)
        .chain(scripts)
        .chain(registry.services.iter().map(|service| &service.declared))
    {
        for waiver in declared.waivers.iter().filter(|waiver| waiver.rule != "unused-allow") {
            if !context.used_waivers.contains(&waiver.span) {
                let message =
                    format!("`{}` does not fire here, so this waiver does nothing", waiver.rule);
                if let Some(finding) = context.fire(declared, &waiver.span, message, "") {
                    finding.help("remove it");
                }
            }
        }
    }
}
