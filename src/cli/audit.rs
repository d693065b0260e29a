//! `keyplan audit`.

use std::fmt::Write;

use super::args::Audit;
use super::comment::Comment;
use super::output::Outcome;
use super::prefix::prefix_values;
use crate::markdown::{cell_code, prose};
use crate::text::{count, visible, wrap};
use crate::tools::audit::{self, Options, Summary, Usage};
use crate::tools::live::Pace;
use crate::{Error, Finding, Registry, Report};

pub(super) fn run(registry: &Registry, arguments: &Audit) -> Result<Outcome, Error> {
    let pace = Pace { keys_per_second: arguments.rate };
    let options = Options {
        pace,
        show_keys: arguments.show_keys,
        prefix: prefix_values(registry, &arguments.prefix)?,
    };
    let (summary, report) =
        audit::run(registry, &mut arguments.connection.open(&arguments.url)?, &options)?;
    let (text, markdown) = (as_text(&summary), as_markdown(&summary, &report));
    let status = format!("audited {}", count(summary.scanned as usize, "key"));
    Ok(Outcome::from(report).text(text).markdown(markdown).fields(&summary).status(status))
}

/// A heading, then rows. The first `names` columns are names, and the rest are figures.
struct Table {
    names: usize,
    rows: Vec<Vec<String>>,
}

fn tables(summary: &Summary) -> Vec<Table> {
    let figure = |number: u64| indicatif::HumanCount(number).to_string();
    let usage = |name: &str, usage: &Usage| {
        let memory =
            usage.bytes.map_or("?".into(), |bytes| indicatif::BinaryBytes(bytes).to_string());
        vec![name.to_owned(), figure(usage.keys), figure(usage.companion_keys), memory]
    };
    let in_use = summary
        .entries
        .iter()
        .filter(|entry| entry.keys + entry.companion_keys > 0)
        .map(|entry| usage(&entry.entry, entry));
    let undeclared =
        (summary.undeclared.keys > 0).then(|| usage("(undeclared)", &summary.undeclared));
    let groups = summary.groups.iter().map(|group| {
        vec![
            group.entry.clone(),
            group.group.clone(),
            group.lag.map_or("?".into(), figure),
            figure(group.pending),
        ]
    });
    let table = |names, headings: [&str; 4], rows: Vec<_>| {
        (!rows.is_empty()).then(|| Table {
            names,
            rows: [vec![headings.map(str::to_owned).into()], rows].concat(),
        })
    };
    let keys =
        table(1, ["Entry", "Keys", "Companions", "Memory"], in_use.chain(undeclared).collect());
    [keys, table(2, ["Stream", "Group", "Lag", "Pending"], groups.collect())]
        .into_iter()
        .flatten()
        .collect()
}

fn remarks(summary: &Summary) -> Vec<String> {
    let figures = [
        ("tracking_clients", "client"),
        ("tracking_total_prefixes", "prefix"),
        ("tracking_total_keys", "key"),
    ];
    let figures: Vec<_> = figures
        .iter()
        .filter_map(|(name, noun)| Some(count(*summary.tracking.get(name)? as usize, noun)))
        .collect();
    let tracking = (!figures.is_empty()).then(|| format!("Tracking: {}.", figures.join(", ")));
    let touched = summary.touched_keys.then(|| {
        "Without `CLIENT NO-TOUCH`, the keys that were read count as recently used.".to_owned()
    });
    tracking
        .into_iter()
        .chain(touched)
        .chain(summary.unchecked.iter().map(|what| format!("Not fully checked: {what}.")))
        .collect()
}

fn as_text(summary: &Summary) -> String {
    let mut text = String::new();
    for Table { names, rows } in tables(summary) {
        let width = |column: usize| {
            rows.iter().map(|row| visible(&row[column]).chars().count()).max().unwrap_or(0).min(40)
        };
        let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
        for row in &rows {
            let pad = |(column, cell): (usize, &String)| match (visible(cell), widths[column]) {
                (cell, width) if column < names => format!("{cell:<width$}"),
                (cell, width) => format!("{cell:>width$}"),
            };
            let _ = writeln!(
                text,
                "{}",
                row.iter().enumerate().map(pad).collect::<Vec<_>>().join("  ")
            );
        }
        text.push('\n');
    }
    text.extend(remarks(summary).iter().map(|remark| wrap(remark, "")));
    text + "\n"
}

fn as_markdown(summary: &Summary, report: &Report) -> String {
    let (mark, verdict) = match report.findings.len() {
        0 => ("✅", "no drift".into()),
        findings => (if report.has_errors() { "❌" } else { "⚠️" }, count(findings, "finding")),
    };
    let text =
        format!("## {mark} Redis audit: {verdict} in {}\n", count(summary.scanned as usize, "key"));
    let mut comment = Comment { text, command: "keyplan audit --format json" };
    let mut findings: Vec<_> = report.findings.iter().collect();
    findings.sort_by_key(|finding| finding.level);
    let item = |finding: &Finding| {
        let notes: String =
            finding.notes.iter().map(|note| format!(" ({})", prose(note))).collect();
        format!("- **{}**: {}{notes}\n", finding.rule, prose(&finding.message))
    };
    comment.section("\n", findings.into_iter().map(item), "");
    for Table { names, rows } in tables(summary) {
        let rule: Vec<_> =
            (0..rows[0].len()).map(|column| if column < names { "---" } else { "--:" }).collect();
        let line = |row: &Vec<String>| {
            let cells = row
                .iter()
                .enumerate()
                .map(|(column, cell)| if column < names { cell_code(cell) } else { cell.clone() });
            format!("| {} |\n", cells.collect::<Vec<_>>().join(" | "))
        };
        let heading = format!("\n| {} |\n|{}|\n", rows[0].join(" | "), rule.join("|"));
        comment.section(&heading, rows[1..].iter().map(line), "");
    }
    comment.section("", remarks(summary).iter().map(|remark| format!("\n{}\n", prose(remark))), "");
    comment.text
}
