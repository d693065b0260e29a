//! A cached value or set is whole and fresh in every process, although no failed write is repeated.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Instant;

use fastrand::Rng;
use serde_json::json;

use super::process::{Process, numbers};
use super::world::World;
use crate::support::pause;

/// A set begins anew after this many versions, each of which adds one member.
const MEMBERS: u32 = 8;

struct Row {
    /// `balance` or `tags`.
    entry: &'static str,
    id: String,
    version: AtomicU32,
    /// No read that begins now may return an older version.
    oldest_allowed: AtomicU32,
}

/// Each process is the only writer of one value and one set, and all read them.
pub fn start(world: &Arc<World>) {
    for (writer, entry) in (0..world.processes.len()).flat_map(|n| [(n, "balance"), (n, "tags")]) {
        let id = format!("of-{writer}");
        world.aim_at(format_args!("{entry}:{id}"));
        let what = world.must_recover(format!("writes of {entry} {id}"));
        let row = Arc::new(Row { entry, id, version: 0.into(), oldest_allowed: 0.into() });
        world.spawn(|world, random| write(world, random, Arc::clone(&row), writer, what));
        world.spawn(|world, mut random| async move {
            loop {
                pause(random.u64(..500)).await;
                let (reader, oldest) =
                    (world.process(&mut random), row.oldest_allowed.load(SeqCst));
                let how = if random.bool() { "load" } else { "get" };
                row.read(&world, &mut random, reader, how, oldest).await;
            }
        });
    }
}

impl Row {
    fn contents(&self, version: u32) -> Vec<u32> {
        let first = if self.entry == "tags" { version - version % MEMBERS } else { version };
        (first..=version).collect()
    }

    /// Checks a read, and returns the version that it found.
    async fn read(
        &self,
        world: &World,
        random: &mut Rng,
        process: &Process,
        how: &str,
        oldest: u32,
    ) -> Option<u32> {
        let (name, began) = (format!("{} {how}", self.entry), Instant::now());
        let load = |_| Some(json!(self.contents(self.version.load(SeqCst))));
        let result = world.run(process, random.u8(..), (&name, &self.id, random.u32(..80)), &load);
        let result = result.await?;
        assert!(result.is_ok() || how == "get", "{name} has failed: {result:?}");
        let mut found = numbers(result.ok().filter(|found| !found.is_null())?);
        found.sort_unstable();
        let version = *found.last().expect("a miss looks like an empty set");
        assert_eq!(found, self.contents(version), "{name} of {} is not whole", self.id);
        let is_fresh = version >= oldest || world.may_be_split_at(began);
        assert!(is_fresh, "{name} of {} in {process} returned {version}, not {oldest}", self.id);
        world.count("shared reads checked");
        Some(version)
    }
}

async fn write(world: Arc<World>, mut random: Rng, row: Arc<Row>, writer: usize, what: String) {
    let own = &world.processes[writer];
    let other = &world.processes[(writer + 1) % world.processes.len()];
    loop {
        pause(random.u64(..1200)).await;
        let (version, began) = (row.version.fetch_add(1, SeqCst) + 1, Instant::now());
        let how = match row.contents(version).len() {
            1 if random.bool() => "delete",
            1 => "replace",
            _ => "add",
        };
        let name = format!("{} {how}", row.entry);
        let written = world.run(own, random.u8(..), (&name, &row.id, version), &|_| None).await;
        if matches!(written, Some(Ok(_))) {
            world.succeeded(&what, began);
        } else {
            // The writer must not see the old value again, and keyplan takes it away from the others.
            world.count("failed invalidations");
            while row.read(&world, &mut random, other, "get", 0).await != Some(version) {
                let how = if random.bool() { "load" } else { "get" };
                row.read(&world, &mut random, own, how, version).await;
                pause(150).await;
            }
        }
        row.oldest_allowed.store(version, SeqCst);
    }
}
