//! Reads `scan`, the scanner's settings.

use std::path::Path;

use super::fields::table;
use super::normalize;
use super::yaml::Node;
use crate::diagnostic::Report;
use crate::model::ScanSettings;
use crate::text::quoted;

/// `folder` is the registry's.
pub(super) fn read(node: Option<&Node>, folder: &Path, report: &mut Report) -> ScanSettings {
    let Some(fields) = node.and_then(|node| node.fields(&table::SCAN, report)) else {
        return ScanSettings::default();
    };
    let exclude = fields.items("exclude").iter().filter_map(|node| glob(node, report)).collect();
    let clients = fields.items("clients").iter().filter_map(|node| node.text(report));
    ScanSettings {
        exclude,
        clients: clients.map(|name| name.trim().to_owned()).collect(),
        baseline: fields.text("baseline", report).map(|file| normalize(&folder.join(file))),
    }
}

fn glob(node: &Node, report: &mut Report) -> Option<glob::Pattern> {
    let text = node.text(report)?;
    let pattern = glob::Pattern::new(text.trim().trim_start_matches("./").trim_matches('/'));
    let fail = |error: &glob::PatternError| {
        let message = format!("{} is not a glob: {}", quoted(text), error.msg);
        report.error("invalid-value", &node.span, message);
    };
    pattern.inspect_err(fail).ok()
}
