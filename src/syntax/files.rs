//! Finds and parses a registry's file and the files that it includes.

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use super::read::Fields;
use super::yaml::{self, Document, Node};
use crate::diagnostic::{Report, Source, Span};
use crate::text::quoted;

const MAX_BYTES: usize = 16 << 20;

/// Where a registry's files come from.
pub(crate) trait Files {
    /// At most `limit` bytes of a file.
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>>;

    /// The files that a glob matches below `folder`, sorted.
    fn glob(&self, folder: &Path, pattern: &str) -> io::Result<Vec<PathBuf>>;

    /// The name under which findings show a file.
    fn label(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }
}

/// `*` matches neither `/` nor a leading dot, which keeps editors' lock files out.
pub(crate) const GLOB_OPTIONS: glob::MatchOptions = glob::MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

/// The file system.
pub(crate) struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(limit as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn glob(&self, folder: &Path, pattern: &str) -> io::Result<Vec<PathBuf>> {
        let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
        let paths =
            glob::glob_with(&pattern.to_string_lossy(), GLOB_OPTIONS).map_err(io::Error::other)?;
        let paths = paths.filter(|path| !path.as_ref().is_ok_and(|path| path.is_dir()));
        paths.map(|path| path.map_err(io::Error::from)).collect()
    }
}

/// `path` without `.` and without the `..` that can be resolved by spelling alone.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() && !normal.is_symlink() => {
                normal.pop();
            }
            part => normal.push(part),
        }
    }
    normal
}

/// The files of a registry, as far as they could be parsed.
#[derive(Default)]
pub(crate) struct Documents {
    pub(super) root: Option<Node>,
    pub(super) included: Vec<Node>,
    /// Whether all files were read well enough to judge the registry.
    pub(super) is_usable: bool,
    /// The declarations whose YAML does not parse.
    pub gaps: Vec<Span>,
    /// The files that were read, and the folders where a new file could match a glob.
    pub inputs: Vec<PathBuf>,
    /// The path of each file, by the name that findings show.
    pub(super) paths: foldhash::HashMap<String, PathBuf>,
}

impl Documents {
    /// Takes note of what a file lacks, and returns what it has.
    fn take(&mut self, document: Option<Document>) -> Option<Node> {
        self.is_usable &= document.as_ref().is_some_and(|document| document.is_usable);
        let Document { root, gaps, .. } = document?;
        self.gaps.extend(gaps);
        Some(root)
    }
}

struct Loader<'a> {
    files: &'a dyn Files,
    bytes_left: usize,
    aliased: usize,
    report: &'a mut Report,
}

/// Fails only if the registry's own file cannot be read.
pub(super) fn load(path: &Path, files: &dyn Files, report: &mut Report) -> io::Result<Documents> {
    let mut loader = Loader { files, bytes_left: MAX_BYTES, aliased: 0, report };
    let mut all =
        Documents { is_usable: true, inputs: vec![normalize(path)], ..Documents::default() };
    let root = all.take(loader.parse(path)?);
    match root.as_ref().filter(|_| all.is_usable).and_then(|root| root.mapping(loader.report)) {
        Some(fields) => loader.include(path, fields, &mut all),
        None => all.is_usable = false,
    }
    let named = |path: &Path| (files.label(path).display().to_string(), path.to_owned());
    let paths = all.inputs.iter().map(PathBuf::as_path).chain([path]).map(named).collect();
    Ok(Documents { root, paths, ..all })
}

/// The `name` of the registry at `path`, or `None` if that file is no registry.
pub(crate) fn registry_name(path: &Path, files: &dyn Files) -> io::Result<Option<String>> {
    let report = &mut Report::default();
    let root = Loader { files, bytes_left: MAX_BYTES, aliased: 0, report }.parse(path)?;
    let fields = root.as_ref().map_or(Fields::NONE, |document| document.root.pairs());
    let is_registry = fields.get("version").is_some_and(|version| version.is("1"))
        && fields.get("entries").or(fields.get("include")).is_some();
    Ok(fields.text("name", report).filter(|_| is_registry))
}

impl Loader<'_> {
    fn parse(&mut self, path: &Path) -> io::Result<Option<Document>> {
        let bytes = self.files.read(path, self.bytes_left + 1)?;
        let label = self.files.label(path);
        let Some(left) = self.bytes_left.checked_sub(bytes.len()) else {
            self.bytes_left = 0;
            let span = Source::new(&label, String::new()).span(0..0);
            self.report.error("limit", &span, "the registry has more than 16 MiB of YAML");
            return Ok(None);
        };
        self.bytes_left = left;
        Ok(match String::from_utf8(bytes) {
            Ok(text) => yaml::parse(&Source::new(&label, text), &mut self.aliased, self.report),
            Err(error) => {
                let at = error.utf8_error().valid_up_to();
                let source = Source::new(&label, String::from_utf8_lossy(error.as_bytes()).into());
                self.report
                    .error("yaml", &source.span(at..at + 1), "the file is not UTF-8")
                    .help("save it as UTF-8");
                None
            }
        })
    }

    fn include(&mut self, root: &Path, fields: Fields<'_>, all: &mut Documents) {
        let folder = root.parent().unwrap_or(Path::new(""));
        let mut seen: foldhash::HashSet<_> = all.inputs.iter().cloned().collect();
        for item in fields.items("include") {
            let paths = self.expand(folder, item, &mut all.inputs);
            all.is_usable &= paths.is_some();
            for path in paths.into_iter().flatten().filter(|path| seen.insert(path.clone())) {
                let root = all.take(self.parse(&path).unwrap_or_else(|error| {
                    let message = format!("cannot read `{}`: {error}", path.display());
                    self.report.error("include", &item.span, message).help(RELATIVE);
                    None
                }));
                all.inputs.push(path);
                if self.bytes_left == 0 && root.is_none() {
                    return;
                }
                all.included.extend(root);
            }
        }
    }

    fn expand(
        &mut self,
        folder: &Path,
        item: &Node,
        inputs: &mut Vec<PathBuf>,
    ) -> Option<Vec<PathBuf>> {
        let text = item.exact_text(self.report)?;
        let Some(wildcard) = text.find(['*', '?', '[']) else {
            let path = normalize(&folder.join(text));
            if path == inputs[0] {
                self.report
                    .error("include", &item.span, "the registry includes itself, which is a cycle")
                    .help("remove this path");
                return None;
            }
            return Some(vec![path]);
        };
        let fixed = &text[..text[..wildcard].rfind('/').map_or(0, |slash| slash + 1)];
        let folder = normalize(&folder.join(fixed));
        let problem = match self.files.glob(&folder, &text[fixed.len()..]) {
            Ok(paths) if paths.is_empty() => format!("no file matches {}", quoted(text)),
            Ok(paths) => {
                inputs.push(Path::new(".").join(folder));
                return Some(paths.iter().map(|path| normalize(path)).collect());
            }
            Err(error) => format!("cannot search for {}: {error}", quoted(text)),
        };
        self.report.error("include", &item.span, problem).help(RELATIVE);
        None
    }
}

const RELATIVE: &str = "paths are relative to the registry's own file, and use `/`";
