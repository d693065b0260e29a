//! Adds, changes and removes the settings of caches, limits and locks, with old and new code side by
//! side. `diff` must fail exactly where harm is done.

use std::convert::Infallible;
use std::pin::Pin;

use keyplan_conformance::releases::{bare, halfway, tuned};
use keyplan_runtime::{Db, Error, Held};
use keyplan_testkit::{Redis, command};
use redis::Connection;

use crate::diff;

const TTL_MILLIS: i64 = 300_000;

type Work<'a> = Pin<Box<dyn Future<Output = bool> + 'a>>;

type Holding<'a> = Pin<Box<dyn Future<Output = Option<bool>> + 'a>>;

/// One release's generated code. The texts' operations take an entry's name.
struct Code {
    name: &'static str,
    set: fn(&str, &str, &mut Connection),
    get: fn(&str, &mut Connection) -> Result<Option<String>, Error>,
    load_page: fn(&mut Connection, &mut dyn FnMut() -> String) -> String,
    delete_page: fn(&mut Connection),
    /// By its scope, if it has one.
    invalidate_account: fn(&mut Connection),
    take: fn(&mut Connection) -> bool,
    /// The work's result, unless the lock is busy.
    hold: for<'a> fn(&'a Db, Work<'a>) -> Holding<'a>,
}

macro_rules! code {
    ($module:ident, $invalidation:expr) => {{
        use $module::*;
        Code {
            name: stringify!($module),
            set: |entry, text, redis| {
                let set = match entry {
                    "rates" => Rates::new().set(text),
                    "account" => Account::new().set(text),
                    _ => Doc::new().set(text),
                };
                set.run_blocking(redis).unwrap()
            },
            get: |entry, redis| match entry {
                "rates" => Rates::new().get().run_blocking(redis),
                "account" => Account::new().get().run_blocking(redis),
                _ => Doc::new().get().run_blocking(redis),
            },
            load_page: |redis, load| {
                Page::new().get_or_load_blocking(redis, || Ok::<_, Infallible>(load())).unwrap()
            },
            delete_page: |redis| _ = Page::new().delete().run_blocking(redis).unwrap(),
            invalidate_account: |redis| _ = $invalidation.run_blocking(redis).unwrap(),
            take: |redis| Calls::new().take(1).run_blocking(redis).unwrap().allowed,
            hold: |db, work| {
                Box::pin(async move {
                    match Job::new().hold(db, |_| work).await.unwrap() {
                        Held::Done(value) => Some(value),
                        _ => None,
                    }
                })
            },
        }
    }};
}

static RELEASES: [Code; 3] = [
    code!(bare, bare::Account::new().delete()),
    code!(halfway, halfway::Everything::new().invalidate()),
    code!(tuned, tuned::Everything::new().invalidate()),
];

/// Long enough to be compressed.
fn text(word: &str) -> String {
    word.repeat(2000)
}

/// Whether new code takes for fresh what old code stored more than a TTL ago.
fn rates(old: &Code, new: &Code, redis: &mut Connection) -> bool {
    (old.set)("rates", "a", redis);
    let left: i64 = command("PTTL rates").query(redis).unwrap();
    command(&format!("PEXPIRE rates {}", left - TTL_MILLIS - 1000)).exec(redis).unwrap();
    (new.get)("rates", redis).unwrap().is_some()
}

/// Whether new code gives out a value that either release has invalidated.
fn account(old: &Code, new: &Code, redis: &mut Connection) -> bool {
    pairs(old, new).any(|(writer, invalidator)| {
        (writer.set)("account", "a", redis);
        (invalidator.invalidate_account)(redis);
        (new.get)("account", redis).unwrap().is_some()
    })
}

/// Whether a release cannot read what another wrote.
fn doc(old: &Code, new: &Code, redis: &mut Connection) -> bool {
    pairs(old, new).any(|(writer, reader)| {
        (writer.set)("doc", &text("a"), redis);
        (reader.get)("doc", redis).ok().flatten() != Some(text("a"))
    })
}

/// Whether a release reads anything but the truth, also after a write has overtaken a load.
fn page(old: &Code, new: &Code, server: &Redis) -> bool {
    let (reading, writing) = (&mut server.connection(), &mut server.connection());
    pairs(old, new).any(|(reader, writer)| {
        server.run("FLUSHALL");
        (reader.load_page)(reading, &mut || {
            (writer.delete_page)(writing);
            text("old")
        });
        let is_wrong = |code: &Code| (code.load_page)(reading, &mut || text("new")) != text("new");
        [reader, writer, reader].into_iter().any(is_wrong)
    })
}

/// Whether both together allow nothing, or more than the most generous release would.
fn calls(old: &Code, new: &Code, redis: &mut Connection) -> bool {
    let allowed = [old, new].repeat(10).into_iter().filter(|code| (code.take)(redis)).count();
    !(1..=5).contains(&allowed)
}

/// Whether both hold the lock at once.
async fn job(old: &Code, new: &Code, db: &Db) -> bool {
    let inner = async { (new.hold)(db, Box::pin(async { true })).await.is_some() };
    (old.hold)(db, Box::pin(inner)).await.unwrap()
}

fn pairs<'a>(old: &'a Code, new: &'a Code) -> impl Iterator<Item = (&'a Code, &'a Code)> {
    [(old, old), (old, new), (new, old), (new, new)].into_iter()
}

#[tokio::test]
async fn a_change_of_a_setting_fails_where_it_does_harm() {
    let server = Redis::start();
    let (redis, db) = (&mut server.connection(), Db::open(server.url()).unwrap());
    let mut failures = Vec::new();
    for (old, new) in RELEASES.iter().flat_map(|old| RELEASES.iter().map(move |new| (old, new))) {
        server.run("FLUSHALL");
        let harms = [
            ("rates", rates(old, new, redis)),
            ("account", account(old, new, redis)),
            ("doc", doc(old, new, redis)),
            ("calls", calls(old, new, redis)),
            ("job", job(old, new, &db).await),
            ("page", page(old, new, &server)),
        ];
        let diff = diff(old.name, new.name);
        for (entry, is_harmed) in harms {
            let mut findings = diff["findings"].as_array().unwrap().iter();
            let fails = findings.any(|it| it["entry"] == entry && it["level"] == "error");
            // What an earlier release compressed may still be there.
            let has_history = (entry, old.name, new.name) == ("doc", "halfway", "bare");
            assert_eq!(fails, is_harmed || has_history, "{entry}: {} to {}", old.name, new.name);
            failures.extend(fails.then_some(entry));
        }
    }
    assert_eq!(failures.len(), 8, "{failures:?}");
}
