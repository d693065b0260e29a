//! `keyplan gen`.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::args::Gen;
use super::output::Outcome;
use super::write::write_all;
use crate::diagnostic::Source;
use crate::syntax::normalize;
use crate::targets::{self, MARKER, has_header};
use crate::text::count;
use crate::{Error, Registry, Report, parallel};

const MAX_DIFF_LINES: usize = 60;
/// The setting for a project whose Rust comes from `Build`.
pub(super) const ONLY_INVENTORY: &str = "`output: { markdown: INVENTORY.md }`";

type Generate<'a> = &'a (dyn Fn() -> Result<String, Error> + Sync);

struct Output<'a> {
    path: &'a Path,
    new: String,
    old: Option<String>,
}

pub(super) fn run(
    registry: &Registry,
    mut report: Report,
    options: &Gen,
) -> Result<Outcome, Error> {
    let service = options.service.as_deref();
    let targets: [(_, _, Generate<'_>); 4] = [
        ("rust", &options.rust, &|| targets::to_rust(registry, service)),
        ("typescript", &options.typescript, &|| targets::to_typescript(registry, service)),
        ("python", &options.python, &|| targets::to_python(registry, service)),
        ("markdown", &options.markdown, &|| Ok(registry.to_markdown())),
    ];
    let is_overridden = targets.iter().any(|(_, given, _)| given.is_some());
    let wanted = targets.map(|(field, given, generate)| {
        Some((if is_overridden { given.as_ref()? } else { registry.outputs.get(field)? }, generate))
    });
    let wanted: Vec<_> = wanted.into_iter().flatten().collect();
    let place = |path: &PathBuf| std::path::absolute(path).ok().map(|path| normalize(&path));
    let places: BTreeSet<_> = wanted.iter().map(|(path, _)| place(path)).collect();
    if wanted.is_empty() || places.len() < wanted.len() {
        let help = "give each its own file, under `output` or with `--rust`, `--typescript`, `--python` and `--markdown`";
        let problem = if wanted.is_empty() {
            "`output` names no file"
        } else {
            "two outputs would go to one file"
        };
        return Err(Error::failed(problem, help));
    }
    let outputs = parallel::map(&wanted, 1, |(path, generate)| {
        generate().and_then(|text| Output::new(path, text))
    });
    let outputs = outputs.into_iter().collect::<Result<Vec<_>, _>>()?;
    let (fresh, stale): (Vec<_>, Vec<_>) =
        outputs.iter().partition(|output| output.old.as_ref() == Some(&output.new));
    if options.check {
        let rust = registry.outputs.get("rust").filter(|_| !is_overridden);
        for output in &stale {
            output.report_stale(rust.is_some_and(|rust| rust == output.path), &mut report);
        }
    } else {
        stale.iter().try_for_each(|output| output.check_is_ours())?;
        write_all(stale.iter().map(|output| (output.path, output.new.as_str())))?;
    }
    let written: Vec<_> = stale
        .iter()
        .filter(|_| !options.check)
        .map(|output| output.path.display().to_string())
        .collect();
    let lines = written.iter().map(|path| format!("wrote {path}"));
    let lines =
        lines.chain(fresh.iter().map(|output| format!("{} is up to date", output.path.display())));
    Ok(lines.fold(Outcome::from(report), Outcome::status).field("written", &written))
}

impl<'a> Output<'a> {
    fn new(path: &'a Path, new: String) -> Result<Self, Error> {
        let old = match fs::read(path) {
            // Git may have changed the line endings on checkout.
            Ok(bytes) => Some(String::from_utf8_lossy(&bytes).replace("\r\n", "\n")),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(Error::io("read", path, &error)),
        };
        Ok(Self { path, new, old })
    }

    fn check_is_ours(&self) -> Result<(), Error> {
        match &self.old {
            Some(old) if !old.is_empty() && !has_header(old, MARKER) => Err(Error::failed(
                format!(
                    "`{}` has no `@generated` header from keyplan, so nothing was written",
                    self.path.display()
                ),
                "move that file away, or choose another output",
            )),
            _ => Ok(()),
        }
    }

    fn report_stale(&self, may_be_built: bool, report: &mut Report) {
        let old = self.old.as_deref().unwrap_or_default();
        let same: usize = old
            .split_inclusive('\n')
            .zip(self.new.split_inclusive('\n'))
            .take_while(|(a, b)| a == b)
            .map(|(a, _)| a.len())
            .sum();
        let line_end = old[same..].find('\n').map_or(old.len(), |end| same + end);
        let span = Source::new(self.path, old.to_owned()).span(same..line_end);
        let state = if self.old.is_some() { "is out of date" } else { "is missing" };
        let finding =
            report.error("stale-output", &span, format!("`{}` {state}", self.path.display()));
        finding.help("run `keyplan gen`, and commit the result");
        if self.old.is_none() && may_be_built {
            finding.note(format!("if build.rs generates your Rust, leave it out of the registry's outputs instead: {ONLY_INVENTORY}"));
        }
        if self.old.is_some() {
            let diff = similar::TextDiff::configure()
                .timeout(Duration::from_secs(1))
                .diff_lines(old, &self.new);
            let diff = diff.unified_diff().context_radius(1).to_string();
            let mut shown: Vec<_> = diff.lines().take(MAX_DIFF_LINES).map(str::to_owned).collect();
            let more = diff.lines().count() - shown.len();
            shown.extend((more > 0).then(|| format!("and {}", count(more, "more line"))));
            finding.note(format!("`gen` would change it so:\n{}", shown.join("\n")));
        }
    }
}
