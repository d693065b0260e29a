//! A diff for the terminal.

use std::fmt::Write;

use super::{Review, example, label, steps};
use crate::text::{quoted, visible, wrap};

pub(super) fn render(review: &Review<'_>) -> String {
    let mut text = String::new();
    for change in &review.diff.changes {
        let _ = writeln!(text, "{}: {}", label(change), visible(&change.id));
        text += &wrap(&change.message(), "  ");
        if let Some((side, value)) = example(change) {
            let _ = writeln!(text, "  {side} code rejects: {}", visible(&value));
        }
        text.extend(change.accepted.iter().map(|reason| wrap(&format!("reason: {reason}"), "  ")));
        text.push('\n');
    }
    let mut section = |heading: &str, lines: String| {
        if !lines.is_empty() {
            let _ = writeln!(text, "{heading}{lines}");
        }
    };
    let orders = review.diff.orders.iter();
    section(
        "deploy order:\n",
        orders
            .map(|order| wrap(&format!("{}: {}", quoted(&order.entry), steps(order)), "  "))
            .collect(),
    );
    section(
        "if that is intended, add this to the registry, with your reasons:\n\naccept:\n",
        review.lines_to_paste().map(|line| format!("  {line}\n")).collect(),
    );
    section(
        "",
        review.unmatched().map(|warning| wrap(&format!("warning: {warning}"), "")).collect(),
    );
    section(
        "",
        review.remarks().iter().map(|remark| wrap(&format!("note: {remark}"), "")).collect(),
    );
    text + &review.headline()
}
