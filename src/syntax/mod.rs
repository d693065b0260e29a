//! Reads YAML into a draft of the registry, reporting every fault on the way.
//!
//! A part that cannot be read is left out or replaced by a harmless stand-in, so that the rest is
//! still checked and one fault gives one error.

mod defaults;
mod entries;
mod files;
mod lifetime;
mod pattern;
mod read;
mod services;
mod slips;
mod type_expr;
mod types;
mod yaml;

use std::io;
use std::path::Path;

use foldhash::HashMap;

#[cfg(feature = "cli")]
pub(crate) use files::GLOB_OPTIONS;
pub(crate) use files::{Disk, Files, normalize};
use read::Fields;
use yaml::{Node, Pair};

use crate::diagnostic::Report;
use crate::model::{Declaration, Registry, RustName, Waiver, names};
use crate::text::{list, quoted};

const TOP_FIELDS: &[&str] = &[
    "version",
    "name",
    "description",
    "include",
    "output",
    "prefix",
    "params",
    "types",
    "entries",
    "services",
];
const SECTIONS: &[&str] = &["params", "types", "entries", "services"];
const MAX_DECLARATIONS: usize = 20_000;

/// Reads the registry at `path`. The draft is only a true [`Registry`] if `report` has no errors.
pub(crate) fn read(
    path: &Path,
    files: &dyn Files,
    report: &mut Report,
) -> io::Result<Option<Registry>> {
    let documents = files::load(path, files, report)?;
    Ok(documents.and_then(|documents| draft(path, &documents, report)))
}

fn draft(path: &Path, documents: &files::Documents, report: &mut Report) -> Option<Registry> {
    let top = documents.root.mapping(report)?;
    let start = documents.root.span.source.span(0..0);
    let owner = (top.pairs.first().map_or(&start, |pair| &pair.span), "the registry");
    if let Some(version) =
        top.require("version", owner, "1", report).filter(|version| !version.is("1"))
    {
        version
            .expected("version 1", report)
            .help("this keyplan reads `version: 1`; a later one may need a newer keyplan");
        return None;
    }
    top.require("name", owner, "shop", report);
    check_top_level(top, TOP_FIELDS, "the registry", report);
    let mut files = vec![top];
    for fields in
        documents.included.iter().filter_map(|node| node.mapping(report)).collect::<Vec<_>>()
    {
        check_top_level(fields, SECTIONS, "an included file", report);
        files.push(fields);
    }

    let folder = path.parent().unwrap_or(Path::new(""));
    let output =
        top.get("output").and_then(|node| node.fields(&["rust", "markdown"], "`output`", report));
    let mut output_path = |field: &str, default: &str| match output {
        Some(output) => output.text(field, report).map(|file| normalize(&folder.join(file))),
        None => Some(normalize(&folder.join(default))),
    };
    let mut registry = Registry {
        rust_output: output_path("rust", "../src/keys.rs"),
        markdown_output: output_path("markdown", "INVENTORY.md"),
        name: top.text("name", report).unwrap_or_default(),
        description: top.text("description", report),
        inputs: documents.inputs.clone(),
        ..Registry::default()
    };

    let [params, types, entries, services] =
        ["params", "types", "entries", "services"].map(|name| section(&files, name, report));
    let (params, types, entries, services) = (params?, types?, entries?, services?);
    let mut scope = types::read(&types, &mut registry, report);
    let params = pattern::read_params(params, &mut scope, report);
    entries::read(&entries, top.get("prefix"), &params, &mut scope, &mut registry, report);
    services::read(&services, &entries, &mut registry, report);
    scope.finish(&mut registry);
    Some(registry)
}

fn check_top_level(fields: Fields<'_>, known: &[&str], owner: &str, report: &mut Report) {
    for pair in fields.pairs {
        match &*pair.name {
            name if known.contains(&name) || name.starts_with("x-") => {}
            "include" => {
                report
                    .error(
                        "include",
                        &pair.span,
                        "an included file cannot include, so no cycle can form",
                    )
                    .help("list every file under `include` in the registry's own file");
            }
            _ => read::unknown_field(pair, known, owner, report),
        }
    }
}

