//! Writes files so that none is ever half written.

use std::fs;
use std::io::Write;
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use crate::Error;

/// Writes every file in full beside its place, and only then moves each into place.
pub(super) fn write_all<'a>(files: impl Iterator<Item = (&'a Path, &'a str)>) -> Result<(), Error> {
    let stage = |path: &Path, text: &str| {
        // A link is written through, not replaced.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        fs::create_dir_all(target.parent().unwrap_or(Path::new("")))?;
        let mut file = AtomicWriteFile::open(target)?;
        file.write_all(text.as_bytes())?;
        file.sync_data().map(|()| file)
    };
    let staged = files.map(|(path, text)| {
        Ok((path, stage(path, text).map_err(|error| Error::io("write", path, &error))?))
    });
    let staged = staged.collect::<Result<Vec<_>, Error>>()?;
    staged.into_iter().try_for_each(|(path, file)| {
        file.commit().map_err(|error| Error::io("write", path, &error))
    })
}
