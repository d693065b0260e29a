//! A diff as a comment on a pull request. Nothing in it needs a click.

use super::{Review, example, is_blocked, is_note, label, steps};
use crate::cli::comment::Comment;
use crate::markdown::{cell, code, prose};
use crate::tools::diff::{Change, Verdict};

pub(super) fn render(review: &Review<'_>) -> String {
    let diff = review.diff;
    let (mark, action) = match diff.verdict() {
        _ if diff.changes.is_empty() => ("✅", "Nothing changes on the wire."),
        Verdict::Safe => ("✅", "Nothing is lost, rejected or misread. Deploy in any order."),
        Verdict::Accepted => (
            "☑️",
            "This is not safe by itself, and the author has accepted that. Check the reasons.",
        ),
        Verdict::ReadersFirst | Verdict::WritersFirst if review.open().any(is_blocked) => {
            ("❌", "This cannot be deployed yet. An earlier step must come first.")
        }
        Verdict::ReadersFirst | Verdict::WritersFirst => ("⚠️", "Deploy in the order below."),
        Verdict::Lossy => ("❌", "This discards data or events."),
        Verdict::Breaking => ("❌", "No deploy order makes this safe."),
    };
    let tally = if diff.changes.is_empty() {
        String::new()
    } else {
        format!(" Changes: {}.", review.tally())
    };
    let text = format!("## {mark} Redis registry: {}\n\n{action}{tally}\n", diff.verdict().name());
    let mut comment = Comment { text, command: "keyplan diff" };

    comment.section("", review.notes.iter().map(|note| format!("\n> {}\n", sentence(note))), "");
    comment.section("\n", review.open().map(item), "");
    comment.section(
        "\nIf that is intended, add this to the registry, with your reasons:\n\n```yaml\naccept:\n",
        review.lines_to_paste().map(|line| format!("  {line}\n")),
        "```\n",
    );
    let orders = diff
        .orders
        .iter()
        .map(|order| format!("- {}: {}\n", code(&order.entry), prose(&steps(order))));
    comment.section("\n### Deploy order\n\n", orders, "");
    comment.section(
        "\n### Accepted\n\n",
        diff.changes.iter().filter(|change| change.accepted.is_some()).map(item),
        "",
    );
    let notes = diff.changes.iter().filter(|change| is_note(change));
    comment.section("\n### Safe to deploy, but take a look\n\n", notes.map(item), "");
    let safe = |is_for_callers: bool| {
        let safe = diff.changes.iter().filter(|it| it.verdict == Verdict::Safe && !it.is_note);
        safe.filter(move |change| change.language.is_some() == is_for_callers).map(item)
    };
    comment.section("\n### Safe\n\n", safe(false), "");
    comment.section("\n### Only for callers\n\n", safe(true), "");
    let tidying = review.unmatched().chain(review.spent());
    comment.section(
        "\n### To tidy\n\n",
        tidying.map(|remark| format!("- {}\n", sentence(&remark))),
        "",
    );
    comment.text
}

fn item(change: &Change) -> String {
    let (id, what, advice) = (code(&change.id), prose(&change.what), sentence(&change.advice));
    if change.verdict == Verdict::Safe {
        return format!("- {id}: {what}. {advice}\n");
    }
    let reason = change.accepted.as_ref().map(|reason| format!("**Reason:** {}", cell(reason)));
    let example =
        example(change).map(|(side, value)| format!("Rejected by {side} code: {}", code(&value)));
    let details: String = [reason, Some(advice), example]
        .iter()
        .flatten()
        .map(|line| format!("  - {line}\n"))
        .collect();
    let verdict =
        if change.accepted.is_some() { change.verdict.name().into() } else { label(change) };
    format!("- **{verdict}** {id}: {what}\n{details}")
}

fn sentence(text: &str) -> String {
    let mut text = prose(text);
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    if text.ends_with('?') { text } else { text + "." }
}
