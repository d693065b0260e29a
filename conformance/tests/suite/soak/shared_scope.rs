//! Rust and Node share a scope, whose keys are evicted, and neither reads an invalidated value.
//! Each process also counts each read once, and each load that it was asked for.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
use std::time::Instant;

use fastrand::Rng;
use serde_json::json;

use super::process::numbers;
use super::world::World;
use crate::support::pause;

const TENANT: &str = "t";
const ENTRY: &str = "soaked_quote";

#[derive(Default)]
struct Source {
    version: AtomicU32,
    /// The version at the last invalidation that has succeeded.
    invalidated: AtomicU32,
}

/// The key, its scope's generation and its stamp, any of which Redis may evict.
pub fn keys() -> [String; 3] {
    let key = format!("quote:{TENANT}:a");
    [format!("keyplan:{{{key}}}:stamp"), format!("keyplan:scope:soaked_tenant:{TENANT}"), key]
}

pub fn start(world: &Arc<World>) {
    let source = Arc::<Source>::default();
    keys().into_iter().for_each(|key| world.aim_at(key));
    world.spawn(|world, random| write(world, random, Arc::clone(&source)));
    for process in 0..world.processes.len() {
        world.spawn(|world, random| read(world, random, process, Arc::clone(&source)));
    }
}

async fn write(world: Arc<World>, mut random: Rng, source: Arc<Source>) {
    let what = world.must_recover("a scope's invalidation".into());
    loop {
        pause(random.u64(..1500)).await;
        let (version, began) = (source.version.fetch_add(1, SeqCst) + 1, Instant::now());
        let (process, call) = (world.process(&mut random), ("invalidate", TENANT, 0));
        if let Some(Ok(_)) = world.run(process, random.u8(..), call, &|_| None).await {
            source.invalidated.store(version, SeqCst);
            world.succeeded(&what, began);
            world.give_way(began).await;
        }
    }
}

async fn read(world: Arc<World>, mut random: Rng, process: usize, source: Arc<Source>) {
    let what = world.must_recover(format!("a hit in a scope, in process {process}"));
    let (process, loads) = (&world.processes[process], AtomicU64::new(0));
    for reads in 1.. {
        pause(random.u64(..150)).await;
        let (oldest, began) = (source.invalidated.load(SeqCst), Instant::now());
        let (fails, hits) = (random.u8(..8) == 0, process.count(ENTRY, "hits").await);
        let load = |_| {
            loads.fetch_add(1, SeqCst);
            (!fails).then(|| json!([source.version.load(SeqCst)]))
        };
        let call = ("scoped load", TENANT, random.u32(..60));
        if let Some(Ok(found)) = world.run(process, u8::MAX, call, &load).await {
            let version = numbers(found)[0];
            assert!(version >= oldest || world.may_be_split_at(began), "{version} is invalidated");
            world.count("reads in a scope");
        }
        let mut counts = [0; 3];
        for (count, name) in counts.iter_mut().zip(["hits", "stale_hits", "misses"]) {
            *count = process.count(ENTRY, name).await;
        }
        assert_eq!(counts.iter().sum::<u64>(), reads, "the reads in {process}");
        assert_eq!(process.count(ENTRY, "loads").await, loads.load(SeqCst), "in {process}");
        if counts[0] > hits {
            world.succeeded(&what, began);
        }
    }
}
