//! `keyplan diff`.

mod markdown;
mod text;

use std::path::Path;

use serde_json::json;

use super::args::{Against, FailOn};
use super::output::Outcome;
use crate::diagnostic::github_notice;
use crate::text::{closest, count, list, quoted, visible_json};
use crate::tools::diff::git::{self, Base};
use crate::tools::diff::{Change, Diff, Order, Subject, Verdict};
use crate::{Error, Finding, Level, Registry, Report};

const MAX_EXAMPLE_CHARS: usize = 400;

/// A diff, as the formats need it.
struct Review<'a> {
    diff: &'a Diff,
    /// About the old registry.
    notes: &'a [String],
    fail_on: FailOn,
}

pub(super) fn run(path: &Path, options: &Against) -> Result<Outcome, Error> {
    let (old, new) = std::thread::scope(|scope| {
        let old = scope.spawn(|| load_old(path, &options.against));
        let new = Registry::load(path).map(|(registry, _)| registry);
        (old.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), new)
    });
    let mut faults = Report::default();
    let (new, old) =
        (unless_invalid(new, "new", &mut faults)?, unless_invalid(old, "old", &mut faults)?);
    let Some(Base { registry: old, notes }) = old else {
        return Ok(Outcome::from(faults).could_not_run());
    };
    let Some(new) = new else { return Err(Error::Findings(faults)) };

    let diff = Diff::of(&old, &new);
    let review = Review { diff: &diff, notes: &notes, fail_on: options.fail_on };
    let outcome = Outcome::from(review.findings())
        .text(text::render(&review))
        .markdown(markdown::render(&review))
        .findings_are_in_text(review.notices());
    Ok(outcome
        .field("verdict", diff.verdict())
        .field("changes", diff.changes.iter().map(as_json).collect::<Vec<_>>())
        .field("deploy_order", &diff.orders)
        .field(
            "spent_acceptances",
            diff.spent.iter().map(|accepted| &accepted.id).collect::<Vec<_>>(),
        )
        .field("notes", &notes))
}

fn load_old(path: &Path, against: &str) -> Result<Base, Error> {
    let as_file = Path::new(against);
    if as_file.exists() && !as_file.is_dir()
        || as_file.extension().is_some_and(|extension| extension == "yaml" || extension == "yml")
    {
        return Ok(Base {
            registry: crate::load::deployed(as_file, &crate::syntax::Disk)?,
            notes: Vec::new(),
        });
    }
    git::base(path, against)
}

/// Moves the errors of a registry to `faults`, each with its side.
fn unless_invalid<T>(
    loaded: Result<T, Error>,
    side: &str,
    faults: &mut Report,
) -> Result<Option<T>, Error> {
    let Err(Error::Findings(report)) = loaded else { return loaded.map(Some) };
    for finding in report.findings.into_iter().filter(|finding| finding.level == Level::Error) {
        faults.push(finding).note(format!("this is in the {side} registry"));
    }
    Ok(None)
}

