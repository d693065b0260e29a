//! Moves a cache to a new key, with two releases at work on each step.

use std::convert::Infallible;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;
use std::time::Duration;

use keyplan_conformance::releases::{moved, moving, unmoved};
use keyplan_testkit::Redis;
use redis::Connection;

use crate::diff;

/// How one release reads a user, and drops its copy.
struct Code {
    read: fn(&mut Connection, &Source) -> u64,
    invalidate: fn(&mut Connection),
}

macro_rules! code {
    ($entry:ty) => {
        Code {
            read: |redis, source| {
                <$entry>::new("a").unwrap().get_or_load_blocking(redis, || source.load()).unwrap()
            },
            invalidate: |redis| {
                _ = <$entry>::new("a").unwrap().delete().run_blocking(redis).unwrap()
            },
        }
    };
}

/// The code from before the move, and its three releases.
static RELEASES: [Code; 4] =
    [code!(unmoved::User), code!(moving::User), code!(moving::UserV2), code!(moved::UserV2)];

/// The truth is a number that only grows.
#[derive(Default)]
struct Source {
    truth: AtomicU64,
    /// The highest whose invalidation has returned. No later read may give less.
    settled: AtomicU64,
}

impl Source {
    /// Slow enough for a write to overtake it.
    fn load(&self) -> Result<u64, Infallible> {
        let value = self.truth.load(SeqCst);
        thread::sleep(Duration::from_micros(value % 3 * 700));
        Ok(value)
    }
}

/// Runs a writer and a reader of each release at once, and returns how many reads were stale.
fn stale_reads(server: &Redis, source: &Source, releases: [&Code; 2]) -> usize {
    let is_over = &AtomicBool::new(false);
    let is_stale = |code: &Code, redis: &mut Connection| {
        let settled = source.settled.load(SeqCst);
        (code.read)(redis, source) < settled
    };
    thread::scope(|scope| {
        let readers = releases.map(|code| {
            let mut redis = server.connection();
            scope.spawn(move || {
                let reads = std::iter::repeat_with(|| is_stale(code, &mut redis));
                reads.take_while(|_| !is_over.load(SeqCst)).filter(|&stale| stale).count()
            })
        });
        let redis = &mut server.connection();
        let mut stale = 0;
        for turn in 0..200 {
            let value = source.truth.fetch_add(1, SeqCst) + 1;
            (releases[turn % 2].invalidate)(redis);
            source.settled.store(value, SeqCst);
            // Otherwise the next write comes while the readers are still loading.
            if turn % 3 == 0 {
                stale += releases.iter().filter(|code| is_stale(code, redis)).count();
            }
        }
        is_over.store(true, SeqCst);
        stale + readers.map(|reader| reader.join().unwrap()).iter().sum::<usize>()
    })
}

#[test]
fn a_cache_moves_in_three_releases_without_a_stale_read() {
    for (old, new) in [("unmoved", "moving"), ("moving", "moving"), ("moving", "moved")] {
        assert_eq!(diff(old, new)["verdict"], "safe");
    }
    let (server, source) = (Redis::start(), Source::default());
    for step in RELEASES.windows(2) {
        assert_eq!(stale_reads(&server, &source, [&step[0], &step[1]]), 0);
    }
}

#[test]
fn a_move_in_one_release_is_breaking_and_gives_stale_reads() {
    assert_eq!(diff("unmoved", "moved")["verdict"], "breaking");
    assert!(stale_reads(&Redis::start(), &Source::default(), [&RELEASES[0], &RELEASES[3]]) > 0);
}
