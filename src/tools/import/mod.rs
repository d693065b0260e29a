//! Turns a JSON Schema into a registry's `types`.
//!
//! Each keyword that becomes a setting is taken out of its schema, and whatever is left is reported.
//! So nothing is lost in silence. The result is then checked as any registry is, and what the check
//! refuses is left out of the next attempt.

mod document;
mod forms;
mod pattern;
mod scalars;
mod schema;
mod types;
mod yaml;

use std::path::Path;

use super::draft::load_text;
use crate::diagnostic::Source;
use crate::syntax::{Disk, Files};
use crate::text::{quoted, visible};
use crate::{Error, Finding, Level, Report};
use document::Node;
use schema::Reader;

const MAX_BYTES: usize = 16 << 20;
const REGISTRY: &str = "version: 1\nname: import\noutput: { rust: a.rs, typescript: a.ts }\n";
const INTRODUCTION: &str = "\
# From a JSON Schema. Unlike that, these types read `null` and an absent field alike, and accept
# other programs' spellings of a value. An integer without bounds has become an `i64`.
";

/// Returns the YAML, and a warning for each thing that it does not carry over.
pub(crate) fn run(path: &Path) -> Result<(String, Report), Error> {
    let source = Source::new(path, read(path)?);
    let root = Node::parse(&source.text).map_err(|error| {
        Error::failed(format!("`{}` is not JSON: {error}", source.name), "pass a JSON Schema")
    })?;
    let mut reader = Reader::new(&root);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let types = checked_types(&mut reader, name.split('.').next().unwrap_or_default())?;
    let (mut comments, mut report) = (INTRODUCTION.to_owned(), Report::default());
    for (node, why) in reader.losses.values() {
        let (pointer, span) = (root.pointer_to(node), node.span(&source));
        comments += &format!("# Not carried over: {}\n", visible(&pointer));
        let message = format!("{} is not carried over", quoted(&pointer));
        report.push(Finding::new(Level::Warning, "not-imported", message)).at(&span, "").note(why);
    }
    Ok((comments + &types, report))
}

fn read(path: &Path) -> Result<String, Error> {
    let bytes = Disk.read(path, MAX_BYTES + 1).map_err(|error| Error::io("read", path, &error))?;
    let refuse = |why, help| Error::failed(format!("`{}` is {why}", path.display()), help);
    if bytes.len() > MAX_BYTES {
        return Err(refuse("larger than 16 MiB", "export fewer types at a time"));
    }
    String::from_utf8(bytes).map_err(|_| refuse("not UTF-8", "save it as UTF-8"))
}

/// `name` is for a root that has none of its own.
fn checked_types(reader: &mut Reader<'_>, name: &str) -> Result<String, Error> {
    loop {
        let types = types::all(reader, name);
        if types.is_empty() {
            let help = "pass one schema, or a file that has several under `$defs`";
            return Err(Error::failed("this JSON describes no type", help));
        }
        let page = yaml::Page::of_types(&types);
        let report = match load_text(&(page.text.clone() + REGISTRY)) {
            Ok(_) => return Ok(page.text),
            Err(Error::Findings(report)) => report,
            Err(error) => return Err(error),
        };
        let before = reader.refused.len();
        for finding in report.findings.iter().filter(|finding| finding.level == Level::Error) {
            let origin = finding.span().and_then(|span| page.origin(span.range().start));
            reader.refused.extend(origin.map(|node| (node.address(), finding.message.clone())));
        }
        if reader.refused.len() == before {
            return Err(Error::Findings(report));
        }
        reader.losses.clear();
    }
}
