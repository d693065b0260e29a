//! Finds Rust code that goes around the generated helpers.
//!
//! It has no types to go by, so where it is unsure it stays silent: a false alarm fails someone's build.

mod matcher;
mod rules;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::Source;
use crate::targets::rust::source::observer::{self, Observed};
use crate::targets::rust::source::waivers::{self, Waiver};
use crate::targets::rust::source::{Vocabulary, lexer, strings};
use crate::{Error, Finding, Level, Registry, Report, parallel};
use matcher::Matcher;
use rules::Rules;

const MAX_FILE_BYTES: u64 = 16 << 20;

/// Gives the offset and the text of a syntax error that the tokens alone do not show.
pub(crate) type SyntaxCheck = fn(&str) -> Option<(usize, String)>;

struct File {
    source: Arc<Source>,
    observed: Observed,
    waivers: Vec<Waiver>,
}

/// Scans the Rust files at or below `paths`. Gives the findings, and how many files were read.
pub(crate) fn run(
    registry: &Registry,
    paths: &[PathBuf],
    syntax: SyntaxCheck,
) -> Result<(Report, usize), Error> {
    let matcher = Matcher::new(registry);
    let has_key_word = |text: &str| matcher.has_known_word(text);
    let vocabulary = Vocabulary::new(registry, &has_key_word);
    let rules = Rules { registry, matcher: &matcher };
    let mut report = Report::default();
    let mut files = Vec::new();
    for (file, problems) in
        parallel::map(&rust_files(paths)?, 4, |path| read(path, &vocabulary, syntax))
    {
        files.extend(file);
        report.findings.extend(problems);
    }
    let constants = strings::Constants::of(files.iter().map(|file| &file.observed.constants));
    let judged = parallel::map(&files, 50, |file| {
        let mut findings = rules.findings(&file.source, &file.observed, &constants);
        findings.retain(|finding| !file.waivers.iter().any(|waiver| waiver.covers(finding)));
        findings
    });
    report.findings.extend(judged.into_iter().flatten());
    report.tidy();
    Ok((report, files.len()))
}

fn rust_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for path in paths {
        path.metadata().map_err(|error| Error::io("scan", path, &error))?;
        let mut walk = ignore::WalkBuilder::new(path);
        // Cargo marks its target folder with this file.
        walk.require_git(false).filter_entry(|entry| {
            !entry.file_type().is_some_and(|kind| kind.is_dir())
                || !entry.path().join("CACHEDIR.TAG").exists()
        });
        for entry in walk.build() {
            let entry = entry.map_err(|error| {
                Error::failed(format!("cannot scan {error}"), "pass the paths that can be read")
            })?;
            if entry.path().extension().is_some_and(|extension| extension == "rs")
                && entry.path().is_file()
            {
                files.push(entry.path().strip_prefix(".").unwrap_or(entry.path()).to_owned());
            }
        }
    }
    files.sort();
    files.dedup();
    Ok(files)
}

fn read(
    path: &Path,
    vocabulary: &Vocabulary<'_>,
    syntax: SyntaxCheck,
) -> (Option<File>, Vec<Finding>) {
    let skipped = |source: &Arc<Source>, at: usize, why: &str| {
        let mut finding = Finding::new(
            Level::Warning,
            "unreadable-source",
            format!("`{}` was not scanned: {why}", path.display()),
        );
        finding.at(&source.span(at..at + 1), "");
        (None, vec![finding])
    };
    let text = path.metadata().and_then(|metadata| match metadata.len() {
        ..=MAX_FILE_BYTES => std::fs::read_to_string(path),
        _ => Err(std::io::Error::other("it is larger than 16 MiB")),
    });
    let source = match text {
        Ok(text) => Source::new(path, text),
        Err(error) => return skipped(&Source::new(path, String::new()), 0, &error.to_string()),
    };
    if source.text.lines().take(5).any(|line| line.contains("@generated")) {
        return (None, Vec::new());
    }
    let tokens = match lexer::lex(&source.text).and_then(|tokens| {
        tokens.is_shallow().then(|| syntax(&source.text)).flatten().map_or(Ok(tokens), Err)
    }) {
        Ok(tokens) => tokens,
        Err((at, why)) => return skipped(&source, at, &format!("it does not parse: {why}")),
    };
    let (waivers, problems) = waivers::read(&source, &tokens, &rules::IDS);
    let observed = observer::observe(&tokens, vocabulary);
    (Some(File { source, observed, waivers }), problems)
}