impl Review<'_> {
    fn open(&self) -> impl Iterator<Item = &Change> {
        self.diff.changes.iter().filter(|change| change.is_open())
    }

    fn fails(&self, change: &Change) -> bool {
        match self.fail_on {
            FailOn::Breaking => change.needs_acceptance(),
            FailOn::Ordered => true,
            FailOn::Never => false,
        }
    }

    /// The line under `accept` for each change that needs one.
    fn lines_to_paste(&self) -> impl Iterator<Item = String> {
        self.open()
            .filter(|change| change.needs_acceptance() || self.fails(change))
            .map(line_to_paste)
    }

    fn findings(&self) -> Report {
        let mut report = Report::default();
        for change in self.open() {
            let level = if self.fails(change) { Level::Error } else { Level::Warning };
            let message = format!("{}: {}", change.id, change.message());
            let finding = report.push(Finding::new(level, change.verdict.name(), message));
            if change.subject != Subject::Registry {
                finding.entry(&change.name);
            }
            finding.labels.extend(change.span.clone().map(|span| (span, String::new())));
            if level == Level::Error {
                finding.help(format!(
                    "if it is intended, add this under `accept`: {}",
                    line_to_paste(change)
                ));
            }
        }
        for (accepted, message) in self.diff.unmatched.iter().zip(self.unmatched()) {
            report
                .push(Finding::new(Level::Warning, "unused-acceptance", message))
                .at(&accepted.span, "");
        }
        report
    }

    /// What to say of each acceptance that matches no change.
    fn unmatched(&self) -> impl Iterator<Item = String> {
        self.diff.unmatched.iter().enumerate().map(|(index, accepted)| {
            let ids = self.open().map(|change| change.id.as_str());
            let guess = (index < 100).then(|| closest(&accepted.id, ids)).flatten();
            let help =
                guess.map_or("remove it".into(), |id| format!("did you mean {}?", quoted(id)));
            format!(
                "the acceptance of {} matches no change that needs one; {help}",
                quoted(&accepted.id)
            )
        })
    }

    fn spent(&self) -> Option<String> {
        let ids = list(self.diff.spent.iter().map(|accepted| &accepted.id), "and");
        (!ids.is_empty()).then(|| {
            format!("these acceptances covered earlier changes, and can be deleted: {ids}")
        })
    }

    /// What else the reader should know.
    fn remarks(&self) -> Vec<String> {
        self.notes.iter().cloned().chain(self.spent()).collect()
    }

    /// For GitHub's log: all that is no finding.
    fn notices(&self) -> String {
        let settled = self.diff.changes.iter().filter(|change| !change.is_open()).map(|change| {
            let reason = change.accepted.as_ref().map(|reason| format!("\nreason: {reason}"));
            github_notice(
                &label(change),
                &format!("{}: {}{}", change.id, change.message(), reason.unwrap_or_default()),
            )
        });
        let orders = self.diff.orders.iter().map(|order| {
            github_notice("deploy order", &format!("{}: {}", order.entry, steps(order)))
        });
        let remarks = self.remarks().into_iter().map(|remark| github_notice("note", &remark));
        remarks.chain(orders).chain(settled).chain([self.headline()]).collect()
    }

    fn tally(&self) -> String {
        use Verdict::{Accepted, Breaking, Lossy, ReadersFirst, Safe, WritersFirst};
        let counted =
            |change: &Change| if change.accepted.is_some() { Accepted } else { change.verdict };
        let counts = [Breaking, Lossy, WritersFirst, ReadersFirst, Accepted, Safe]
            .into_iter()
            .filter_map(|verdict| {
                let number =
                    self.diff.changes.iter().filter(|change| counted(change) == verdict).count();
                (number > 0).then(|| format!("{number} {}", verdict.name()))
            });
        let counts: Vec<_> = counts.collect();
        match self.diff.changes.iter().filter(|change| is_note(change)).count() {
            _ if counts.is_empty() => "nothing changes on the wire".into(),
            0 => counts.join(", "),
            notes => format!("{}; {}", counts.join(", "), count(notes, "note")),
        }
    }

    fn headline(&self) -> String {
        format!("verdict: {} ({})\n", self.diff.verdict().name(), self.tally())
    }
}

/// Whether the change is safe, and a reviewer should look at it all the same.
fn is_note(change: &Change) -> bool {
    change.is_note && change.verdict == Verdict::Safe
}

/// Whether the change has an order whose first step must be done before this release.
fn is_blocked(change: &Change) -> bool {
    change.is_blocked && change.verdict < Verdict::Lossy
}

fn label(change: &Change) -> String {
    let remark = if change.accepted.is_some() {
        " (accepted)"
    } else if is_blocked(change) {
        " (blocked)"
    } else if is_note(change) {
        " (note)"
    } else {
        ""
    };
    format!("{}{remark}", change.verdict.name())
}

/// `check` refuses it until a reason takes the place of the brackets.
fn line_to_paste(change: &Change) -> String {
    let is_plain = change.id.starts_with(char::is_alphanumeric)
        && change.id.chars().all(|c| c.is_alphanumeric() || "_-.()[]{}*".contains(c));
    let key =
        if is_plain { change.id.clone() } else { visible_json(&json!(change.id).to_string()) };
    format!("{key}: <why this is fine>")
}

fn as_json(change: &Change) -> serde_json::Value {
    let mut object = json!({
        "id": change.id,
        change.subject.noun(): change.name,
        "path": Some(&change.path).filter(|path| !path.is_empty()),
        "verdict": change.verdict,
        "blocked": is_blocked(change).then_some(true),
        "note": is_note(change).then_some(true),
        "accepted": change.accepted,
        "language": change.language,
        "message": change.message(),
        "new_reads_old": change.reads.map(|reads| reads.new_reads_old),
        "old_reads_new": change.reads.map(|reads| reads.old_reads_new),
        "example": change.example,
    });
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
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
    let (first, then) = (group(first, &order.first), group(then, &order.then));
    let steps = match &order.wait {
        None => format!("first {first}, then {then}"),
        Some(wait) if order.verdict == Verdict::ReadersFirst => {
            format!("first {first}, then {then}, then wait {wait} before trusting what is new")
        }
        Some(wait) => format!("first {first}, wait {wait}, then {then}"),
    };
    let twice = match &order.both[..] {
        [] => String::new(),
        both => format!(
            " In {}, which {} both, that takes two releases.",
            list(both, "and"),
            if both.len() == 1 { "is" } else { "are" }
        ),
    };
    format!("{steps}.{twice}")
}