/// The declarations of one section, from all files.
fn section<'a>(files: &[Fields<'a>], name: &str, report: &mut Report) -> Option<Vec<&'a Pair>> {
    let mut first = HashMap::<&str, &Pair>::default();
    let mut pairs = Vec::new();
    for node in files.iter().filter_map(|fields| fields.get(name)) {
        for pair in node.mapping(report)?.pairs {
            if let Some(earlier) = first.get(&*pair.name) {
                report
                    .error(
                        "duplicate",
                        &pair.span,
                        format!("{} is declared twice under `{name}`", quoted(&pair.name)),
                    )
                    .label("again here")
                    .at(&earlier.span, "first here")
                    .help("remove or rename one of them");
            } else if pairs.len() == MAX_DECLARATIONS {
                report.error(
                    "limit",
                    &pair.span,
                    format!("the registry has more than 20,000 {name}"),
                );
                return None;
            } else {
                first.insert(&pair.name, pair);
                pairs.push(pair);
            }
        }
    }
    Some(pairs)
}

/// What every named thing has. `case` makes its Rust name when `rust_name` does not give one.
fn declaration(
    pair: &Pair,
    fields: Fields<'_>,
    case: names::Case,
    report: &mut Report,
) -> Declaration {
    let given = fields.get("rust_name").and_then(|node| {
        let name = RustName::given(node.text(report)?, case);
        if name.is_none() {
            let example = RustName::derive(node.scalar()?, case);
            node.expected(case.describe(), report)
                .help(format!("for example `{}`", example.bare()));
        }
        name
    });
    Declaration {
        name: pair.name.to_string(),
        span: pair.span.clone(),
        rust: given.unwrap_or_else(|| RustName::derive(&pair.name, case)),
        description: fields.text("description", report),
        waivers: fields.get("allow").map(|node| waivers(node, report)).unwrap_or_default(),
    }
}

fn waivers(node: &Node, report: &mut Report) -> Vec<Waiver> {
    if !node.is_mapping() {
        node.expected("each rule with a reason", report)
            .help("write `allow: { rule: why it is fine here }`");
        return Vec::new();
    }
    let pairs = node.mapping(report).unwrap_or(Fields::NONE).pairs;
    let read = |pair: &Pair| {
        let Some(rule) = crate::lint::ids().find(|id| id.eq_ignore_ascii_case(&pair.name)) else {
            let finding = read::unknown_name(
                "unknown-lint",
                "lint",
                &pair.span,
                &pair.name,
                crate::lint::ids(),
                report,
            );
            finding.help.get_or_insert_with(|| {
                format!("only lints can be waived: {}", list(crate::lint::ids(), "and"))
            });
            return None;
        };
        let reason = pair.value.scalar().map(str::trim).unwrap_or_default();
        if reason.is_empty() {
            report
                .error("missing-field", &pair.span, format!("the waiver of `{rule}` has no reason"))
                .help("say why the lint does not apply here; the inventory shows it");
        }
        Some(Waiver { rule, reason: reason.to_owned(), span: pair.span.clone() })
    };
    pairs.iter().filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    #[test]
    fn the_editor_schema_knows_the_same_fields() {
        let schema: Value =
            serde_json::from_str(include_str!("../../schema/registry.schema.json")).unwrap();
        for (pointer, fields) in [
            ("", super::TOP_FIELDS),
            ("/definitions/entry", super::entries::FIELDS),
            ("/definitions/service", super::services::FIELDS),
            ("/definitions/nearCache", super::services::NEAR_CACHE_FIELDS),
            ("/definitions/field/else", super::types::FIELD_FIELDS),
        ] {
            let properties = schema.pointer(&format!("{pointer}/properties")).unwrap();
            let mut described: Vec<_> =
                properties.as_object().unwrap().keys().filter(|name| *name != "<<").collect();
            let mut read = fields.to_vec();
            described.sort();
            read.sort();
            assert_eq!(described, read, "{pointer}");
        }
    }
}
