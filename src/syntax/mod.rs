//! Reads YAML into a draft of the registry, reporting every fault on the way.
//!
//! A part that cannot be read is left out or replaced by a harmless stand-in, so that the rest is
//! still checked and one fault gives one error.

mod constraints;
mod defaults;
mod draft;
mod entries;
mod files;
mod kinds;
mod lifetime;
mod pattern;
mod read;
mod references;
mod scripts;
mod services;
mod slips;
mod type_expr;
mod types;
mod yaml;

use std::io;
use std::path::Path;

use foldhash::HashMap;

pub(crate) use draft::{CapitalDate, Draft, Yields};
pub(crate) use files::{Disk, Files, normalize};
#[cfg(feature = "cli")]
pub(crate) use files::{GLOB_OPTIONS, registry_name};
use read::Fields;
use yaml::{Node, Pair};

use crate::diagnostic::Report;
use crate::model::{Acceptance, Declaration, Item, Spanned, Waiver};
use crate::text::quoted;

const TOP_FIELDS: &[&str] = &[
    "version",
    "name",
    "description",
    "include",
    "output",
    "cluster",
    "prefix",
    "params",
    "types",
    "entries",
    "scripts",
    "services",
    "accept",
];
const SECTIONS: &[&str] = &["params", "types", "entries", "scripts", "services", "accept"];
/// The fields of `output`, each with the file that it names if there is no `output` at all.
const OUTPUTS: &[(&str, Option<&str>)] =
    &[("rust", Some("../src/keys.rs")), ("typescript", None), ("markdown", Some("INVENTORY.md"))];
/// The fields of a declaration that only a target understands.
const HINTS: &[&str] = &["rust_name", "rust_type", "typescript_name"];
const MAX_DECLARATIONS: usize = 20_000;

/// Reads the registry at `path`. Fails only if its own file cannot be read.
pub(crate) fn read(
    path: &Path,
    files: &dyn Files,
    report: &mut Report,
) -> io::Result<Option<Draft>> {
    let documents = files::load(path, files, report)?;
    Ok(documents.and_then(|documents| draft(path, files, &documents, report)))
}

fn draft(
    path: &Path,
    files: &dyn Files,
    documents: &files::Documents,
    report: &mut Report,
) -> Option<Draft> {
    let texts = scripts::Texts::new(files, &documents.paths);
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
    let targets: Vec<_> = OUTPUTS.iter().map(|&(field, _)| field).collect();
    let output = top.get("output").and_then(|node| node.fields(&targets, "`output`", report));
    let outputs = OUTPUTS.iter().filter_map(|&(field, default)| {
        let file =
            output.map_or(default.map(str::to_owned), |output| output.text(field, report))?;
        Some((field, normalize(&folder.join(file))))
    });
    let mut draft = Draft {
        outputs: outputs.collect(),
        name: top.text("name", report).unwrap_or_default(),
        description: top.text("description", report),
        single_server: top.flag("cluster", report) == Some(false),
        inputs: documents.inputs.clone(),
        ..Draft::default()
    };

    let [params, types, entries, scripts, services] =
        ["params", "types", "entries", "scripts", "services"]
            .map(|name| section(&files, name, report));
    let (params, types, entries, services) = (params?, types?, entries?, services?);
    let mut scope = types::read(&types, &mut draft.types, report);
    let params = pattern::read_params(params, &mut scope, report);
    entries::read(&entries, top.get("prefix"), &params, &mut scope, &mut draft, report);
    scripts::read(&scripts?, &entries, texts, &mut scope, &mut draft, report);
    services::read(&services, &entries, &mut draft, report);
    let accepted = section(&files, "accept", report).unwrap_or_default();
    draft.acceptances = accepted.into_iter().map(|pair| acceptance(pair, report)).collect();
    draft.unused_types = scope.unused();
    draft.capital_dates = scope.capital_dates;
    Some(draft)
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

fn declaration(pair: &Pair, fields: Fields<'_>, item: Item, report: &mut Report) -> Declaration {
    let hint = |&field: &&'static str| Some((field, spanned(fields.get(field)?, report)?));
    Declaration {
        hints: HINTS.iter().filter_map(hint).collect(),
        item,
        name: pair.name.to_string(),
        span: pair.span.clone(),
        description: fields.text("description", report),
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

#[cfg(test)]
mod tests {
    use serde_json::Value;

    /// JSON Schema has no flag for letter case, so each list of words needs a pattern beside it.
    #[test]
    fn the_editor_schema_takes_words_in_any_letter_case() {
        fn lists(schema: &Value, found: &mut Vec<Value>) {
            found.extend(schema["anyOf"][0]["enum"].is_array().then(|| schema["anyOf"].clone()));
            schema.as_object().into_iter().flatten().for_each(|(_, inner)| lists(inner, found));
        }
        let (text, mut found) = (include_str!("../../schema/registry.schema.json"), Vec::new());
        lists(&serde_json::from_str(text).unwrap(), &mut found);
        // The other one is that of `version`.
        assert_eq!(found.len() + 1, text.matches(r#""enum": ["#).count());
        for list in found {
            let pattern = list[1]["pattern"].as_str().unwrap();
            let pattern = &crate::model::intern::patterns([pattern].into_iter())[0];
            for word in list[0]["enum"].as_array().unwrap() {
                let word = word.to_string().replace('"', "");
                assert!(
                    pattern.is_match(&word) && pattern.is_match(&word.to_uppercase()),
                    "{word}"
                );
                assert!(!pattern.is_match(&(word + "s")));
            }
        }
    }

    #[test]
    fn the_editor_schema_knows_the_same_fields() {
        let schema: Value =
            serde_json::from_str(include_str!("../../schema/registry.schema.json")).unwrap();
        for (pointer, fields) in [
            ("", super::TOP_FIELDS),
            ("/definitions/entry", super::entries::FIELDS),
            ("/definitions/script", super::scripts::FIELDS),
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
