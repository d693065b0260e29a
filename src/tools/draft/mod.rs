//! Drafts a registry from the keys that source code builds, and from those of a live server.
//!
//! On a server, the first pass groups the keys into patterns. The second gives each key to its pattern
//! with the real matcher and looks at its value, so that an audit agrees with the draft.

mod census;
mod facts;
mod libraries;
mod names;
mod shape;
mod sketch;
mod ttl;
mod types;
mod usage;
mod words;
mod yaml;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use keyplan_runtime::v3::key::RESERVED;

use super::live::scanner::Inspector;
use super::live::seen::{Interest, Seen};
use super::live::{Deployment, Pace};
use crate::model::Registry;
use crate::scan::KeyUse;
use crate::syntax::Files;
use crate::text::count;
use crate::{Error, load};
use census::{Census, MAX_KEY_BYTES};
use facts::Facts;
pub(super) use names::Names;
use sketch::Sketch;
pub(super) use words::{singular, yaml_name, yaml_string};

pub(crate) struct Draft {
    pub yaml: String,
    pub entries: usize,
    pub keys: u64,
    /// The keys that no entry holds, in words.
    pub left_out: Vec<String>,
}

/// Drafts from the keys in the `source`, from a `server`, or from both. With `shows_keys`, text is
/// copied although few keys share it.
pub(crate) fn run(
    source: &[KeyUse],
    server: Option<(&mut Deployment, Pace)>,
    shows_keys: bool,
) -> Result<Draft, Error> {
    let sketch = |census: Census<'_>| {
        let families = census.families.finish();
        make_disjoint(sketch::all(families, &census.libraries, shows_keys, usage::all(source)))
    };
    let (sketches, from_source) = sketch(Census::default())?;
    let Some((deployment, pace)) = server else {
        let yaml = yaml::registry(&sketches, &[], &[], shows_keys);
        return Ok(Draft { yaml, entries: sketches.len(), keys: 0, left_out: Vec::new() });
    };
    let mut census = Census::default();
    census.known = Some(&from_source);
    deployment.scan(pace, &mut census)?;
    let (sketches, registry) = sketch(census)?;
    let mut survey = Survey {
        registry: &registry,
        sketches: &sketches,
        facts: sketches.iter().map(|_| Facts::default()).collect(),
        left_out: BTreeMap::new(),
    };
    let keys = deployment.scan(pace, &mut survey)?;
    let Survey { facts, left_out, .. } = survey;
    let is_used = |(sketch, facts): &(Sketch, Facts)| facts.keys > 0 || sketch.usage.is_some();
    let (mut sketches, facts): (Vec<_>, Vec<_>) =
        sketches.into_iter().zip(facts).filter(is_used).unzip();
    let names: foldhash::HashSet<_> = sketches.iter().map(|sketch| sketch.name.clone()).collect();
    sketches.iter_mut().for_each(|sketch| sketch.yields_to.retain(|name| names.contains(name)));
    let describe = |((why, start), keys)| format!("{} like `{start}…`: {why}", count(keys, "key"));
    let left_out: Vec<_> = left_out.into_iter().map(describe).collect();
    let yaml = yaml::registry(&sketches, &facts, &left_out, shows_keys);
    Ok(Draft { yaml, entries: sketches.len(), keys, left_out })
}

/// Makes the sketches pass the proof that no two share a key.
fn make_disjoint(mut sketches: Vec<Sketch>) -> Result<(Vec<Sketch>, Registry), Error> {
    loop {
        sketch::yield_to_narrower(&mut sketches);
        let outline = yaml::registry(&sketches, &[], &[], false);
        let report = match load_text(&outline) {
            Ok(registry) => {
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
        let has_coarsened = coarsened.filter(|&changed| changed).count() > 0;
        let before = sketches.len();
        if !has_coarsened {
            // `scan` goes on reporting a key of the source that no entry can hold.
            sketches.retain(|it| it.usage.is_none() || !at_fault.contains(it.name.as_str()));
        }
        if !has_coarsened && sketches.len() == before {
            return Err(Error::failed(
                "these keys are too irregular to draft a registry from",
                "start with `keyplan init`, and let `keyplan audit` list what is left",
            ));
        }
        sketch::drop_repeats(&mut sketches);
    }
}

/// Checks a registry that is in no file.
pub(super) fn load_text(yaml: &str) -> Result<Registry, Error> {
    Ok(load::from(Path::new("draft.yaml"), &InMemory(yaml))?.0)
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
    /// How many keys no entry holds, by the reason and by their first word.
    left_out: BTreeMap<(&'static str, String), usize>,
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
            None if seen.key.starts_with(RESERVED.as_bytes()) => {}
            None => {
                let why = match str::from_utf8(&seen.key) {
                    Err(_) => "a pattern holds only UTF-8",
                    Ok("") => "a pattern holds no empty key",
                    Ok(key) if key.len() > MAX_KEY_BYTES => {
                        "a key over 4096 bytes needs a `max_len`"
                    }
                    Ok(_) => "no other key was like them, or they came during the scan",
                };
                let word = seen.key.iter().take_while(|byte| byte.is_ascii_alphabetic()).take(21);
                let word: String = word.map(|&byte| char::from(byte)).collect();
                let is_shown = word.len() <= 20 && self.left_out.len() < 20;
                *self
                    .left_out
                    .entry((why, if is_shown { word } else { String::new() }))
                    .or_default() += 1;
            }
        }
    }
}
