//! Finds code that goes around the generated helpers.
//!
//! 1. A language's [`FrontEnd`] lowers each file to the intermediate form of [`ir`].
//! 2. [`sends`] finds the calls that go to a Redis client, and [`keys`] traces their keys. Both ask
//!    the [`flow`] analysis, which knows no language.
//! 3. [`rules`] reports what they find, with the entry that [`matcher`] says each key spells.
//!
//! There is no compiler to go by, and a false alarm fails someone's build. So where the analysis is
//! unsure, it reports no key, and warns that it could not see.

mod advice;
mod baseline;
mod commands;
mod files;
mod flow;
mod front_end;
mod ir;
mod keys;
mod matcher;
mod name_set;
mod payloads;
mod program;
#[cfg(feature = "cli")]
mod python;
mod rules;
mod rust;
mod sends;
mod template;
#[cfg(feature = "cli")]
mod tree;
#[cfg(feature = "cli")]
mod typescript;
mod waivers;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use baseline::Baseline;
pub(crate) use commands::Command;
use front_end::FrontEnd;
pub(crate) use keys::Ttl;
use matcher::Matcher;
use program::Program;
use rules::Rules;
use waivers::Waivers;

use crate::diagnostic::{Source, Span};
use crate::targets::{MARKER, has_header};
use crate::{Error, Finding, Level, Registry, Report, parallel};

const LANGUAGES: &[&FrontEnd] = &[
    &rust::RUST,
    #[cfg(feature = "cli")]
    &typescript::TYPESCRIPT,
    #[cfg(feature = "cli")]
    &python::PYTHON,
];

/// What runs a scan.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Host {
    /// It reads only Rust, for which it generates the helpers.
    BuildScript,
    CommandLine,
}

/// The flow analysis recurses as deep as its limits allow. Only what it uses takes memory.
const STACK_BYTES: usize = 256 << 20;

/// What a scan found.
#[derive(Default)]
pub(crate) struct Scanned {
    pub report: Report,
    pub files: usize,
    pub keys: Vec<KeyUse>,
    /// How many commands are sent to a key of which the source shows no text.
    pub unknown_keys: usize,
    /// How many findings the baseline has taken out of `report`.
    pub known: usize,
}

/// A hand-written key that is sent to Redis.
#[derive(Clone)]
pub(crate) struct KeyUse {
    /// The texts around its parameters, which are one fewer.
    pub literals: Vec<String>,
    pub names: Vec<String>,
    pub site: Span,
    pub command: Command,
    pub ttl: Option<Ttl>,
    pub is_in_test: bool,
}

/// A pattern without the names of its parameters.
pub(crate) fn shape(pattern: &str) -> String {
    let (mut shape, mut rest) = (String::new(), pattern);
    while let Some((before, after)) = rest.split_once('{') {
        shape += before;
        (shape, rest) = match after.strip_prefix('{') {
            Some(after) => (shape + "{{", after),
            None => (shape + "{}", after.split_once('}').unwrap_or_default().1),
        };
    }
    shape + rest
}

/// The language of a source file that the scan reads.
pub(crate) fn language_of(file: &std::path::Path) -> Option<&'static dyn crate::targets::Language> {
    let extension = file.extension()?.to_str()?;
    LANGUAGES.iter().find(|it| it.extensions.contains(&extension)).map(|it| it.target)
}

/// Scans the files at or below `paths`.
pub(crate) fn run(registry: &Registry, paths: &[PathBuf], host: Host) -> Result<Scanned, Error> {
    let files = files::find(registry, paths)?;
    let scan = || {
        let (mut scanned, matcher) = (Scanned::default(), Matcher::new(registry));
        let languages = if host == Host::BuildScript { &LANGUAGES[..1] } else { LANGUAGES };
        for language in languages {
            scan_language(language, registry, &matcher, &files, host, &mut scanned);
        }
        scanned.report.tidy();
        scanned
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, scan);
        let thread = thread.map_err(|error| {
            Error::failed(format!("cannot start the scan: {error}"), "allow more memory")
        })?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn scan_language(
    language: &'static FrontEnd,
    registry: &Registry,
    matcher: &Matcher<'_>,
    files: &[PathBuf],
    host: Host,
    scanned: &mut Scanned,
) {
    let is_own = |path: &&PathBuf| {
        path.extension().is_some_and(|it| language.extensions.iter().any(|own| it == *own))
            && path.is_file()
    };
    let own: Vec<_> = files.iter().filter(is_own).collect();
    let lower = |path: &&PathBuf| {
        let text = files::read(path).map_err(|error| {
            unreadable(&Source::new(path, String::new()), 0, &error.to_string())
        })?;
        let source = Source::new(path, text);
        if has_header(&source.text, "@generated") {
            return Ok(Err(has_header(&source.text, MARKER)));
        }
        (language.lower)(&source)
            .map(Ok)
            .map_err(|(at, why)| unreadable(&source, at, &format!("it does not parse: {why}")))
    };
    let (mut modules, mut waivers, mut has_generated) = (Vec::new(), Waivers::default(), false);
    for lowered in parallel::map(&own, 4, lower) {
        match lowered {
            Ok(Ok(module)) => {
                module
                    .directives
                    .iter()
                    .for_each(|it| waivers.add(&module, it, &mut scanned.report));
                modules.push(module);
            }
            Ok(Err(is_own)) => has_generated |= is_own,
            Err((span, message)) => {
                _ = scanned
                    .report
                    .push(Finding::new(Level::Warning, "unreadable-source", message))
                    .at(&span, "")
            }
        }
    }
    let first = scanned.report.findings.len();
    let program = &Program::new(&modules, language, registry);
    let has_helpers = has_generated || host == Host::BuildScript || program.uses_runtime();
    Rules { program, matcher, waivers: &waivers, scanned, has_helpers }.apply();
    // The scripts beside a Rust service have no helpers to call.
    let is_optional =
        !registry.inputs.is_empty() && !has_helpers && !language.target.is_generated(registry);
    if scanned.files > 0 && is_optional {
        let name = language.target.name();
        for finding in
            scanned.report.findings[first..].iter_mut().filter(|it| it.level == Level::Error)
        {
            finding.level = Level::Warning;
            finding.note(format!(
                "this is an error once `output` has {name}; `scan.exclude` skips files"
            ));
        }
    }
    scanned.files += modules.len();
}

fn unreadable(source: &Arc<Source>, at: usize, why: &str) -> (Span, String) {
    (source.span(at..at + 1), format!("`{}` was not scanned: {why}", source.name))
}
