//! No read returns a value that a finished write or delete has replaced.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fastrand::Rng;
use keyplan_conformance::roles::*;
use keyplan_runtime::v3::Holds;
use keyplan_runtime::{LoadError, NearCache, NearOptions, TrackingMode, get_or_load_many};

use super::world::World;
use crate::support::pause;

/// A near cache finds a silent connection within three heartbeats.
const NEAR_DELAY: Duration = Duration::from_secs(4);

/// One row of the source of truth, which is cached both as a string and as a record.
struct Row {
    balance: Balance,
    profile: CachedProfile,
    version: AtomicU32,
    /// For each version, when both copies were known to be rid of it.
    replaced: Mutex<Vec<Instant>>,
}

fn profile(version: u32) -> Profile {
    Profile { name: "Ada".into(), age: None, visits: version }
}

impl Row {
    /// Takes `millis`, and fails now and then.
    async fn load(&self, millis: u64) -> Result<u32, &'static str> {
        let version = self.version.load(SeqCst);
        pause(millis).await;
        if millis % 16 == 15 { Err("the source is down") } else { Ok(version) }
    }

    fn check(&self, world: &World, how: &str, version: u32, began: Instant, delay: Duration) {
        assert!(version <= self.version.load(SeqCst));
        let replaced = self.replaced.lock().unwrap().get(version as usize).copied();
        let age = replaced.map_or(Duration::ZERO, |at| began.saturating_duration_since(at));
        if age > delay && !world.may_be_split_at(began) {
            world.note("a stale read");
            panic!("{how} of {} gave version {version}, {age:?} after its end", self.balance);
        }
        world.count("reads checked");
    }
}

const ROWS: [&str; 4] = ["a", "b", "c", "d"];

pub fn keys() -> impl Iterator<Item = String> {
    ROWS.into_iter().flat_map(|id| [format!("balance:{id}"), format!("cached-profile:{id}")])
}

pub async fn start(world: &Arc<World>, is_cluster: bool) {
    keys().for_each(|key| world.aim_at(key));
    let (server, [a, b, c, d]) = (&world.server, ROWS);
    let per_key = NearOptions { mode: Some(TrackingMode::Keys), ..NearOptions::default() };
    let broadcast = PushCache::connect(server).await.unwrap();
    let rows = [
        start_row(world, a, &broadcast),
        start_row(world, b, &PushCache::connect_with(server, per_key).await.unwrap()),
        start_row(world, c, &ThroughCache::connect(server).await.unwrap()),
        match is_cluster {
            true => start_row(world, d, &broadcast),
            false => start_row(world, d, &RedirectCache::connect(server).await.unwrap()),
        },
    ];
    world.spawn(|world, random| read_many(world, random, rows));
}

fn start_row<S: Holds<Balance> + 'static>(
    world: &Arc<World>,
    id: &str,
    near: &NearCache<S>,
) -> Arc<Row> {
    let (balance, profile) = (Balance::new(id).unwrap(), CachedProfile::new(id).unwrap());
    let row = Arc::new(Row { balance, profile, version: 0.into(), replaced: Mutex::default() });
    let [writes, hits, near_hits] =
        ["writes", "hits", "near hits"].map(|what| world.must_recover(format!("{what} of {id}")));
    world.spawn(|world, random| write(world, random, Arc::clone(&row), near.clone(), writes));
    for _ in 0..2 {
        world.spawn(|world, random| read(world, random, Arc::clone(&row), hits.clone()));
    }
    world
        .spawn(|world, random| read_near(world, random, Arc::clone(&row), near.clone(), near_hits));
    row
}

async fn write<S: Holds<Balance>>(
    world: Arc<World>,
    mut random: Rng,
    row: Arc<Row>,
    near: NearCache<S>,
    what: String,
) {
    loop {
        pause(random.u64(..900)).await;
        // Writes keep their order only through one `Db`, and this one has made the near cache.
        let (version, db) = (row.version.fetch_add(1, SeqCst) + 1, &world.dbs[0]);
        let (mut began, mut is_done) = (Instant::now(), false);
        if random.bool() {
            let is_near = random.bool();
            let sets = async {
                row.profile.set(&profile(version)).run(db).await?;
                match is_near {
                    true => near.set(&row.balance, &version.into()).await,
                    false => row.balance.set(&version.into()).run(db).await,
                }
            };
            is_done = matches!(world.call(random.u8(..), sets).await, Some(Ok(())));
        }
        while !is_done {
            began = Instant::now();
            let deletes = keyplan_runtime::batch((row.balance.delete(), row.profile.delete()));
            is_done =
                matches!(world.call(random.u8(..), deletes.run(db)).await, Some((Ok(_), Ok(_))));
            pause(if is_done { 0 } else { 50 }).await;
        }
        row.replaced.lock().unwrap().push(Instant::now());
        world.succeeded(&what, began);
        world.give_way(began).await;
    }
}

