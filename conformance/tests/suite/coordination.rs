//! What the scenarios of limits, locks and `update` cannot say: timing, cancellation and bounds.

use std::future::pending;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use keyplan_conformance::roles::*;
use keyplan_runtime::{Db, ErrorKind, Held};
use keyplan_testkit::{Proxy, Redis};
use tokio::sync::Notify;

use crate::support::*;

#[tokio::test]
async fn a_flood_of_refusals_hardly_reaches_redis() {
    let server = Redis::start();
    let (db, limit) = (server.db(), fresh!(ApiCalls));
    assert!(limit.take(3).run(&db).await.unwrap().allowed);
    let (before, started) = (server.info("total_commands_processed"), Instant::now());
    for _ in 0..10_000 {
        assert!(!limit.take(1).run(&db).await.unwrap().allowed);
    }
    // A script and its commands are five in all, and the second `INFO` needs some too.
    let commands = server.info("total_commands_processed") - before;
    assert!(commands <= 5 * (started.elapsed().as_secs() + 3), "{commands}");
}

#[tokio::test]
async fn a_caller_who_waits_for_retry_after_is_allowed() {
    let (db, per) = (SERVER.db(), Duration::from_millis(37));
    let rate = |count| fresh!(PerPlan).with_rate(count, per);
    for (limit, cost) in [(rate(3), 2), (rate(100), 7), (rate(3).with_burst(7), 5)] {
        for _ in 0..60 {
            let taken = limit.take(cost).run(&db).await.unwrap();
            if !taken.allowed {
                tokio::time::sleep(taken.retry_after).await;
                assert!(limit.take(cost).run(&db).await.unwrap().allowed);
            }
        }
    }
}

#[tokio::test]
async fn the_state_of_a_window_stays_small() {
    let (db, key, redis) = (SERVER.db(), fresh!(PerPlan), connect(&SERVER.client()).await);
    let limit = key.with_rate(1_000_000, Duration::from_secs(3600));
    // Three hours pass, in steps of ten seconds.
    for _ in 0..1080 {
        assert!(limit.take(1).run(&db).await.unwrap().allowed);
        redis.send(format!("PEXPIRE {key} 3590000")).await;
    }
    assert!(redis.call::<usize>(format!("STRLEN {key}")).await < 600);
    // The last hour counts, and at most a thirty-second more.
    let used = 1_000_000 - limit.take(0).run(&db).await.unwrap().remaining;
    assert!((355..=372).contains(&used), "{used}");
}

/// Says when the work that owns it is dropped.
struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

#[tokio::test]
async fn work_is_cancelled_when_its_lock_cannot_be_renewed_or_is_taken_away() {
    for is_cut_off in [true, false] {
        let server = Redis::start();
        let (proxy, lock, mut is_cancelled) = (Proxy::to(&server), fresh!(ShortJob), false);
        let db = Db::open(proxy.url()).unwrap();
        let work = async |_| {
            let _guard = OnDrop(|| is_cancelled = true);
            if is_cut_off {
                proxy.stall()
            } else {
                server.run(&format!("SET {lock} theirs"))
            }
            pending::<()>().await;
        };
        assert_eq!(soon(lock.hold(&db, work)).await.unwrap(), Held::Lost);
        assert!(is_cancelled);
    }
}

#[tokio::test]
async fn work_that_has_blocked_past_the_ttl_takes_no_further_step() {
    let (db, lock, mut has_gone_on) = (SERVER.db(), fresh!(TinyJob), false);
    let work = async |_| {
        std::thread::sleep(Duration::from_millis(1100));
        tokio::task::yield_now().await;
        has_gone_on = true;
    };
    assert_eq!(lock.hold(&db, work).await.unwrap(), Held::Lost);
    assert!(!has_gone_on);
}

#[tokio::test]
async fn a_holder_that_is_cancelled_or_panics_releases_its_lock() {
    static HAS_STARTED: Notify = Notify::const_new();
    for panics in [false, true] {
        let (db, lock) = (SERVER.db(), fresh!(Nightly));
        let (own_db, own_lock) = (db.clone(), lock.clone());
        let holder = tokio::spawn(async move {
            let work = |_| async move {
                HAS_STARTED.notify_one();
                assert!(!panics, "the work panics");
                pending::<()>().await;
            };
            own_lock.hold(&own_db, work).await
        });
        HAS_STARTED.notified().await;
        holder.abort();
        assert!(holder.await.is_err());
        eventually("it is released", async || !lock.exists().run(&db).await.unwrap()).await;
    }
}

#[tokio::test]
async fn the_fence_grows_with_each_holder_and_through_a_restart() {
    let (mut server, lock, mut fences) = (Redis::start(), fresh!(Nightly), Vec::new());
    for _ in 0..2 {
        let db = server.db();
        for _ in 0..200 {
            let held = lock.hold(&db, async |fence| fences.push(fence)).await;
            assert_eq!(held.unwrap(), Held::Done(()));
        }
        server.kill();
        server.resume();
    }
    assert!(fences.is_sorted_by(|a, b| a < b));
}

#[tokio::test]
async fn concurrent_updates_all_count() {
    let (db, key) = (SERVER.db(), fresh!(Setting));
    let spawn = |_| {
        let (db, key) = (db.clone(), key.clone());
        tokio::spawn(async move { key.update(&db, |old| old + 1).await.unwrap() })
    };
    // Each conflict means that another has succeeded, so none of these can run out of attempts.
    assert!(join_all((0..50).map(spawn)).await.iter().all(Result::is_ok));
    assert_eq!(key.get().run(&db).await.unwrap(), 55);
}

#[test]
fn an_update_gives_up_after_fifty_conflicts() {
    let (key, mut calls) = (fresh!(Setting), 0);
    let error = key.update_blocking(&mut SERVER.connection(), |_| {
        calls += 1;
        SERVER.run(&format!("SET {key} {calls}"));
        0
    });
    assert_eq!((error.unwrap_err().kind(), calls), (ErrorKind::Conflict, 50));
    assert_eq!(SERVER.call::<u32>(&format!("GET {key}")), 50);
}
