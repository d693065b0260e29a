//! The command line.

mod acl;
mod args;
mod audit;
mod comment;
mod diff;
mod explain;
mod generate;
mod init;
mod output;
mod prefix;
mod scan;
mod write;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::load::DEFAULT_REGISTRY;
use crate::text::count;
use crate::{Error, Registry, Report, lsp};
use args::{Arguments, Command, Style};
use output::Outcome;

/// Runs the command in the process's arguments.
pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    output::print(run(&arguments), &arguments)
}

fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    let load = || Registry::load(registry_path(arguments)?);
    let has_markdown = matches!(arguments.command, Command::Diff(_) | Command::Audit(_));
    if arguments.format == Style::Markdown && !has_markdown {
        return Err(Error::failed(
            "`--format markdown` is only for `diff` and `audit`",
            "for the inventory, run `keyplan gen --markdown FILE`",
        ));
    }
    match &arguments.command {
        Command::Init(options) => {
            init::run(arguments.registry.as_deref().unwrap_or(Path::new(DEFAULT_REGISTRY)), options)
        }
        Command::Import { file } => {
            let (yaml, report) = crate::tools::import::run(file)?;
            Ok(Outcome::from(report).field("yaml", &yaml).text(yaml))
        }
        Command::Check => load().map(|(registry, report)| check(&registry, report)),
        Command::Gen(options) => {
            let (registry, report) = load()?;
            if arguments.deny_warnings && !report.findings.is_empty() {
                return Err(Error::Findings(report));
            }
            generate::run(&registry, report, options)
        }
        Command::Explain(options) => explain::run(&load()?.0, options),
        Command::Diff(options) => diff::run(&registry_path(arguments)?, options),
        Command::Scan(options) => match registry_path(arguments) {
            Ok(path) => scan::run(&load()?.0, &path, options),
            // Without a registry, every key is undeclared.
            Err(_) => scan::run(&Registry::default(), Path::new(DEFAULT_REGISTRY), options),
        },
        Command::Acl { service, rules, prefix } => acl::run(&load()?.0, service, *rules, prefix),
        Command::Audit(options) => audit::run(&load()?.0, options),
        Command::Lsp => lsp::run(arguments.registry.as_deref()).map(|()| Outcome::default()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Arguments::command(), "keyplan", &mut script);
            Ok(Outcome::default().text(String::from_utf8_lossy(&script)))
        }
    }
}

fn check(registry: &Registry, report: Report) -> Outcome {
    let sizes = [
        (registry.entries.len(), "entry"),
        (registry.types.len(), "type"),
        (registry.services.len(), "service"),
    ];
    let sizes = sizes.map(|(number, noun)| count(number, noun)).join(", ");
    Outcome::from(report).status(format!("checked {}: {sizes}", registry.inputs[0].display()))
}

/// `--registry`, or the default in the current folder or the nearest one above it.
fn registry_path(arguments: &Arguments) -> Result<PathBuf, Error> {
    if let Some(path) = &arguments.registry {
        return Ok(path.clone());
    }
    let folder =
        std::env::current_dir().map_err(|error| Error::io("read", Path::new("."), &error))?;
    let levels = folder
        .ancestors()
        .position(|folder| folder.join(DEFAULT_REGISTRY).is_file())
        .ok_or_else(|| {
            let message = format!("there is no `{DEFAULT_REGISTRY}` in this folder or above it");
            Error::failed(message, "pass `--registry FILE`, or start one with `keyplan init`")
        })?;
    Ok(PathBuf::from("../".repeat(levels) + DEFAULT_REGISTRY))
}
