//! `get` on a `Db` from many tasks, beside one shared `redis` connection and `serde_json`.

use std::hint::black_box;
use std::time::Instant;

use keyplan_runtime::Db;
use keyplan_testkit::Redis;
use redis::AsyncCommands;
use tokio::runtime::Runtime;

use crate::peers::{self, Checked};
use crate::samples::{self, several};
use crate::shapes::*;
use crate::timing::{compare_runs, one_thread};

/// The reads of one round, which its tasks share.
const READS: usize = 1024;

pub fn run() {
    let (server, runtime) = (Redis::start(), one_thread());
    let db = runtime.block_on(Db::connect(server.client())).unwrap();
    let redis = runtime.block_on(server.client().get_multiplexed_async_connection()).unwrap();
    runtime
        .block_on(
            OrderById::new(7).set(&several(1, |random| samples::order(random, 15))[0]).run(&db),
        )
        .unwrap();
    for (tasks, target) in [(1, 1.0), (16, 1.5), (256, 2.0)] {
        let ours = || {
            let db = db.clone();
            async move {
                for _ in 0..READS / tasks {
                    black_box(OrderById::new(black_box(7)).get().run(&db).await.unwrap().unwrap());
                }
            }
        };
        let theirs = || {
            let mut redis = redis.clone();
            async move {
                for _ in 0..READS / tasks {
                    let bytes: Vec<u8> =
                        redis.get(format!("order:{}", black_box(7))).await.unwrap();
                    black_box(peers::Order::from_serde_json(&bytes).unwrap());
                }
            }
        };
        compare_runs(
            &format!(
                "`get` on a `Db`, 1.6 KB, {tasks} {}",
                if tasks == 1 { "task" } else { "tasks" }
            ),
            "by hand",
            target,
            41,
            || each_read(&runtime, tasks, ours),
            || each_read(&runtime, tasks, theirs),
        );
    }
}

/// The seconds that each read of a round takes.
fn each_read<F>(runtime: &Runtime, tasks: usize, task: impl Fn() -> F) -> f64
where
    F: Future<Output = ()> + Send + 'static,
{
    runtime.block_on(async {
        let start = Instant::now();
        (0..tasks).map(|_| task()).collect::<tokio::task::JoinSet<_>>().join_all().await;
        start.elapsed().as_secs_f64() / READS as f64
    })
}
