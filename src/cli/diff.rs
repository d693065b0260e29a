//! `keyplan diff`.

use std::fmt::Write;
use std::path::Path;

use serde_json::json;

use super::args::{Against, FailOn};
use super::output::Outcome;
use crate::markdown::{code, prose};
use crate::text::{count, list, quoted, visible, wrap};
use crate::tools::diff::git::Revision;
use crate::tools::diff::{Change, Diff, Order, Verdict};
use crate::{Error, Finding, Level, Registry, Report, load};

const VERDICTS: [Verdict; 4] =
    [Verdict::Breaking, Verdict::WritersFirst, Verdict::ReadersFirst, Verdict::Safe];
/// GitHub refuses a comment of more than 65,536 characters.
const MAX_COMMENT: usize = 55_000;
const MAX_EXAMPLE_CHARS: usize = 400;

pub(super) fn run(path: &Path, options: &Against) -> Result<Outcome, Error> {
    let (old, new) = std::thread::scope(|scope| {
        let old = scope.spawn(|| load_old(path, &options.against));
        let new = Registry::load(path);
        (old.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), new)
    });
    let mut faults = Report::default();
    let mut keep = |loaded, side: &str| match loaded {
        Ok((registry, _)) => Ok(Some(registry)),
        Err(Error::Findings(report)) => {
            for finding in
                report.findings.into_iter().filter(|finding| finding.level == Level::Error)
            {
                faults.push(finding).note(format!("this is in the {side} registry"));
            }
            Ok(None)
        }
        Err(error) => Err(error),
    };
    let (new, old) = (keep(new, "new")?, keep(old, "old")?);
    let Some((old, new)) = old.zip(new) else { return Err(Error::Findings(faults)) };
    let diff = Diff::of(&old, &new);

    let mut report = Report::default();
    for change in diff.changes.iter().filter(|change| change.verdict != Verdict::Safe) {
        let fails = options.fail_on == FailOn::Ordered
            || options.fail_on == FailOn::Breaking && change.verdict == Verdict::Breaking;
        let level = if fails { Level::Error } else { Level::Warning };
        let finding = report.push(Finding::new(
            level,
            change.verdict.name(),
            format!("{}: {}", change.subject(), change.message()),
        ));
        finding
            .entry(change.subject())
            .labels
            .extend(change.span.clone().map(|span| (span, String::new())));
    }
    let changes: Vec<_> = diff.changes.iter().map(as_json).collect();
    let outcome = Outcome::from(report)
        .text(as_text(&diff))
        .markdown(as_markdown(&diff))
        .findings_are_in_text();
    Ok(outcome
        .field("verdict", diff.verdict())
        .field("changes", changes)
        .field("deploy_order", &diff.orders))
}

/// A registry that did not exist at a revision counts as empty.
fn load_old(path: &Path, against: &str) -> Result<(Registry, Report), Error> {
    let as_file = Path::new(against);
    if as_file.exists() && !as_file.is_dir()
        || as_file.extension().is_some_and(|extension| extension == "yaml" || extension == "yml")
    {
        return Registry::load(as_file);
    }
    match Revision::find(path, against)? {
        (revision, path) if revision.has(&path) => load::from(&path, &revision),
        _ => Ok(Default::default()),
    }
}

fn as_json(change: &Change) -> serde_json::Value {
    let mut object = json!({
        "entry": change.entry,
        "service": change.service,
        "path": Some(&change.path).filter(|path| !path.is_empty()),
        "verdict": change.verdict,
        "message": change.message(),
        "new_reads_old": change.reads.map(|reads| reads.new_reads_old),
        "old_reads_new": change.reads.map(|reads| reads.old_reads_new),
        "example": change.example,
    });
    object
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}

fn tally(diff: &Diff) -> String {
    let counts = VERDICTS.iter().map(|&verdict| {
        (diff.changes.iter().filter(|change| change.verdict == verdict).count(), verdict.name())
    });
    let counts: Vec<_> = counts
        .filter(|&(number, _)| number > 0)
        .map(|(number, name)| format!("{number} {name}"))
        .collect();
    if counts.is_empty() { "nothing changes on the wire".into() } else { counts.join(", ") }
}

fn headline(diff: &Diff) -> String {
    format!("verdict: {} ({})", diff.verdict().name(), tally(diff))
}

