//! What to do in place of a raw command. Every operation that it names comes from the catalogue.

use keyplan_runtime::v2::catalogue::{self, Change, Operation, table};

use crate::model::{Entry, Registry};
use crate::scan::source::{Command, Effect, Reader};
use crate::text::{list, quoted};

const SCRIPTS: &str = "put the command in a script under `scripts` in the registry";

pub(super) fn instead_of(
    command: Command,
    entry: Option<&Entry>,
    registry: &Registry,
    reader: &dyn Reader,
) -> String {
    let names = |rows: &mut dyn Iterator<Item = &'static Operation>| {
        let mut names = Vec::new();
        for name in rows.map(|row| reader.operation(row.name)) {
            names.extend((!names.contains(&name)).then_some(name));
        }
        (!names.is_empty()).then(|| list(names, "or"))
    };
    let does_it = |row: &&Operation| {
        let is_job = row.command() == command.name || row.command() == command.usual;
        is_job && (command.effect != Effect::Writes || row.change != Change::Fills)
    };
    let Some(entry) = entry else {
        return match names(&mut table::ALL.iter().copied().filter(does_it)) {
            Some(names) => format!("declare the entry, and call its {names}"),
            None => SCRIPTS.into(),
        };
    };
    let (own, name) = (|| catalogue::operations(registry.facts(entry)), quoted(entry.name()));
    if let Some(names) = names(&mut own().filter(does_it)) {
        return format!("call {names} of {name}");
    }
    // A meter's `add` does the job of `INCRBY` with other commands.
    let change = table::ALL.iter().copied().find(does_it).map(|row| row.change);
    let is_alike = |row: &&Operation| Some(row.change) == change && row.change != Change::None;
    match names(&mut own().filter(is_alike)) {
        Some(names) => format!("call {names} of {name}, or {SCRIPTS}"),
        None => format!("{name} has no operation for this, so {SCRIPTS}"),
    }
}
