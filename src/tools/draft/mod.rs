//! Drafts a registry from the keys of a live server.
//!
//! The first pass groups the keys into patterns. The second gives each key to its pattern with the
//! real matcher and looks at its value, so that an audit agrees with the draft.

mod facts;
mod sketch;
mod yaml;

use std::io;
use std::path::{Path, PathBuf};

use keyplan_runtime::key::RESERVED;

use super::live::families::Families;
use super::live::scanner::Inspector;
use super::live::seen::{Interest, Seen};
use super::live::{Deployment, Pace};
use crate::model::Registry;
use crate::syntax::Files;
use crate::{Error, load};
use facts::Facts;
use sketch::Sketch;

pub(crate) struct Draft {
    pub yaml: String,
    pub entries: usize,
    pub keys: u64,
}

pub(crate) fn run(deployment: &mut Deployment, pace: Pace) -> Result<Draft, Error> {
    let mut families = Families::default();
    deployment.scan(pace, &mut families)?;
    let (sketches, registry) = settle(sketch::all(families.finish()))?;
    let mut survey = Survey {
        registry: &registry,
        sketches: &sketches,
        facts: sketches.iter().map(|_| Facts::default()).collect(),
        unowned: 0,
    };
    let keys = deployment.scan(pace, &mut survey)?;
    Ok(Draft {
        yaml: yaml::registry(&sketches, &survey.facts, survey.unowned),
        entries: sketches.len(),
        keys,
    })
}

impl Inspector for Families {
    type Tag = ();

    fn plan(&mut self, _: &[u8]) -> ((), Interest) {
        ((), Interest::Outline)
    }

    fn visit(&mut self, seen: Seen<()>) {
        if str::from_utf8(&seen.key).is_ok_and(|key| !key.is_empty() && !key.starts_with(RESERVED))
        {
            self.add(&seen.key, seen.structure, 0);
        }
    }
}

/// Makes the sketches pass the proof that no two share a key.
fn settle(mut sketches: Vec<Sketch>) -> Result<(Vec<Sketch>, Registry), Error> {
    loop {
        sketch::yield_to_narrower(&mut sketches);
        let outline = yaml::registry(&sketches, &[], 0);
        let report = match load::from(Path::new("draft.yaml"), &InMemory(&outline)) {
            Ok((registry, _)) => {
                for (sketch, entry) in sketches.iter_mut().zip(&registry.entries) {
                    sketch.yields_to =
                        entry.yields_to.iter().map(|&id| registry[id].name().to_owned()).collect();
                }
                return Ok((sketches, registry));
            }
            Err(Error::Findings(report)) => report,
            Err(error) => return Err(error),
        };
        let at_fault: foldhash::HashSet<_> = report
            .findings
            .iter()
            .filter(|finding| finding.level == crate::Level::Error)
            .filter_map(|finding| finding.entry.as_deref())
            .collect();
        let coarsened = sketches
            .iter_mut()
            .filter(|sketch| at_fault.contains(sketch.name.as_str()))
            .map(Sketch::coarsen);
        if coarsened.filter(|&changed| changed).count() == 0 {
            return Err(Error::failed(
                "these keys are too irregular to draft a registry from",
                "start with `keyplan init`, and let `keyplan audit` list what is left",
            ));
        }
        sketch::drop_repeats(&mut sketches);
    }
}

struct InMemory<'a>(&'a str);

impl Files for InMemory<'_> {
    fn read(&self, _: &Path, limit: usize) -> io::Result<Vec<u8>> {
        Ok(self.0.bytes().take(limit).collect())
    }

    fn glob(&self, _: &Path, _: &str) -> io::Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }
}

struct Survey<'a> {
    registry: &'a Registry,
    sketches: &'a [Sketch],
    facts: Vec<Facts>,
    unowned: u64,
}

impl Inspector for Survey<'_> {
    type Tag = Option<usize>;

    fn plan(&mut self, key: &[u8]) -> (Option<usize>, Interest) {
        let index = str::from_utf8(key)
            .ok()
            .and_then(|key| self.registry.keyspace(false).owner(key))
            .map(|id| id.0);
        (
            index,
            index
                .and_then(|index| self.sketches[index].structure)
                .map_or(Interest::Outline, Interest::Contents),
        )
    }

    fn visit(&mut self, seen: Seen<Option<usize>>) {
        match seen.tag {
            Some(index) => self.facts[index].note(&seen),
            None => self.unowned += 1,
        }
    }
}