async fn read(world: Arc<World>, mut random: Rng, row: Arc<Row>, what: String) {
    loop {
        pause(random.u64(..300)).await;
        let (db, chance, began) = (world.db(&mut random), random.u8(..), Instant::now());
        let millis = if random.u8(..50) == 0 { random.u64(..2500) } else { random.u64(..80) };
        let (how, version) = match random.u8(..5) {
            0 | 1 => {
                let load = || async { row.load(millis).await.map(i64::from) };
                let read = world.call(chance, row.balance.get_or_load(db, load)).await;
                ("get_or_load", loaded(read).map(|version| version as u32))
            }
            2 => {
                let load = || async { row.load(millis).await.map(profile) };
                let read = world.call(chance, row.profile.get_or_load(db, load)).await;
                ("a record's get_or_load", loaded(read).map(|profile| profile.visits))
            }
            _ => {
                let read = world.call(chance, row.balance.get().run(db)).await;
                let version = read.and_then(Result::ok).flatten();
                version.inspect(|_| world.succeeded(&what, began));
                ("get", version.map(|version| version as u32))
            }
        };
        version.inspect(|&version| row.check(&world, how, version, began, Duration::ZERO));
    }
}

async fn read_many(world: Arc<World>, mut random: Rng, rows: [Arc<Row>; 4]) {
    let keys = rows.each_ref().map(|row| row.balance.clone());
    loop {
        pause(random.u64(..400)).await;
        let (db, began, millis) = (world.db(&mut random), Instant::now(), random.u64(..80));
        let rows = &rows;
        let load = |missing: Vec<Balance>| async move {
            let missing = rows.iter().filter(|row| missing.contains(&row.balance));
            let read = |row: &Arc<Row>| (row.balance.clone(), row.version.load(SeqCst).into());
            let versions = missing.map(read).collect();
            pause(millis).await;
            Ok(versions)
        };
        let versions = loaded(world.call(random.u8(..), get_or_load_many(&keys, db, load)).await);
        for (row, version) in rows.iter().zip(versions.unwrap_or_default()) {
            row.check(&world, "get_or_load_many", version.unwrap() as u32, began, Duration::ZERO);
        }
    }
}

/// Only the loader may make a load fail.
fn loaded<T>(result: Option<Result<T, LoadError<&str>>>) -> Option<T> {
    match result? {
        Err(LoadError::Cache(error)) => panic!("the cache failed a request: {error}"),
        result => result.ok(),
    }
}

async fn read_near<S: Holds<Balance>>(
    world: Arc<World>,
    mut random: Rng,
    row: Arc<Row>,
    cache: NearCache<S>,
    what: String,
) {
    let mut last = None::<Arc<i64>>;
    loop {
        pause(random.u64(..200)).await;
        let (began, millis) = (Instant::now(), random.u64(..80));
        let is_synced = random.bool() && world.call(random.u8(..), cache.sync()).await.is_some();
        let load = || async { row.load(millis).await.map(i64::from) };
        let read = match random.bool() {
            true => loaded(world.call(random.u8(..), cache.get_or_load(&row.balance, load)).await),
            false => world
                .call(random.u8(..), cache.get(&row.balance))
                .await
                .and_then(Result::ok)
                .flatten(),
        };
        let Some(version) = read else { continue };
        let (how, delay) = match is_synced {
            true => ("a near read after sync", Duration::ZERO),
            false => ("a near read", NEAR_DELAY),
        };
        row.check(&world, how, *version as u32, began, delay);
        // The very same copy has come from memory, and after a sync it is known to be tracked.
        if is_synced && last.is_some_and(|last| Arc::ptr_eq(&last, &version)) {
            world.succeeded(&what, began);
        }
        last = Some(version);
    }
}
