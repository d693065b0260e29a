//! Moves a cache to a new key, with two releases at work on each step.

use std::cell::Cell;
use std::convert::Infallible;

use keyplan_conformance::releases::{moved, moving, unmoved};
use keyplan_testkit::Redis;
use redis::Connection;

use crate::diff;

/// How one release reads a user, and drops its copy.
struct Code {
    read: fn(&mut Connection, &mut dyn FnMut() -> u64) -> u64,
    invalidate: fn(&mut Connection),
}

macro_rules! code {
    ($entry:ty) => {
        Code {
            read: |redis, load| {
                let key = <$entry>::new("a").unwrap();
                key.get_or_load_blocking(redis, || Ok::<_, Infallible>(load())).unwrap()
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

/// Has each release change the truth after each release's load, and in the middle of it. Returns
/// how many of the reads that follow are stale.
fn stale_reads(server: &Redis, truth: &Cell<u64>, releases: [&Code; 2]) -> usize {
    let (reading, writing) = (&mut server.connection(), &mut server.connection());
    let mut stale = 0;
    for (reader, writer) in releases.into_iter().flat_map(|one| releases.map(|two| (one, two))) {
        for is_overtaken in [false, true] {
            (reader.invalidate)(reading);
            let mut write = || {
                truth.set(truth.get() + 1);
                (writer.invalidate)(writing);
            };
            let before = truth.get();
            (reader.read)(reading, &mut || {
                if is_overtaken {
                    write();
                }
                before
            });
            if !is_overtaken {
                write();
            }
            assert_eq!(truth.get(), before + 1);
            let reads = releases.map(|code| (code.read)(reading, &mut || truth.get()));
            stale += reads.iter().filter(|&&read| read != truth.get()).count();
        }
    }
    stale
}

#[test]
fn a_cache_moves_in_three_releases_without_a_stale_read() {
    for (old, new) in [("unmoved", "moving"), ("moving", "moving"), ("moving", "moved")] {
        assert_eq!(diff(old, new)["verdict"], "safe");
    }
    let (server, truth) = (Redis::start(), Cell::new(0));
    for step in RELEASES.windows(2) {
        assert_eq!(stale_reads(&server, &truth, [&step[0], &step[1]]), 0);
    }
}

#[test]
fn a_move_in_one_release_is_breaking_and_gives_stale_reads() {
    assert_eq!(diff("unmoved", "moved")["verdict"], "breaking");
    assert!(stale_reads(&Redis::start(), &Cell::new(0), [&RELEASES[0], &RELEASES[3]]) > 0);
}
