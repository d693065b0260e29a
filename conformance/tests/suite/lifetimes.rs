//! Default TTLs, jitter, `ttl_if_none`, a loader's own TTL, `touch` and `invalidates`.

use std::collections::BTreeSet;
use std::time::Duration;

use keyplan_conformance::roles::*;
use keyplan_runtime::ErrorKind;

use crate::support::*;

everywhere!(
    a_default_ttl_applies_unless_the_caller_gives_one,
    none_is_kept_briefly,
    a_loader_can_say_how_long_its_value_is_good,
    touch_restarts_a_ttl,
    a_write_deletes_what_it_invalidates,
);

const MINUTE: i64 = 60_000;

async fn ok<T>(value: T) -> Result<T, String> {
    Ok(value)
}

async fn a_default_ttl_applies_unless_the_caller_gives_one(redis: &Anywhere) {
    let (key, mut seconds) = (fresh!(Tunable), BTreeSet::new());
    for _ in 0..30 {
        key.set(&1).run(redis).await.unwrap();
        seconds.insert(redis.millis_left(&key).await / 1000);
    }
    assert!(
        seconds.len() > 15 && seconds.iter().all(|left| (26 * 60..=30 * 60).contains(left)),
        "{seconds:?}"
    );
    key.with_ttl(Duration::from_secs(36_000)).set(&1).run(redis).await.unwrap();
    assert!(redis.millis_left(&key).await > 530 * MINUTE);
    let too_long = key.with_ttl(Duration::from_secs(90_000)).set(&1).run(redis).await;
    assert_eq!(too_long.unwrap_err().kind(), ErrorKind::InvalidInput);
}

async fn none_is_kept_briefly(redis: &Anywhere) {
    let (key, note) = (fresh!(Maybe), Some(Note { text: "a".into(), tags: Vec::new() }));
    assert_eq!(key.get_or_load(redis, || ok(None)).await.unwrap(), None);
    assert_eq!(key.get_or_load(redis, || ok(note.clone())).await.unwrap(), None);
    assert!((1..=MINUTE / 2).contains(&redis.millis_left(&key).await));
    key.set(&note).run(redis).await.unwrap();
    assert!(redis.millis_left(&key).await > 50 * MINUTE);
    assert!(key.touch().run(redis).await.unwrap() && redis.millis_left(&key).await > 50 * MINUTE);
    key.set(&None).run(redis).await.unwrap();
    assert!((1..=MINUTE / 2).contains(&redis.millis_left(&key).await));
    assert!(key.touch().run(redis).await.unwrap());
    assert!((1..=MINUTE / 2).contains(&redis.millis_left(&key).await));
}

async fn a_loader_can_say_how_long_its_value_is_good(redis: &Anywhere) {
    for (seconds, left) in
        [(120, MINUTE..=2 * MINUTE), (86_400, 59 * MINUTE..=60 * MINUTE), (0, -2..=-2)]
    {
        let key = fresh!(Flexible);
        let load = || ok((1, Duration::from_secs(seconds)));
        assert_eq!(key.get_or_load_with_ttl(redis, load).await.unwrap(), 1);
        assert!(left.contains(&redis.millis_left(&key).await), "{seconds}");
    }
}

async fn touch_restarts_a_ttl(redis: &Anywhere) {
    let (queue, lock) = (fresh!(Queue), fresh!(Lock));
    assert!(!queue.touch().run(redis).await.unwrap());
    redis.send(format!("RPUSH {queue} 1")).await;
    assert!(
        queue.touch().run(redis).await.unwrap() && redis.millis_left(&queue).await > 59 * MINUTE
    );
    lock.without_ttl().set("a").run(redis).await.unwrap();
    assert!(lock.with_ttl(Duration::from_secs(60)).touch().run(redis).await.unwrap());
    assert!(redis.millis_left(&lock).await > 0);
}

async fn a_write_deletes_what_it_invalidates(redis: &Anywhere) {
    let id = unique();
    let (old, new) = (BeforeMove::new("team", &id).unwrap(), AfterMove::new(&id, "team").unwrap());
    old.get_or_load(redis, || ok(1)).await.unwrap();
    new.get_or_load(redis, || ok(1)).await.unwrap();
    assert_eq!(old.get().run(redis).await.unwrap(), Some(1), "a load invalidates nothing");
    new.set(&2).run(redis).await.unwrap();
    assert_eq!(old.get().run(redis).await.unwrap(), None);
    old.delete().run(redis).await.unwrap();
    assert_eq!(new.get().run(redis).await.unwrap(), None);

    let overtaken = async || {
        old.set(&3).run(redis).await.unwrap();
        ok(2).await
    };
    new.get_or_load(redis, overtaken).await.unwrap();
    assert_eq!(new.get().run(redis).await.unwrap(), None);
}
