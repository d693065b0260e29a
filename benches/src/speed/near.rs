//! The near cache, beside the `redis` crate's `cache-aio` with `serde_json`.

use std::hint::black_box;
use std::time::Instant;

use keyplan_runtime::batch;
use keyplan_testkit::Redis;
use redis::aio::MultiplexedConnection;
use redis::caching::CacheConfig;
use redis::{AsyncCommands, AsyncConnectionConfig};

use crate::peers::{self, Checked};
use crate::samples::{self, several};
use crate::shapes::*;
use crate::timing::{compare_async, compare_runs, one_thread};

const PEER: &str = "`cache-aio`";
const HOT: u64 = 1000;

async fn by_hand<T: Checked>(redis: &mut MultiplexedConnection, name: &str, id: u64) -> Option<T> {
    T::from_serde_json(&redis.get::<_, Option<Vec<u8>>>(format!("{name}:{id}")).await.unwrap()?)
}

pub fn run() {
    let (server, runtime) = (Redis::start(), one_thread());
    let sessions = several(20_000, samples::session);
    let write_sessions = |count: usize| {
        let writes = sessions[..count]
            .iter()
            .zip(0..)
            .map(|(session, id)| SessionById::new(id).set(session));
        batch(writes.collect::<Vec<_>>()).try_run_blocking(&mut server.connection()).unwrap();
    };
    write_sessions(sessions.len());
    let orders = several(HOT as usize, |random| samples::order(random, 15));
    batch(
        orders.iter().zip(0..).map(|(order, id)| OrderById::new(id).set(order)).collect::<Vec<_>>(),
    )
    .try_run_blocking(&mut server.connection())
    .unwrap();

    let ours = runtime.block_on(ShopCache::connect(server.client())).unwrap();
    let config = AsyncConnectionConfig::new().set_cache_config(CacheConfig::new());
    let client = redis::Client::open(server.url() + "?protocol=resp3").unwrap();
    let mut theirs =
        runtime.block_on(client.get_multiplexed_async_connection_with_config(&config)).unwrap();

    let hot = || (0..).map(|n: u64| n * 7 % HOT);
    let (mut a, mut b) = (hot(), hot());
    compare_async!(
        runtime,
        "hit, 1.6 KB",
        PEER,
        50.0,
        [200_000, 3000],
        ours.get(&OrderById::new(a.next().unwrap())).await.unwrap().unwrap(),
        by_hand::<peers::Order>(&mut theirs, "order", b.next().unwrap()).await.unwrap()
    );
    compare_async!(
        runtime,
        "hit, 120 B",
        PEER,
        10.0,
        [200_000, 15_000],
        ours.get(&SessionById::new(a.next().unwrap())).await.unwrap().unwrap(),
        by_hand::<peers::Session>(&mut theirs, "session", b.next().unwrap()).await.unwrap()
    );

    assert_eq!(ours.stats().misses, 2 * HOT);

    macro_rules! on_two_threads {
        (|$id:ident, $own:ident = $shared:ident| $read:expr) => {
            || {
                let (start, handle) = (Instant::now(), runtime.handle());
                std::thread::scope(|scope| {
                    for offset in [0, HOT / 2] {
                        #[allow(unused_mut)]
                        let mut $own = $shared.clone();
                        scope.spawn(move || {
                            handle.block_on(async {
                                for $id in hot().skip(offset as usize).take(50_000) {
                                    black_box($read.unwrap());
                                }
                            })
                        });
                    }
                });
                let each = start.elapsed().as_secs_f64() / 50_000.0;
                // Lets the heartbeat run.
                runtime.block_on(ours.sync());
                each
            }
        };
    }
    compare_runs(
        "hit, 120 B, two threads",
        PEER,
        15.0,
        15,
        on_two_threads!(|id, cache = ours| cache.get(&SessionById::new(id)).await.unwrap()),
        on_two_threads!(|id, redis = theirs| by_hand::<peers::Session>(&mut redis, "session", id).await),
    );

    let (mut a, mut b) = (HOT.., HOT..);
    compare_async!(
        runtime,
        "miss, 120 B",
        PEER,
        1.0,
        300,
        ours.get(&SessionById::new(a.next().unwrap())).await.unwrap().unwrap(),
        by_hand::<peers::Session>(&mut theirs, "session", b.next().unwrap()).await.unwrap()
    );

    // Another client rewrites every hot key. Then each is read ten times.
    macro_rules! after_invalidation {
        ($catch_up:expr, |$id:ident| $read:expr) => {
            || {
                write_sessions(HOT as usize);
                let start = Instant::now();
                runtime.block_on(async {
                    $catch_up;
                    for $id in hot().take(10 * HOT as usize) {
                        black_box($read.unwrap());
                    }
                });
                start.elapsed().as_secs_f64() / (10 * HOT) as f64
            }
        };
    }
    compare_runs(
        "one read in ten invalidated, 120 B",
        PEER,
        1.0,
        15,
        after_invalidation!(ours.sync().await, |id| ours.get(&SessionById::new(id)).await.unwrap()),
        after_invalidation!(redis::cmd("PING").exec_async(&mut theirs).await.unwrap(), |id| {
            by_hand::<peers::Session>(&mut theirs, "session", id).await
        }),
    );
}
