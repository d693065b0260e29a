//! `keyplan init`.

use std::path::Path;

use super::generate::write_all;
use super::output::Outcome;
use crate::Error;

const STARTER: &str = include_str!("../../templates/starter.yaml");
const SCHEMA: &str = include_str!("../../schema/registry.schema.json");

pub(super) fn run(path: &Path) -> Result<Outcome, Error> {
    if path.symlink_metadata().is_ok() {
        let message = format!("`{}` already exists, so nothing was written", path.display());
        return Err(Error::failed(message, "pass `--registry FILE` to start another registry"));
    }
    let schema = path.with_file_name("registry.schema.json");
    let mut files = vec![(path, STARTER)];
    files.extend(schema.symlink_metadata().is_err().then_some((schema.as_path(), SCHEMA)));
    write_all(files.iter().copied())?;
    let written: Vec<_> = files.iter().map(|(path, _)| path.display().to_string()).collect();
    let outcome = written
        .iter()
        .fold(Outcome::default(), |outcome, path| outcome.status(format!("wrote {path}")));
    Ok(outcome.status("next: edit the registry, then run `keyplan gen`").field("written", written))
}
