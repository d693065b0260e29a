//! `keyplan init`.

use std::path::Path;

use super::args::Init;
use super::generate::write_all;
use super::output::Outcome;
use crate::Error;
use crate::text::count;
use crate::tools::draft;
use crate::tools::live::{Deployment, Pace};

const STARTER: &str = include_str!("../../templates/starter.yaml");
const SCHEMA: &str = include_str!("../../schema/registry.schema.json");

pub(super) fn run(path: &Path, options: &Init) -> Result<Outcome, Error> {
    if path.symlink_metadata().is_ok() {
        let message = format!("`{}` already exists, so nothing was written", path.display());
        return Err(Error::failed(message, "pass `--registry FILE` to start another registry"));
    }
    let schema = path.with_file_name("registry.schema.json");
    let pace = Pace { keys_per_second: options.rate };
    let draft = options
        .from
        .as_ref()
        .map(|url| draft::run(&mut Deployment::connect(url)?, pace))
        .transpose()?;
    let mut files = vec![(path, draft.as_ref().map_or(STARTER, |draft| &draft.yaml))];
    files.extend(schema.symlink_metadata().is_err().then_some((schema.as_path(), SCHEMA)));
    write_all(files.iter().copied())?;
    let written: Vec<_> = files.iter().map(|(path, _)| path.display().to_string()).collect();
    let outcome = written
        .iter()
        .fold(Outcome::default(), |outcome, path| outcome.status(format!("wrote {path}")));
    let outcome = match &draft {
        Some(draft) => outcome
            .status(format!(
                "drafted {} from {}",
                count(draft.entries, "entry"),
                count(draft.keys as usize, "key")
            ))
            .status("next: check each guess, give the entries their roles, then run `keyplan gen`"),
        None => outcome.status("next: edit the registry, then run `keyplan gen`"),
    };
    Ok(outcome.field("written", written))
}
