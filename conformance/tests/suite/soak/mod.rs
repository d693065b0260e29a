//! Every role at once, under random faults.
//!
//! `KEYPLAN_SOAK_SECONDS` sets the length, and `KEYPLAN_SOAK_SEED` the faults and the work. The
//! seed cannot fix how threads are scheduled. Pass `--nocapture` to see each fault and its recovery.
//! With `KEYPLAN_SOAK_NODE`, which `scripts/soak` sets, a Node process shares the keys.

mod billing;
mod caches;
mod channels;
mod coordination;
mod faults;
mod invalidations;
mod meters;
mod order;
mod pops;
mod process;
mod scopes;
mod shared_scope;
mod streams;
mod world;

use std::sync::Arc;
use std::time::{Duration, Instant};

use keyplan_testkit::{Cluster, Proxy, Redis, Sentinel};

use faults::Deployment;
use world::World;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

fn soak(name: &'static str, mut deployment: Deployment) {
    let length = Duration::from_secs(setting("KEYPLAN_SOAK_SECONDS", 10));
    let mut random = fastrand::Rng::with_seed(setting("KEYPLAN_SOAK_SEED", 1));
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let runtime = runtime.unwrap();
    let world = Arc::new(runtime.block_on(World::new(name, &deployment, random.fork())));
    let is_cluster = matches!(deployment, Deployment::Cluster(_));
    let (channels, streams, pops) = runtime.block_on(async {
        world.watch_for_stalls();
        caches::start(&world, is_cluster).await;
        meters::start(&world);
        billing::start(&world);
        invalidations::start(&world);
        scopes::start(&world);
        coordination::start(&world);
        order::start(&world);
        shared_scope::start(&world);
        (channels::start(&world, is_cluster).await, streams::start(&world), pops::start(&world))
    });
    world.expect_recovery("the start");

    let (started, mut deck) = (Instant::now(), Vec::new());
    while started.elapsed() < length {
        if deck.is_empty() {
            deck = deployment.deck(&mut random);
        }
        let fault = deck.pop().unwrap();
        world.note(format_args!("{fault:?}"));
        world.disturb(|| {
            deployment.suffer(fault, &world, &mut random);
            world.expect_recovery("its end");
        });
        channels.expect_all_heard(&world);
        pops.expect_all_received(&world, fault.may_cut_connections());
        streams.expect_old_events_finished(&world);
        std::thread::sleep(Duration::from_millis(random.u64(..length.as_secs().min(150) * 30 + 1)));
    }
    streams.expect_all_finished(&world);
    world.report();
}

#[test]
fn on_one_server() {
    // A killed process loses nothing that it has written to this file.
    let config = "appendonly yes\nappendfsync no\nauto-aof-rewrite-min-size 4mb";
    let server = Redis::with(config);
    let proxy = Proxy::to(&server);
    soak("server", Deployment::Server(server, proxy));
}

#[test]
fn behind_sentinel() {
    soak("sentinel", Deployment::Sentinel(Sentinel::watchful()));
}

#[test]
fn on_a_cluster() {
    soak("cluster", Deployment::Cluster(Cluster::with_replicas()));
}
