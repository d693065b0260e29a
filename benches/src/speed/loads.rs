//! The misses of `get_or_load` and `get_or_load_many`, and what a cache's writes cost the server.

use std::convert::Infallible;

use futures_util::future::join_all;
use keyplan_runtime::{Db, batch, get_or_load_many};
use keyplan_testkit::Redis;
use redis::AsyncCommands;

use crate::peers::{self, Checked};
use crate::samples::{self, several};
use crate::shapes::*;
use crate::timing::{compare_async, compare_runs, one_thread};

pub fn run() {
    let (server, runtime) = (Redis::start(), one_thread());
    let db = runtime.block_on(Db::connect(server.client())).unwrap();
    let mut theirs = runtime.block_on(server.client().get_multiplexed_async_connection()).unwrap();
    let mut unused_ids = 1_000_000..;

    macro_rules! cases {
        ($size:literal, $entry:ident, $samples:expr) => {
            let values = $samples;
            let load = async |missing: Vec<$entry>| {
                Ok::<_, Infallible>(missing.into_iter().zip(values.iter().cloned()).collect())
            };
            let keys = |ids: &mut dyn Iterator<Item = u64>| -> Vec<_> {
                ids.take(100).map($entry::new).collect()
            };
            let mut other_ids = 1_000_000_000..;
            compare_async!(
                runtime,
                concat!("`get_or_load_many` of 100 misses, ", $size),
                "100 `get_or_load` at once",
                2.0,
                3,
                get_or_load_many(&keys(&mut unused_ids), &db, load).await.unwrap(),
                join_all(keys(&mut other_ids).iter().zip(&values).map(|(key, value)| {
                    key.get_or_load(&db, async || Ok::<_, Infallible>(value.clone()))
                }))
                .await
            );
            server.run("FLUSHALL");
        };
    }
    cases!("120 B", SessionById, several(100, samples::session));
    cases!("1.6 KB", OrderById, several(100, |random| samples::order(random, 15)));

    let session = several(1, samples::session).remove(0);
    let copy = peers::Session::from_sonic(&session.to_json().unwrap()).unwrap();
    let mut other_ids = 1_000_000_000..;
    // This pays for a guarantee that the peer does not give, so it has no target.
    compare_async!(
        runtime,
        "`get_or_load`, a miss with its lease",
        "`GET`, then `SET`",
        0.0,
        100,
        SessionById::new(unused_ids.next().unwrap())
            .get_or_load(&db, async || Ok::<_, Infallible>(session.clone()))
            .await
            .unwrap(),
        {
            let key = format!("session:{}", other_ids.next().unwrap());
            assert!(theirs.get::<_, Option<Vec<u8>>>(&key).await.unwrap().is_none());
            theirs
                .pset_ex::<_, _, ()>(&key, copy.to_serde_json().unwrap(), 3_600_000)
                .await
                .unwrap()
        }
    );

    let hour = std::time::Duration::from_secs(3600);
    let server_time = |set: &dyn Fn(u64) -> keyplan_runtime::Op<()>| {
        let before = cpu_seconds(&server);
        runtime.block_on(batch((0..20_000).map(set).collect::<Vec<_>>()).try_run(&db)).unwrap();
        (cpu_seconds(&server) - before) / 20_000.0
    };
    compare_runs(
        "`set` with a caller's TTL, in server time",
        "a fixed TTL",
        1.0,
        21,
        || server_time(&|id| Visitor::new(id).with_ttl(hour).set(&session)),
        || server_time(&|id| SessionById::new(id).set(&session)),
    );
}

fn cpu_seconds(server: &Redis) -> f64 {
    let info: redis::InfoDict = server.call("INFO cpu");
    ["used_cpu_sys", "used_cpu_user"].iter().filter_map(|field| info.get::<f64>(field)).sum()
}
