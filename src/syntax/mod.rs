//! Reads YAML into a registry that is not checked yet, reporting every fault on the way.
//!
//! A part that cannot be read is left out or replaced by a harmless stand-in, so that the rest is
//! still checked and one fault causes one error.

mod compression;
mod constraints;
mod defaults;
mod entries;
pub(crate) mod fields;
mod files;
mod inline;
mod lifetime;
mod limit;
mod loading;
mod parsed;
mod pattern;
mod read;
mod recovery;
mod references;
mod scan;
mod scopes;
mod scripts;
mod services;
mod settings;
#[cfg(feature = "cli")]
pub(crate) mod symbols;
mod type_expr;
mod types;
mod yaml;
mod yaml_hints;

use std::io;
use std::path::Path;

use foldhash::HashMap;

use fields::{MappingSpec, table};
#[cfg(feature = "cli")]
pub(crate) use files::registry_name;
pub(crate) use files::{Disk, Documents, Files, GLOB_OPTIONS, normalize};
pub(crate) use parsed::{CapitalDate, Parsed, Yields};
use read::Fields;
#[cfg(feature = "cli")]
pub(crate) use type_expr::BUILTIN_NAMES;
use yaml::{Node, Pair};

use crate::diagnostic::Report;
use crate::model::{Acceptance, Declaration, Item, Registry, Spanned, Waiver};
use crate::text::quoted;

/// The fields of `output`, each with the file that it names if there is no `output` at all.
const OUTPUTS: &[(&str, Option<&str>)] = &[
    ("rust", Some("../src/keys.rs")),
    ("typescript", None),
    ("python", None),
    ("markdown", Some("INVENTORY.md")),
];
/// The fields of a declaration that only a target understands.
const HINTS: &[&str] =
    &["rust_name", "rust_type", "typescript", "typescript_name", "python", "python_name"];
const MAX_DECLARATIONS: usize = 20_000;

/// Reads the registry at `path`. Fails only if its own file cannot be read.
pub(crate) fn read(
    path: &Path,
    files: &dyn Files,
    report: &mut Report,
) -> io::Result<(Documents, Option<Parsed>)> {
    let documents = files::load(path, files, report)?;
    let parsed = parse(path, files, &documents, report);
    Ok((documents, parsed))
}

fn parse(
    path: &Path,
    files: &dyn Files,
    documents: &Documents,
    report: &mut Report,
) -> Option<Parsed> {
    let texts = scripts::Texts::new(files, &documents.paths);
    let root = documents.root.as_ref().filter(|_| documents.is_usable)?;
    let top = root.pairs();
    let start = root.span.source.span(0..0);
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
    check_top_level(top, &table::REGISTRY, report);
    let mut files = vec![top];
    for fields in
        documents.included.iter().filter_map(|node| node.mapping(report)).collect::<Vec<_>>()
    {
        check_top_level(fields, &table::INCLUDED, report);
        files.push(fields);
    }

    let folder = path.parent().unwrap_or(Path::new(""));

    let output = top.get("output").and_then(|node| node.fields(&table::OUTPUT, report));
    let outputs = OUTPUTS.iter().filter_map(|&(field, default)| {
        let file =
            output.map_or(default.map(str::to_owned), |output| output.text(field, report))?;
        Some((field, normalize(&folder.join(file))))
    });
    let mut registry = Registry {
        outputs: outputs.collect(),
        name: top.text("name", report).unwrap_or_default(),
        description: top.text("description", report),
        single_server: top.flag("cluster", report) == Some(false),
        scan: scan::read(top.get("scan"), folder, report),
        inputs: documents.inputs.clone(),
        ..Registry::default()
    };

    let [params, types, entries, scopes, scripts, services] =
        ["params", "types", "entries", "scopes", "scripts", "services"]
            .map(|name| section(&files, name, report));
    let (params, entries, scopes, scripts, services) =
        (params?, entries?, scopes?, scripts?, services?);
    let types = inline::collect(&types?, &params, &entries, &scripts, report)?;
    let mut scope = types::read(types, &mut registry.types, report);
    let params = pattern::read_params(params, &mut scope, report);
    let yields = entries::read(
        &entries,
        &scopes,
        top.get("prefix"),
        &params,
        &mut scope,
        &mut registry,
        report,
    );
    let entries = [entries, scopes].concat();
    scripts::read(&scripts, &entries, texts, &mut scope, &mut registry, report);
    services::read(&services, &entries, &mut registry, report);
    let accepted = section(&files, "accept", report).unwrap_or_default();
    registry.acceptances = accepted.into_iter().map(|pair| acceptance(pair, report)).collect();
    Some(Parsed {
        registry,
        yields,
        unused_types: scope.unused(),
        capital_dates: scope.capital_dates,
    })
}

fn check_top_level(fields: Fields<'_>, spec: &MappingSpec, report: &mut Report) {
    for pair in fields.pairs {
        match &*pair.name {
            name if spec.field(name).is_some() || name.starts_with("x-") => {}
            "include" => {
                report
                    .error(
                        "include",
                        &pair.span,
                        "an included file cannot include, so no cycle can form",
                    )
                    .help("list every file under `include` in the registry's own file");
            }
            _ => read::unknown_field(pair, spec.noun, spec.fields(), report),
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

fn declaration(pair: &Pair, fields: Fields<'_>, item: Item, report: &mut Report) -> Declaration {
    let hint = |&field: &&'static str| Some((field, spanned(fields.get(field)?, report)?));
    Declaration {
        hints: HINTS.iter().filter_map(hint).collect(),
        item,
        name: pair.name.to_string(),
        span: pair.span.clone(),
        description: fields.text("description", report),
        sensitive: fields.flag("sensitive", report) == Some(true),
        example: None,
        waivers: fields.get("allow").map(|node| waivers(node, report)).unwrap_or_default(),
    }
}

fn spanned(node: &Node, report: &mut Report) -> Option<Spanned> {
    Some(Spanned { text: node.text(report)?.trim().to_owned(), span: node.span.clone() })
}

fn acceptance(pair: &Pair, report: &mut Report) -> Acceptance {
    let reason = pair.value.scalar().filter(|_| !pair.value.is_null()).unwrap_or_default().trim();
    // The line that `diff` offers for pasting has this in the place of the reason.
    let is_left_open = reason.starts_with('<') && reason.ends_with('>');
    if is_left_open || pair.value.is("true") || !reason.contains(char::is_alphanumeric) {
        report
            .error(
                "missing-field",
                &pair.span,
                format!("the acceptance of {} has no reason", quoted(&pair.name)),
            )
            .help("say in a sentence why this change is fine; the reviewer sees it");
    }
    Acceptance { id: pair.name.to_string(), reason: reason.to_owned(), span: pair.span.clone() }
}

fn waivers(node: &Node, report: &mut Report) -> Vec<Waiver> {
    if !node.is_mapping() {
        node.expected("each rule with a reason", report)
            .help("write `allow: { rule: why it is fine here }`");
        return Vec::new();
    }
    let pairs = node.mapping(report).unwrap_or(Fields::NONE).pairs;
    let read = |pair: &Pair| Waiver {
        rule: pair.name.to_ascii_lowercase(),
        reason: pair.value.scalar().unwrap_or_default().trim().to_owned(),
        span: pair.span.clone(),
    };
    pairs.iter().map(read).collect()
}
