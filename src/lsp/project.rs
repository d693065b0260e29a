//! One registry in the editor, and the text that it is read from.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::protocol::file_of;
use crate::diagnostic::Edit;
use crate::load::{self, Analysis, DEFAULT_REGISTRY};
use crate::scan::Scanned;
use crate::syntax::symbols::{self, Symbol};
use crate::syntax::{Disk, Documents, Files, GLOB_OPTIONS};
use crate::{Finding, Level, Registry, Report};

/// The text of each open file, which stands in for what is saved.
#[derive(Default, Clone)]
pub(super) struct Buffers(pub BTreeMap<PathBuf, String>);

impl Files for Buffers {
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        match self.0.get(path) {
            Some(text) => Ok(text.as_bytes()[..text.len().min(limit)].to_vec()),
            None => Disk.read(path, limit),
        }
    }

    fn glob(&self, folder: &Path, pattern: &str) -> io::Result<Vec<PathBuf>> {
        let mut paths = Disk.glob(folder, pattern)?;
        let pattern = glob::Pattern::new(pattern).map_err(io::Error::other)?;
        let matches = |path: &&PathBuf| {
            path.strip_prefix(folder)
                .is_ok_and(|rest| pattern.matches_path_with(rest, GLOB_OPTIONS))
        };
        paths.extend(self.0.keys().filter(matches).cloned());
        paths.sort();
        paths.dedup();
        Ok(paths)
    }
}

/// A registry as its files stand now.
pub(super) struct Project {
    pub path: PathBuf,
    pub documents: Documents,
    /// It holds stand-ins if `report` has errors.
    pub registry: Option<Arc<Registry>>,
    pub report: Report,
    /// What the last scan of its source found.
    pub scanned: Scanned,
    symbols: OnceCell<Vec<Symbol>>,
}

impl Project {
    /// `None` if its own file cannot be read.
    pub fn load(path: &Path, buffers: &Buffers) -> Option<Self> {
        let Analysis { documents, registry, report } = load::analyze(path, buffers).ok()?;
        Some(Self {
            path: path.to_owned(),
            documents,
            registry: registry.map(Arc::new),
            report,
            scanned: Scanned::default(),
            symbols: OnceCell::new(),
        })
    }

    /// The files that it is read from, and the folders where a new one could be included.
    pub fn inputs(&self) -> &[PathBuf] {
        self.registry.as_ref().map_or(&self.documents.inputs, |registry| &registry.inputs)
    }

    /// The folder of the source that it is about: the one that holds it and all its outputs.
    pub fn root(&self) -> &Path {
        let least = if self.path.ends_with(DEFAULT_REGISTRY) { 2 } else { 1 };
        let outputs = self.registry.iter().flat_map(|registry| registry.outputs.values());
        let holds_outputs = |folder: &&Path| outputs.clone().all(|it| it.starts_with(folder));
        self.path.ancestors().skip(least).find(holds_outputs).unwrap_or(&self.path)
    }

    pub fn symbols(&self) -> &[Symbol] {
        self.symbols.get_or_init(|| symbols::all(&self.documents))
    }

    pub fn symbol_at(&self, file: &Path, offset: usize) -> Option<&Symbol> {
        self.symbols().iter().find(|Symbol { span, .. }| {
            (span.range().start..=span.range().end).contains(&offset) && file_of(span) == file
        })
    }

    /// Each place that means what `symbol` does, once.
    pub fn uses(&self, symbol: &Symbol) -> Vec<&Symbol> {
        let mut seen = foldhash::HashSet::default();
        let same = self.symbols().iter().filter(|other| other.means_the_same(symbol));
        same.filter(|other| seen.insert(&other.span)).collect()
    }

    /// An error that `edits` would bring about.
    pub fn error_after(&self, edits: &[Edit], buffers: &Buffers) -> Option<Finding> {
        let (mut buffers, mut edited) = (buffers.clone(), BTreeMap::new());
        let mut edits: Vec<_> = edits.iter().collect();
        edits.sort_by_key(|edit| std::cmp::Reverse(edit.span.range().start));
        for Edit { span, text } in edits {
            let file = edited.entry(file_of(span).to_owned());
            file.or_insert_with(|| span.source.text.clone()).replace_range(span.range(), text);
        }
        buffers.0.extend(edited);
        let after = load::analyze(&self.path, &buffers).ok()?.report;
        let count = |report: &Report, rule: &str| {
            report.findings.iter().filter(|it| it.rule == rule).count()
        };
        let is_new = |finding: &&Finding| {
            finding.level == Level::Error
                && count(&after, finding.rule) > count(&self.report, finding.rule)
        };
        after.findings.iter().find(is_new).cloned()
    }
}
