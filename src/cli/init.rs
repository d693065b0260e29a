//! `keyplan init`.

use std::path::{Component, Path};

use super::args::Init;
use super::generate::ONLY_INVENTORY;
use super::output::Outcome;
use super::write::write_all;
use crate::scan::{self, Host};
use crate::text::count;
use crate::tools::draft;
use crate::tools::live::Pace;
use crate::{Error, Registry};

const STARTER: &str = include_str!("../../templates/starter.yaml");

pub(super) fn run(path: &Path, options: &Init) -> Result<Outcome, Error> {
    if path.symlink_metadata().is_ok() {
        let message = format!("`{}` already exists, so nothing was written", path.display());
        return Err(Error::failed(message, "pass `--registry FILE` to start another registry"));
    }
    let schema = path.with_file_name("registry.schema.json");
    let pace = Pace { keys_per_second: options.rate };
    let scanned = scan::run(&Registry::default(), &options.from_source, Host::CommandLine)?;
    let mut server = options.from.as_ref().map(|url| options.connection.open(url)).transpose()?;
    if server.is_none() && !options.from_source.is_empty() && scanned.keys.is_empty() {
        let message =
            format!("no key was found in {}, so nothing was written", count(scanned.files, "file"));
        return Err(Error::failed(
            message,
            "`keyplan scan` says what it could not see; `keyplan init` writes a starter",
        ));
    }
    let draft = (server.is_some() || !scanned.keys.is_empty())
        .then(|| draft::run(&scanned.keys, server.as_mut().map(|it| (it, pace)), options.show_keys))
        .transpose()?;
    let yaml = with_outputs(draft.as_ref().map_or(STARTER, |draft| &draft.yaml), path);
    let mut files = vec![(path, yaml.as_str())];
    let json_schema = crate::tools::json_schema::text();
    if schema.symlink_metadata().is_err() {
        files.push((&schema, &json_schema));
    }
    write_all(files.iter().copied())?;
    let written: Vec<_> = files.iter().map(|(path, _)| path.display().to_string()).collect();
    let outcome = written
        .iter()
        .fold(Outcome::default(), |outcome, path| outcome.status(format!("wrote {path}")));
    let origins = |draft: &draft::Draft| {
        let files = (!options.from_source.is_empty()).then(|| count(scanned.files, "file"));
        files.into_iter().chain(server.as_ref().map(|_| count(draft.keys as usize, "key")))
    };
    let mut outcome = match &draft {
        Some(draft) => draft
            .left_out
            .iter()
            .fold(outcome, |outcome, keys| outcome.status(format!("left out {keys}")))
            .status(format!(
                "drafted {} from {}",
                count(draft.entries, "entry"),
                origins(draft).collect::<Vec<_>>().join(" and ")
            ))
            .status("next: check each guess, give the entries their roles, then run `keyplan gen`"),
        None => outcome.status("next: edit the registry, then run `keyplan gen`"),
    };
    if is_for_rust_alone() {
        outcome = outcome.status(format!(
            "if build.rs will generate your Rust, first add {ONLY_INVENTORY} to the registry"
        ));
    }
    // The draft lacks what the scan could not see.
    outcome.report.findings = scanned.report.findings;
    outcome
        .report
        .findings
        .retain(|finding| matches!(finding.rule, "incomplete-scan" | "unreadable-source"));
    Ok(outcome.field("written", written))
}

/// Each field of `output`, with its file and the files that mark a project of its language.
const OUTPUTS: [(&str, &str, &[&str]); 3] = [
    ("rust", "src/keys.rs", &["Cargo.toml"]),
    ("typescript", "src/keys.ts", &["package.json"]),
    ("python", "keys.py", &["pyproject.toml", "requirements.txt"]),
];

fn project_outputs() -> impl Iterator<Item = (&'static str, &'static str)> {
    let own =
        OUTPUTS.into_iter().filter(|(.., marks)| marks.iter().any(|it| Path::new(it).exists()));
    own.map(|(field, file, _)| (field, file))
}

/// Such a project is served by the default outputs.
fn is_for_rust_alone() -> bool {
    project_outputs().all(|(field, _)| field == "rust")
}

/// Gives the registry an output for each language of the project.
fn with_outputs(yaml: &str, path: &Path) -> String {
    if is_for_rust_alone() {
        return yaml.to_owned();
    }
    let folders = path.parent().into_iter().flat_map(Path::components);
    let up: Option<String> = (folders.filter(|folder| *folder != Component::CurDir))
        .map(|folder| matches!(folder, Component::Normal(_)).then_some("../"))
        .collect();
    let line = |(field, file): (_, &str)| match &up {
        Some(up) => format!("  {field}: {up}{file}\n"),
        None => format!("  {field}: {}\n", file.trim_start_matches("src/")),
    };
    let lines = String::from_iter(project_outputs().map(line));
    let output = format!("output:\n{lines}  markdown: INVENTORY.md\n");
    let after_name = yaml.find("\nname:").and_then(|at| Some(at + yaml[at + 1..].find('\n')? + 2));
    let (head, rest) = yaml.split_at(after_name.unwrap_or(yaml.len()));
    format!("{head}\n{output}{rest}")
}
