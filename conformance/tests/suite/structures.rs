//! Hashes, sets, sorted sets and lists.

use std::collections::BTreeMap;

use keyplan_conformance::roles::*;
use keyplan_runtime::{ErrorKind, batch};

use crate::support::*;

everywhere!(
    records,
    fields_of_records,
    a_record_that_lacks_a_new_field_is_invalid,
    maps,
    increments_stay_within_the_type,
    sets,
    sorted_sets,
    lists,
    large_writes_are_whole_and_are_read_in_pages,
    pages_miss_nothing_while_ranks_shift,
    every_write_repairs_a_missing_ttl,
    a_cache_replaces_another_structure_and_a_kv_does_not,
);

pub fn profile(name: &str, age: Option<u8>) -> Profile {
    Profile { name: name.into(), age, visits: 1 }
}

async fn records(redis: &Anywhere) {
    let key = fresh!(StoredProfile);
    assert_eq!(key.get().run(redis).await.unwrap(), None);
    redis.send(format!("HSET {key} foreign kept")).await;
    key.set(&profile("a", Some(30))).run(redis).await.unwrap();
    assert_eq!(key.get().run(redis).await.unwrap(), Some(profile("a", Some(30))));
    key.set(&profile("b", None)).run(redis).await.unwrap();
    let stored: BTreeMap<String, String> = redis.call(format!("HGETALL {key}")).await;
    assert_eq!(format!("{stored:?}"), r#"{"foreign": "kept", "name": "b", "visits": "1"}"#);
    assert_eq!(
        key.set(&profile("", None)).run(redis).await.unwrap_err().invalid().unwrap().path(),
        "name"
    );
}

async fn fields_of_records(redis: &Anywhere) {
    let key = fresh!(StoredProfile);
    assert!(!key.set_field(StoredProfile::AGE, &Some(1)).run(redis).await.unwrap());
    assert!(!key.exists().run(redis).await.unwrap());
    assert_eq!(key.get_field(StoredProfile::VISITS).run(redis).await.unwrap(), None);
    redis.send(format!("HSET {key} name n")).await;
    assert_eq!(key.get_field(StoredProfile::VISITS).run(redis).await.unwrap(), Some(7));
    assert!(key.set_field(StoredProfile::AGE, &Some(1)).run(redis).await.unwrap());
    assert_eq!(key.get_field(StoredProfile::AGE).run(redis).await.unwrap(), Some(Some(1)));
    assert!(key.set_field(StoredProfile::AGE, &None).run(redis).await.unwrap());
    assert_eq!(key.get_field(StoredProfile::AGE).run(redis).await.unwrap(), Some(None));
    assert_eq!(
        key.set_field(StoredProfile::NAME, "").run(redis).await.unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
}

async fn a_record_that_lacks_a_new_field_is_invalid(redis: &Anywhere) {
    let (stored, cached) = (fresh!(StoredProfile), fresh!(CachedProfile));
    redis.send(format!("HSET {stored} age 1")).await;
    redis.send(format!("HSET {cached} age 1")).await;
    assert_eq!(stored.get().run(redis).await.unwrap_err().invalid().unwrap().path(), "name");
    assert_eq!(
        stored.get_field(StoredProfile::NAME).run(redis).await.unwrap_err().kind(),
        ErrorKind::InvalidValue
    );
    assert_eq!(cached.get().run(redis).await.unwrap(), None);
    assert_eq!(cached.get_field(CachedProfile::NAME).run(redis).await.unwrap(), None);
    cached.get_or_load(redis, || async { Ok::<_, ()>(profile("n", None)) }).await.unwrap();
    assert_eq!(cached.get().run(redis).await.unwrap(), Some(profile("n", None)));
}

async fn maps(redis: &Anywhere) {
    let key = fresh!(Scores);
    assert!(key.set("a", &1).run(redis).await.unwrap());
    assert_eq!(key.set_all([("a", &2), ("b", &3), ("c", &4)]).run(redis).await.unwrap(), 2);
    assert_eq!(key.set_all(&BTreeMap::<String, i8>::new()).run(redis).await.unwrap(), 0);
    assert_eq!(
        (key.get("a").run(redis).await.unwrap(), key.get("z").run(redis).await.unwrap()),
        (Some(2), None)
    );
    assert!(key.remove("c").run(redis).await.unwrap());
    assert_eq!(key.remove_all(["b", "z"]).run(redis).await.unwrap(), 1);
    assert_eq!(
        (key.len().run(redis).await.unwrap(), key.all().run(redis).await.unwrap()),
        (1, vec![("a".to_owned(), 2)])
    );
    redis.send(format!("HSET {key} secret 300")).await;
    let error = key.all().run(redis).await.unwrap_err();
    assert!(error.invalid().unwrap().path() == "[*]" && !error.to_string().contains("secret"));
}

async fn increments_stay_within_the_type(redis: &Anywhere) {
    let (small, large) = (fresh!(Scores), fresh!(Totals));
    for (by, sum) in [
        (100, Some(100)),
        (28, None),
        (27, Some(127)),
        (-255, Some(-128)),
        (-1, None),
        (i64::MIN, None),
        (28, Some(-100)),
    ] {
        assert_eq!(
            small.increment("f", by).run(redis).await.map_err(|error| error.kind()),
            sum.ok_or(ErrorKind::OutOfRange),
            "{by}"
        );
    }
    assert_eq!(
        small.increment("new", 128).run(redis).await.unwrap_err().kind(),
        ErrorKind::OutOfRange
    );
    assert_eq!(large.increment("f", i64::MAX - 1).run(redis).await.unwrap(), i64::MAX - 1);
    assert_eq!(large.increment("f", 1).run(redis).await.unwrap(), i64::MAX);
    assert_eq!(large.increment("f", 1).run(redis).await.unwrap_err().kind(), ErrorKind::OutOfRange);
    for stored in ["200", "1e1", "01"] {
        redis.send(format!("HSET {small} f {stored}")).await;
        assert_eq!(
            small.increment("f", -100).run(redis).await.unwrap_err().kind(),
            ErrorKind::InvalidValue
        );
    }
}

async fn sets(redis: &Anywhere) {
    let key = fresh!(Members);
    assert!(key.add(&1).run(redis).await.unwrap() && !key.add(&1).run(redis).await.unwrap());
    assert_eq!(key.add_all(&[1, 2, 3]).run(redis).await.unwrap(), 2);
    assert!(
        key.contains(&2).run(redis).await.unwrap() && !key.contains(&9).run(redis).await.unwrap()
    );
    assert!(key.remove(&2).run(redis).await.unwrap());
    assert_eq!(key.remove_all(&[3, 9]).run(redis).await.unwrap(), 1);
    assert_eq!(
        (key.len().run(redis).await.unwrap(), key.members().run(redis).await.unwrap()),
        (1, vec![1])
    );
}

/// Without a TTL the commands are sent as they are, and with one they run in a script.
async fn sorted_sets(redis: &Anywhere) {
    macro_rules! check {
        ($key:expr) => {
            let key = $key;
            assert!(key.add(&1, 0.5).run(redis).await.unwrap());
            assert_eq!(
                key.add_all([(&2, 2.0), (&3, 3.0), (&4, 4.0), (&5, 5.0), (&6, 6.0), (&7, 1e300)])
                    .run(redis)
                    .await
                    .unwrap(),
                6
            );
            assert_eq!(key.increment(&1, 0.6).run(redis).await.unwrap(), 0.5 + 0.6);
            assert_eq!(
                (key.score(&2).run(redis).await.unwrap(), key.score(&9).run(redis).await.unwrap()),
                (Some(2.0), None)
            );
            assert_eq!(key.range_by_rank(1..3).run(redis).await.unwrap(), [(2, 2.0), (3, 3.0)]);
            assert_eq!(key.range_by_rank(..0).run(redis).await.unwrap(), []);
            assert_eq!(key.rev_range_by_rank(..=0).run(redis).await.unwrap(), [(7, 1e300)]);
            assert_eq!(
                key.range_by_score(2.0..4.0, 9).run(redis).await.unwrap(),
                [(2, 2.0), (3, 3.0)]
            );
            assert_eq!(key.range_by_score(3.0.., 1).run(redis).await.unwrap(), [(3, 3.0)]);
            assert_eq!(key.pop_highest().run(redis).await.unwrap(), Some((7, 1e300)));
            assert_eq!(
                (
                    key.trim_to_highest(5).run(redis).await.unwrap(),
                    key.trim_to_lowest(4).run(redis).await.unwrap()
                ),
                (1, 1)
            );
            assert_eq!(key.remove_by_score(..=2.0).run(redis).await.unwrap(), 1);
            assert!(key.remove(&5).run(redis).await.unwrap());
            assert_eq!(key.pop_lowest().run(redis).await.unwrap(), Some((3, 3.0)));
            assert_eq!(
                (key.len().run(redis).await.unwrap(), key.members().run(redis).await.unwrap()),
                (1, vec![(4, 4.0)])
            );
            assert_eq!(
                key.add(&1, f64::NAN).run(redis).await.unwrap_err().kind(),
                ErrorKind::InvalidInput
            );
            key.trim_to_highest(0).run(redis).await.unwrap();
            assert_eq!(key.pop_lowest().run(redis).await.unwrap(), None);
        };
    }
    check!(fresh!(Ranking));
    check!(fresh!(LastingRanking));
}

async fn lists(redis: &Anywhere) {
    let key = fresh!(Queue);
    assert_eq!(key.pop_front().run(redis).await.unwrap(), None);
    assert_eq!(key.push_back(&2).run(redis).await.unwrap(), 1);
    assert_eq!(key.push_front(&1).run(redis).await.unwrap(), 2);
    assert_eq!(key.push_back_all(&[3, 4, 5, 6, 7]).run(redis).await.unwrap(), 7);
    assert_eq!(key.push_back_all(&[0; 0]).run(redis).await.unwrap(), 7);
    assert_eq!(key.range(1..3).run(redis).await.unwrap(), [2, 3]);
    assert_eq!(
        (key.pop_front().run(redis).await.unwrap(), key.pop_back().run(redis).await.unwrap()),
        (Some(1), Some(7))
    );
    key.trim_to_first(4).run(redis).await.unwrap();
    key.trim_to_last(2).run(redis).await.unwrap();
    assert_eq!(
        (key.len().run(redis).await.unwrap(), key.items().run(redis).await.unwrap()),
        (2, vec![4, 5])
    );
    key.trim_to_last(0).run(redis).await.unwrap();
    redis.send(format!("RPUSH {key} x")).await;
    assert_eq!(key.pop_back().run(redis).await.unwrap_err().removed_value(), Some(&b"x"[..]));
}

async fn large_writes_are_whole_and_are_read_in_pages(redis: &Anywhere) {
    let numbers: Vec<u32> = (0..10_000).collect();
    let (queue, members, ranking, scores) =
        (fresh!(Queue), fresh!(Members), fresh!(Ranking), fresh!(Scores));
    assert_eq!(queue.push_back_all(&numbers).run(redis).await.unwrap(), 10_000);
    assert_eq!(members.add_all(&numbers).run(redis).await.unwrap(), 10_000);
    assert_eq!(
        ranking.add_all(numbers.iter().map(|n| (n, f64::from(*n)))).run(redis).await.unwrap(),
        10_000
    );
    assert_eq!(
        scores.set_all(numbers.iter().map(|n| (n.to_string(), &1))).run(redis).await.unwrap(),
        10_000
    );
    assert_eq!(queue.items().run(redis).await.unwrap(), numbers);
    assert!(
        ranking.members().run(redis).await.unwrap().iter().map(|(member, _)| member).eq(&numbers)
    );
    assert_eq!(scores.all().run(redis).await.unwrap().len(), 10_000);
    let (mut pages, mut sizes) = (members.members(), Vec::new());
    while let Some(page) = pages.next(redis).await.unwrap() {
        sizes.push(page.len());
    }
    assert!(
        sizes.iter().sum::<usize>() == 10_000 && sizes.iter().all(|&size| size < 2000),
        "{sizes:?}"
    );

    let one_is_bad = numbers.iter().map(|n| (n, if *n == 9999 { f64::NAN } else { 1.0 }));
    assert!(fresh!(Ranking).add_all(one_is_bad).run(redis).await.is_err());
}

async fn pages_miss_nothing_while_ranks_shift(redis: &Anywhere) {
    let numbers = Vec::from_iter(10_000..12_000_u32);
    // After each page, so many of the items that were given go, and so many come before them all.
    for (gone, added) in [(1, 0), (300, 0), (2000, 0), (0, 100), (40, 39)] {
        let (queue, ranking) = (fresh!(Queue), fresh!(Ranking));
        queue.push_back_all(&numbers).run(redis).await.unwrap();
        ranking.add_all(numbers.iter().map(|n| (n, f64::from(n / 700)))).run(redis).await.unwrap();

        let (mut pages, mut items) = (queue.items(), Vec::new());
        while let Some(page) = pages.next(redis).await.unwrap() {
            queue.pop_front_many(gone.min(page.len() as u32)).run(redis).await.unwrap();
            batch(vec![queue.push_front(&0); added.min(page.len())]).run(redis).await;
            items.extend(page);
        }
        assert_eq!(items, numbers, "{gone} {added}");

        let (mut pages, mut members, mut unused) = (ranking.members(), Vec::new(), 0..);
        while let Some(page) = pages.next(redis).await.unwrap() {
            ranking.pop_lowest_many(gone.min(page.len() as u32)).run(redis).await.unwrap();
            let new = Vec::from_iter(unused.by_ref().take(added.min(page.len())));
            ranking.add_all(new.iter().map(|n| (n, -1.0))).run(redis).await.unwrap();
            members.extend(page.into_iter().map(|(member, _)| member));
        }
        assert_eq!(members, numbers, "{gone} {added}");
    }

    let queue = fresh!(Queue);
    queue.push_back_all(&numbers).run(redis).await.unwrap();
    let mut rest = queue.items();
    rest.next(redis).await.unwrap();
    batch(vec![queue.push_front(&0); 600]).run(redis).await;
    assert_eq!(rest.run(redis).await.unwrap(), [vec![0; 600], numbers].concat());
}

async fn every_write_repairs_a_missing_ttl(redis: &Anywhere) {
    macro_rules! check {
        ($entry:ident, $plant:literal, $($write:ident($($argument:expr),*)),+) => {$(
            let key = fresh!($entry);
            redis.send($plant.replace('@', key.as_str())).await;
            key.$write($($argument),*).run(redis).await.unwrap();
            assert!(redis.millis_left(&key).await > 0, stringify!($entry $write));
        )+};
    }
    check!(Balance, "SET @ 1", set(&2));
    check!(
        StoredProfile,
        "HSET @ name n",
        set(&profile("a", None)),
        set_field(StoredProfile::AGE, &None)
    );
    check!(Scores, "HSET @ a 1 b 1", set("a", &2), remove("a"), increment("a", 1));
    check!(Members, "SADD @ 1 2", add(&3), remove(&1));
    check!(
        Ranking,
        "ZADD @ 1 1 2 2",
        add(&3, 1.0),
        increment(&1, 1.0),
        remove(&1),
        pop_lowest(),
        trim_to_highest(1)
    );
    check!(Queue, "RPUSH @ 1 2", push_back(&3), push_front(&3), pop_back(), trim_to_last(1));
    check!(Usage, "SET @ 5", add(1), add_within(9, 9), subtract(1));
}

async fn a_cache_replaces_another_structure_and_a_kv_does_not(redis: &Anywhere) {
    let (feed, queue) = (fresh!(Feed), fresh!(Queue));
    redis.send(format!("SET {feed} x")).await;
    redis.send(format!("SET {queue} x")).await;
    assert_eq!(
        (feed.len().run(redis).await.unwrap(), feed.items().run(redis).await.unwrap()),
        (0, vec![])
    );
    assert_eq!(feed.push_back(&1).run(redis).await.unwrap(), 1);
    assert_eq!(queue.push_back(&1).run(redis).await.unwrap_err().kind(), ErrorKind::WrongStructure);
    assert_eq!(queue.len().run(redis).await.unwrap_err().kind(), ErrorKind::WrongStructure);
    assert_eq!(
        (redis.call::<String>(format!("GET {queue}")).await, redis.millis_left(&queue).await),
        ("x".into(), -1)
    );
    redis.send(format!("RPUSH {feed} x")).await;
    assert_eq!(
        (feed.range(..).run(redis).await.unwrap(), feed.items().run(redis).await.unwrap()),
        (vec![], vec![])
    );
}
