//! Generation from a build script.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::scan::{self, Baseline, Host};
use crate::text::visible;
use crate::{Error, Level, Registry, Report};

/// Generates code from a build script.
///
/// It writes `$OUT_DIR/keyplan.rs` and nothing else. Include that file in a module:
///
/// ```text
/// mod keys {
///     include!(concat!(env!("OUT_DIR"), "/keyplan.rs"));
/// }
/// ```
#[derive(Debug, Clone)]
#[must_use = "nothing is generated until `run` is called"]
pub struct Build {
    registry: PathBuf,
    file_name: PathBuf,
    service: Option<String>,
    warnings: Warnings,
    scan: Scan,
}

/// What [`Build`] does about code in the crate's `src` that goes around the generated helpers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Scan {
    /// Fails the build.
    #[default]
    Deny,
    /// Prints warnings, for a crate that is on its way to the helpers.
    Warn,
    /// Does not read the crate's code.
    Off,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Warnings {
    Hidden,
    Shown,
    Denied,
}

impl Build {
    /// Starts from a registry, whose path is relative to the crate's `Cargo.toml`.
    pub fn new(registry: impl Into<PathBuf>) -> Self {
        Self {
            registry: registry.into(),
            file_name: "keyplan.rs".into(),
            service: None,
            warnings: Warnings::Shown,
            scan: Scan::default(),
        }
    }

    /// Writes another file in `$OUT_DIR`, for a crate that has several registries.
    pub fn file_name(mut self, name: impl Into<PathBuf>) -> Self {
        self.file_name = name.into();
        self
    }

    /// Generates only what one service uses, so that the crate needs no other service's own types.
    /// The whole registry is still checked.
    pub fn service(mut self, name: impl Into<String>) -> Self {
        self.service = Some(name.into());
        self
    }

    /// Fails the build on a warning too.
    pub fn deny_warnings(mut self) -> Self {
        self.warnings = Warnings::Denied;
        self
    }

    /// Leaves warnings to `keyplan check`, and prints none.
    pub fn quiet(mut self) -> Self {
        self.warnings = Warnings::Hidden;
        self
    }

    /// Sets what hand-written keys and raw commands do to the build. By default they fail it.
    pub fn scan(mut self, scan: Scan) -> Self {
        self.scan = scan;
        self
    }

    /// Checks the registry and the crate's code, writes the code if it changed, and tells Cargo when to run again.
    pub fn run(self) -> Result<(), Error> {
        let out_dir = env::var_os("OUT_DIR").ok_or_else(|| {
            Error::failed(
                "`OUT_DIR` is not set",
                "call `Build` from build.rs; elsewhere, run `keyplan gen`",
            )
        })?;
        let (registry, mut report) = Registry::load(&self.registry)?;
        registry.inputs.iter().for_each(|input| watch(input));
        let sources = PathBuf::from("src");
        if self.scan != Scan::Off && sources.is_dir() {
            watch(&sources);
            let mut found = scan_crate(&registry, &self.registry, sources)?;
            if self.scan == Scan::Deny && found.has_errors() {
                return Err(Error::Findings(found));
            }
            found.findings.iter_mut().for_each(|finding| finding.level = Level::Warning);
            report.findings.extend(found.findings);
        }
        match self.warnings {
            Warnings::Denied if !report.findings.is_empty() => return Err(Error::Findings(report)),
            Warnings::Shown => warn(&report),
            _ => {}
        }
        // Cargo runs a failed build script again, so a half-written file is never compiled.
        let path = Path::new(&out_dir).join(&self.file_name);
        let rust = crate::targets::to_rust(&registry, self.service.as_deref())?;
        if !fs::read(&path).is_ok_and(|old| old == rust.as_bytes()) {
            fs::write(&path, rust).map_err(|error| Error::io("write", &path, &error))?;
        }
        Ok(())
    }
}

/// Returns the findings that the baseline does not list.
fn scan_crate(registry: &Registry, path: &Path, sources: PathBuf) -> Result<Report, Error> {
    let mut baseline = Baseline::read(path, registry.scan.baseline.as_deref())?;
    // Cargo runs a script on every build if it watches a missing file.
    if baseline.path.exists() {
        watch(&baseline.path);
    }
    let paths = [sources];
    let mut scanned = scan::run(registry, &paths, Host::BuildScript)?;
    // Only the command sees the whole project, so only it can tell that a finding is fixed.
    baseline.apply(&mut scanned, &paths);
    Ok(scanned.report)
}

fn watch(path: &Path) {
    println!("cargo:rerun-if-changed={}", visible(&path.to_string_lossy()));
}

fn warn(report: &Report) {
    for line in report.to_string().lines().filter(|line| !line.is_empty()) {
        println!("cargo:warning={}", line.strip_prefix("warning").unwrap_or(line));
    }
}
