//! An invalidated scope gives no old value, a stale value makes up for a failing source, and the
//! counters agree with what was done.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use fastrand::Rng;
use keyplan_conformance::roles::*;
use keyplan_runtime::{EntryStats, LoadError};
use tokio::sync::RwLock;

use super::world::World;
use crate::support::pause;

/// Loaded values go stale this soon.
const FRESH: Duration = Duration::from_millis(150);

#[derive(Default)]
struct Tenant {
    version: AtomicU32,
    /// No read may give a version below this.
    floor: AtomicU32,
    /// Held by each read, so that the counters can be compared at rest.
    reading: RwLock<()>,
    lookups: AtomicU64,
    loads: AtomicU64,
    failed_loads: AtomicU64,
}

pub fn start(world: &Arc<World>) {
    world.aim_at(TenantData::new("soak").unwrap());
    world.aim_at(Seats::new("soak").unwrap());
    let tenant = Arc::new(Tenant::default());
    let what = world.must_recover("invalidations of a scope".into());
    world.spawn(|world, random| invalidate(world, random, Arc::clone(&tenant), what));
    for _ in 0..3 {
        world.spawn(|world, random| read(world, random, Arc::clone(&tenant)));
    }
    world.spawn(|world, _| compare_counters(world, tenant));
    world.spawn(read_from_a_failing_source);
}

async fn invalidate(world: Arc<World>, mut random: Rng, tenant: Arc<Tenant>, what: String) {
    let invalidate = TenantData::new("soak").unwrap().invalidate();
    loop {
        pause(random.u64(..1200)).await;
        let (version, began) = (tenant.version.fetch_add(1, SeqCst) + 1, Instant::now());
        let db = world.db(&mut random);
        world.until_ok(&mut random, || invalidate.run(db)).await;
        tenant.floor.store(version, SeqCst);
        world.succeeded(&what, began);
    }
}

async fn read(world: Arc<World>, mut random: Rng, tenant: Arc<Tenant>) {
    let (account, seats) = (Account::new("soak", "a").unwrap(), Seats::new("soak").unwrap());
    loop {
        pause(random.u64(..200)).await;
        let _reading = tenant.reading.read().await;
        let (db, millis) = (world.db(&mut random), random.u64(..80));
        let (floor, began) = (tenant.floor.load(SeqCst), Instant::now());
        let load = || async {
            let version = tenant.version.load(SeqCst);
            tenant.loads.fetch_add(1, SeqCst);
            pause(millis).await;
            tenant.failed_loads.fetch_add((millis % 8 == 0).into(), SeqCst);
            if millis % 8 == 0 { Err("the source is down") } else { Ok(version) }
        };
        tenant.lookups.fetch_add(1, SeqCst);
        let version = if random.bool() {
            account.get_or_load(db, load).await
        } else {
            let load = || async { Ok((vec![load().await?], FRESH)) };
            seats.get_or_load_with_ttl(db, load).await.map(|seats| seats[0])
        };
        match version {
            Ok(version) => {
                assert!(version >= floor || world.may_be_split_at(began), "an old value")
            }
            Err(LoadError::Load(_)) => {}
            Err(error) => panic!("the cache failed a request: {error}"),
        }
        world.count("scoped reads checked");
    }
}

fn total(world: &World, entries: &[&str], count: fn(&EntryStats) -> u64) -> u64 {
    let all = world.dbs.iter().flat_map(|db| db.stats());
    all.filter(|(name, _)| entries.contains(name)).map(|(_, stats)| count(&stats)).sum()
}

async fn compare_counters(world: Arc<World>, tenant: Arc<Tenant>) {
    loop {
        pause(2000).await;
        let _at_rest = tenant.reading.write().await;
        let total = |count| total(&world, &["account", "seats"], count);
        let lookups = total(|stats| stats.hits + stats.misses + stats.stale_hits);
        assert_eq!(lookups, tenant.lookups.load(SeqCst));
        assert_eq!(total(|stats| stats.loads), tenant.loads.load(SeqCst));
        assert_eq!(total(|stats| stats.failed_loads), tenant.failed_loads.load(SeqCst));
        world.count("counters compared");
    }
}

async fn read_from_a_failing_source(world: Arc<World>, mut random: Rng) {
    let rates = Rates::new("soak").unwrap();
    let errors = || total(&world, &["rates"], |stats| stats.errors);
    loop {
        let (stored, errors_before) = (Instant::now(), errors());
        let load = || async { Ok::<_, ()>((7, FRESH)) };
        assert_eq!(rates.get_or_load_with_ttl(world.db(&mut random), load).await.ok(), Some(7));
        for _ in 0..20 {
            pause(random.u64(..200)).await;
            let read = rates.get_or_load(world.db(&mut random), || async { Err(()) }).await;
            if world.is_calm_since(stored) && errors() == errors_before {
                assert_eq!(read.ok(), Some(7), "a request failed within `if_error`");
                world.count("failures made up for");
            }
        }
    }
}
