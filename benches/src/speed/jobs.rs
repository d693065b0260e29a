//! What `stale`, scopes and compression cost, and what a scope saves.

use std::convert::Infallible;
use std::time::Instant;

use keyplan_runtime::{Db, batch};
use keyplan_testkit::Redis;

use crate::samples::{self, several};
use crate::shapes::*;
use crate::timing::{compare_async, compare_runs, one_thread};

const SCOPE_SIZE: u64 = 100_000;

pub fn run() {
    let (server, runtime) = (Redis::start(), one_thread());
    let db = Db::open(server.url()).unwrap();
    for (size, lines) in [("120 B", 1), ("1.6 KB", 15)] {
        server.run("FLUSHALL");
        let order = several(1, |random| samples::order(random, lines)).remove(0);
        let load = async || Ok::<_, Infallible>(order.clone());
        macro_rules! hit {
            ($case:literal, $target:literal, $key:expr) => {
                compare_async!(
                    runtime,
                    &format!("a hit {}, {size}", $case),
                    "a plain hit",
                    $target,
                    100,
                    $key.get_or_load(&db, load).await.unwrap(),
                    OrderById::new(7).get_or_load(&db, load).await.unwrap()
                );
            };
        }
        hit!("with `stale`", 0.8, StaleOrder::new(7));
        hit!("in a scope", 0.8, ShopOrder::new(1, 7));
        hit!("with zstd", 0.0, PackedOrder::new(7));
    }

    let order = several(1, |random| samples::order(random, 1)).remove(0);
    let fill = || {
        let sets = (0..SCOPE_SIZE).map(|id| ShopOrder::new(1, id).set(&order));
        runtime.block_on(batch(Vec::from_iter(sets)).try_run(&db)).unwrap();
        Instant::now()
    };
    let invalidate = || {
        let started = fill();
        runtime.block_on(ShopData::new(1).invalidate().run(&db)).unwrap();
        started.elapsed().as_secs_f64()
    };
    let by_hand = || {
        let (mut redis, mut cursor) = (server.connection(), 0);
        let started = fill();
        loop {
            let mut scan = redis::cmd("SCAN");
            scan.arg(cursor).arg(&["MATCH", "shop:1:*", "COUNT", "1000"]);
            let keys: Vec<String>;
            (cursor, keys) = scan.query::<(u64, _)>(&mut redis).unwrap();
            if !keys.is_empty() {
                redis::cmd("UNLINK").arg(keys).exec(&mut redis).unwrap();
            }
            if cursor == 0 {
                return started.elapsed().as_secs_f64();
            }
        }
    };
    let case = format!("invalidating a scope of {SCOPE_SIZE} keys");
    compare_runs(&case, "`SCAN` and `UNLINK`", 100.0, 3, invalidate, by_hand);
}
