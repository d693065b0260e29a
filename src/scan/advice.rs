//! What to do in place of a raw command. Every operation that it names comes from the catalogue.

use keyplan_runtime::v3::catalogue::{self, Change, Operation, table};

use super::commands::Command;
use crate::model::{Entry, Registry};
use crate::targets::Language;
use crate::text::{list, quoted};

/// Each command that an operation leads with, and the others that do the same job.
const SAME_JOB: &str = "SET=SETEX,PSETEX,SETNX,MSET,MSETNX,GETSET UNLINK=DEL XADD=XTRIM
    PEXPIRE=EXPIRE,EXPIREAT,PEXPIREAT INCRBY=INCR,DECR,DECRBY HSET=HMSET,HSETNX LPOP=BLPOP RPOP=BRPOP
    ZPOPMIN=BZPOPMIN ZPOPMAX=BZPOPMAX XREADGROUP=XREAD,XACK,XCLAIM,XAUTOCLAIM,XGROUP";
const SCRIPTS: &str = "put the command in a script under `scripts` in the registry";

pub(super) fn instead_of(
    command: Command,
    entry: Option<&Entry>,
    registry: &Registry,
    language: &dyn Language,
) -> String {
    let names = |rows: &mut dyn Iterator<Item = &'static Operation>| {
        let mut names = Vec::new();
        for name in rows.map(|row| language.operation(row.name)) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        (!names.is_empty()).then(|| list(names, "or"))
    };
    let mut jobs = SAME_JOB.split_whitespace().filter_map(|job| job.split_once('='));
    let usual =
        jobs.find(|(_, others)| others.split(',').any(|it| it == command.word())).map(|job| job.0);
    let does_it = |row: &&Operation| {
        let is_job = row.command() == command.word() || Some(row.command()) == usual;
        is_job && (!command.effect.writes() || row.change != Change::Fills)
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