fn example(change: &Change) -> Option<(&'static str, String)> {
    let example = change.example.as_ref()?;
    let shown = match example.value.char_indices().nth(MAX_EXAMPLE_CHARS) {
        Some((end, _)) => format!("{}… ({} bytes)", &example.value[..end], example.value.len()),
        None => example.value.clone(),
    };
    Some((example.rejected_by.name(), shown))
}

fn steps(order: &Order) -> String {
    let [first, then] = if order.verdict == Verdict::ReadersFirst {
        ["readers", "writers"]
    } else {
        ["writers", "readers"]
    };
    let group = |noun, names: &[String]| {
        if names.is_empty() {
            format!("the {noun}")
        } else {
            format!("the {noun} ({})", list(names, "and"))
        }
    };
    let wait = order.wait.as_ref().map(|wait| format!(", wait {wait}")).unwrap_or_default();
    let twice = match &order.both[..] {
        [] => String::new(),
        both => format!(
            " In {}, which {} both, that takes two releases.",
            list(both, "and"),
            if both.len() == 1 { "is" } else { "are" }
        ),
    };
    format!("first {}{wait}, then {}.{twice}", group(first, &order.first), group(then, &order.then))
}

fn as_text(diff: &Diff) -> String {
    let mut text = String::new();
    for change in &diff.changes {
        let noun = if change.service.is_some() { "service " } else { "" };
        let _ = writeln!(text, "{}: {noun}{}", change.verdict.name(), visible(change.subject()));
        text += &wrap(&change.message(), "  ");
        if let Some((side, value)) = example(change) {
            let _ = writeln!(text, "  {side} code rejects: {}", visible(&value));
        }
        text.push('\n');
    }
    if !diff.orders.is_empty() {
        text += "deploy order:\n";
        text.extend(
            diff.orders
                .iter()
                .map(|order| wrap(&format!("{}: {}", quoted(&order.entry), steps(order)), "  ")),
        );
        text.push('\n');
    }
    text + &headline(diff) + "\n"
}

fn as_markdown(diff: &Diff) -> String {
    let (mark, action) = match diff.verdict() {
        _ if diff.changes.is_empty() => {
            return "## ✅ Redis registry: safe\n\nNothing changes on the wire.\n".into();
        }
        Verdict::Safe => ("✅", "Deploy in any order."),
        Verdict::Breaking => ("❌", "No deploy order makes this safe."),
        Verdict::ReadersFirst | Verdict::WritersFirst => ("⚠️", "Deploy in the order below."),
    };
    let mut text = format!(
        "## {mark} Redis registry: {}\n\n{action} Changes: {}.\n",
        diff.verdict().name(),
        tally(diff)
    );
    let (safe, risky): (Vec<_>, Vec<_>) =
        diff.changes.iter().partition(|change| change.verdict == Verdict::Safe);
    let item = |change: &&Change| {
        let subject = format!(
            "{}{}",
            if change.service.is_some() { "service " } else { "" },
            code(change.subject())
        );
        if change.verdict == Verdict::Safe {
            return format!("- {subject}: {}.\n", prose(&change.message()));
        }
        let example = example(change)
            .map(|(side, value)| format!("  - Rejected by {side} code: {}\n", code(&value)));
        let advice = prose(&change.advice);
        let advice =
            advice.get(..1).map_or(String::new(), |first| first.to_uppercase() + &advice[1..]);
        format!(
            "- **{}** {subject}: {}\n  - {advice}.\n{}",
            change.verdict.name(),
            prose(&change.what),
            example.unwrap_or_default()
        )
    };
    let orders = diff
        .orders
        .iter()
        .map(|order| format!("- {}: {}\n", code(&order.entry), prose(&steps(order))));
    append(&mut text, "\n", risky.iter().map(item), "");
    append(&mut text, "\n### Deploy order\n\n", orders, "");
    append(
        &mut text,
        &format!("\n<details><summary>{}</summary>\n\n", count(safe.len(), "safe change")),
        safe.iter().map(item),
        "\n</details>\n",
    );
    text
}

/// Adds as many of the items as a comment has room for.
fn append(
    text: &mut String,
    before: &str,
    mut items: impl ExactSizeIterator<Item = String>,
    after: &str,
) {
    if items.len() == 0 {
        return;
    }
    *text += before;
    while let Some(item) = (text.len() < MAX_COMMENT).then(|| items.next()).flatten() {
        *text += &item;
    }
    if items.len() > 0 {
        let _ = writeln!(text, "- and {} more; run `keyplan diff` to see all", items.len());
    }
    *text += after;
}
