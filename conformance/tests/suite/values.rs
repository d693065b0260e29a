//! String keys, their TTLs, and the kinds of connection.

use std::time::Duration;

use keyplan_conformance::roles::*;
use keyplan_runtime::ErrorKind;
use keyplan_runtime::v2::key::slot;
use keyplan_testkit::{Proxy, Redis, Sentinel};

use crate::support::*;

const HOUR: i64 = 3_600_000;

everywhere!(
    a_value_is_stored_with_its_ttl,
    ttls_are_kept_to_the_millisecond,
    a_window_is_fixed_at_creation,
    access_restarts_the_ttl,
    the_caller_sets_a_bounded_ttl,
    a_cache_misses_on_what_is_invalid,
    a_kv_errs_on_what_is_invalid,
    an_invalid_write_is_not_sent,
    a_lock_belongs_to_its_holder,
    a_listing_gives_only_the_selected_keys,
);

async fn a_value_is_stored_with_its_ttl(redis: &Anywhere) {
    let key = fresh!(Balance);
    assert_eq!(key.get().run(redis).await.unwrap(), None);
    assert_eq!(key.time_left().run(redis).await.unwrap(), None);
    key.set(&-120).run(redis).await.unwrap();
    assert_eq!(redis.call::<String>(format!("GET {key}")).await, "-120");
    assert_eq!(key.get().run(redis).await.unwrap(), Some(-120));
    assert!(key.time_left().run(redis).await.unwrap().unwrap() > Duration::from_secs(3000));
    assert!(key.exists().run(redis).await.unwrap());
    assert!(key.delete().run(redis).await.unwrap());
    assert!(!key.delete().run(redis).await.unwrap());

    let setting = fresh!(Setting);
    assert_eq!(setting.get().run(redis).await.unwrap(), 5);
    setting.set(&9).run(redis).await.unwrap();
    assert_eq!(
        (setting.get().run(redis).await.unwrap(), redis.millis_left(&setting).await),
        (9, -1)
    );
    assert_eq!(setting.take().run(redis).await.unwrap(), Some(9));
    assert_eq!(setting.take().run(redis).await.unwrap(), None);
}

async fn ttls_are_kept_to_the_millisecond(redis: &Anywhere) {
    let (brief, token) = (fresh!(Brief), fresh!(Token));
    // A transaction reads the TTL at the moment of the write.
    let (_, left) =
        keyplan_runtime::transaction((brief.set(&1), brief.time_left())).run(redis).await.unwrap();
    assert!((601..=700).contains(&left.unwrap().unwrap().as_millis()));
    let (_, left) =
        keyplan_runtime::transaction((token.set("t"), token.time_left())).run(redis).await.unwrap();
    assert!((1401..=1500).contains(&left.unwrap().unwrap().as_millis()));
}

async fn a_window_is_fixed_at_creation(redis: &Anywhere) {
    let key = fresh!(Windowed);
    redis.send(format!("SET {key} 1 PX 100000")).await;
    key.set(&2).run(redis).await.unwrap();
    assert!((1..=100_000).contains(&redis.millis_left(&key).await));
    redis.send(format!("PERSIST {key}")).await;
    key.set(&3).run(redis).await.unwrap();
    assert!(redis.millis_left(&key).await > HOUR / 2);
    assert_eq!(key.get().run(redis).await.unwrap(), Some(3));
}

async fn access_restarts_the_ttl(redis: &Anywhere) {
    let (session, profile) = (fresh!(Session), fresh!(SlidingProfile));
    redis.send(format!("SET {session} 1 PX 100000")).await;
    assert_eq!(session.get().run(redis).await.unwrap(), Some(1));
    assert!(redis.millis_left(&session).await > HOUR / 2);
    redis.send(format!("HSET {profile} name n")).await;
    assert!(profile.get().run(redis).await.unwrap().is_some());
    assert!(redis.millis_left(&profile).await > HOUR / 2);
    redis.send(format!("PERSIST {profile}")).await;
    assert_eq!(profile.get_field(SlidingProfile::NAME).run(redis).await.unwrap().unwrap(), "n");
    assert!(redis.millis_left(&profile).await > HOUR / 2);
}

async fn the_caller_sets_a_bounded_ttl(redis: &Anywhere) {
    let (key, lock) = (fresh!(Flexible), fresh!(Lock));
    key.with_ttl(Duration::from_secs(100)).set(&1).run(redis).await.unwrap();
    assert!((1..=100_000).contains(&redis.millis_left(&key).await));
    for ttl in
        [Duration::ZERO, Duration::from_micros(999), Duration::from_secs(3601), Duration::MAX]
    {
        assert_eq!(
            key.with_ttl(ttl).set(&2).run(redis).await.unwrap_err().kind(),
            ErrorKind::InvalidInput
        );
    }
    assert_eq!(key.get().run(redis).await.unwrap(), Some(1));
    lock.without_ttl().set("me").run(redis).await.unwrap();
    assert_eq!(redis.millis_left(&lock).await, -1);
}

async fn a_cache_misses_on_what_is_invalid(redis: &Anywhere) {
    let (log, key) = (Log::start(), fresh!(Balance));
    for plant in ["SET @ secret", "SET @ 1.5947634569e+16", "RPUSH @ secret"] {
        redis.send(format!("DEL {key}")).await;
        redis.send(plant.replace('@', key.as_str())).await;
        assert_eq!(key.get().run(redis).await.unwrap(), None);
    }
    log.assert_has(&["WARN", "balance", "expected an integer"]);
    log.assert_has(&["WARN", "balance", "another Redis structure"]);
    key.set(&15_947_634_569_000_323).run(redis).await.unwrap();
    assert_eq!(key.get().run(redis).await.unwrap(), Some(15_947_634_569_000_323));
}

async fn a_kv_errs_on_what_is_invalid(redis: &Anywhere) {
    let key = fresh!(Setting);
    redis.send(format!("SET {key} secret")).await;
    let error = key.get().run(redis).await.unwrap_err();
    assert_eq!(
        error.to_string(),
        "setting: Redis holds an invalid value: expected an integer from 0 to 4294967295"
    );
    let error = key.take().run(redis).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.removed_value()),
        (ErrorKind::InvalidValue, Some(&b"secret"[..]))
    );
    assert!(!format!("{error:?}").contains("secret"));
    redis.send(format!("RPUSH {key} 1")).await;
    assert_eq!(key.get().run(redis).await.unwrap_err().kind(), ErrorKind::WrongStructure);

    let token = fresh!(Token);
    redis.send(format!("SET {token} {}", "x".repeat(101))).await;
    assert!(token.get().run(redis).await.unwrap_err().to_string().contains("max_size"));
}

async fn an_invalid_write_is_not_sent(redis: &Anywhere) {
    let token = fresh!(Token);
    let error = token.set(&"x".repeat(101)).run(redis).await.unwrap_err();
    assert_eq!((error.kind(), error.entry()), (ErrorKind::InvalidInput, Some("token")));
    assert!(!token.exists().run(redis).await.unwrap());
}

async fn a_lock_belongs_to_its_holder(redis: &Anywhere) {
    let lock = fresh!(Lock);
    let (briefly, longer) =
        (lock.with_ttl(Duration::from_secs(20)), lock.with_ttl(Duration::from_secs(60)));
    assert!(briefly.set_if_absent("mine").run(redis).await.unwrap());
    assert!(!briefly.set_if_absent("yours").run(redis).await.unwrap());
    assert!(!longer.extend_if_equal("yours").run(redis).await.unwrap());
    assert!((1..=20_000).contains(&redis.millis_left(&lock).await));
    assert!(longer.extend_if_equal("mine").run(redis).await.unwrap());
    assert!(redis.millis_left(&lock).await > 20_000);
    assert!(!lock.delete_if_equal("yours").run(redis).await.unwrap());
    assert!(lock.delete_if_equal("mine").run(redis).await.unwrap());
    assert!(!lock.exists().run(redis).await.unwrap());
}

async fn a_listing_gives_only_the_selected_keys(redis: &Anywhere) {
    let tenants = ["[ab]", "a", "b", "*", "\\"].map({
        let start = unique();
        move |end| format!("{start}-{end}")
    });
    let names: Vec<_> = (0..300).map(|n| format!("a b:{n:03}")).collect();
    for tenant in &tenants {
        let writes: Vec<_> =
            names.iter().map(|name| Document::new(tenant, name).unwrap().set(&1)).collect();
        assert!(keyplan_runtime::batch(writes).run(redis).await.iter().all(Result::is_ok));
        Folder::new(tenant).unwrap().set(&1).run(redis).await.unwrap();
    }
    for tenant in &tenants {
        let keys = Document::keys().with(tenant).run(redis).await.unwrap();
        assert!(
            keys.iter()
                .map(|key| key.params())
                .eq(names.iter().map(|name| (tenant.as_str(), name.as_str()))),
            "{tenant}"
        );
    }
    assert_eq!(
        Document::keys().with(&tenants[0]).with("a b:007").run(redis).await.unwrap().len(),
        1
    );
    let folders = Folder::keys().run(redis).await.unwrap();
    assert_eq!(
        folders.iter().filter(|key| tenants.iter().any(|tenant| tenant == key.params())).count(),
        5
    );
    assert_eq!(
        Document::keys().with("a:b").run(redis).await.unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
}

#[test]
fn slots_are_those_of_the_server() {
    for key in ["A}B{C", "foo{}{bar}", "foo{bar}{zap}", "{{a}}", "é{"] {
        assert_eq!(
            slot(key.as_bytes()),
            CLUSTER.nodes[0].call::<u16>(&format!("CLUSTER KEYSLOT {key}")),
            "{key}"
        );
    }
}

#[test]
fn blocking_connections_work_too() {
    fn check(redis: &mut impl redis::ConnectionLike) {
        let (tenant, usage, members) = (unique(), fresh!(Usage), fresh!(Members));
        let keys: Vec<_> =
            (0..20).map(|n| Document::new(&tenant, &n.to_string()).unwrap()).collect();
        let writes: Vec<_> = keys.iter().map(|key| key.set(&3)).collect();
        let (written, added) = keyplan_runtime::batch((writes, usage.add(2))).run_blocking(redis);
        assert!(written.iter().all(Result::is_ok) && added.unwrap().total == 2);
        assert_eq!(keyplan_runtime::get_many(&keys).run_blocking(redis).unwrap(), [Some(3); 20]);
        assert_eq!(Document::keys().with(&tenant).run_blocking(redis).unwrap().len(), 20);
        let (_, count) = keyplan_runtime::transaction((members.add(&1), members.len()))
            .run_blocking(redis)
            .unwrap();
        assert_eq!((count.unwrap(), members.members().run_blocking(redis).unwrap()), (1, vec![1]));
        assert_eq!(members.members().next_blocking(redis).unwrap(), Some(vec![1]));
        assert_eq!(usage.add(1).run_blocking(redis).unwrap().total, 3);
        let balance = fresh!(Balance);
        assert_eq!(balance.get_or_load_blocking(redis, || Ok::<_, ()>(4)).unwrap(), 4);
        assert_eq!(balance.get().run_blocking(redis).unwrap(), Some(4));
    }
    check(&mut SERVER.connection());
    check(&mut CLUSTER.connection());
}

#[tokio::test]
async fn managers_pools_and_sentinel_connections_work_too() {
    async fn check(redis: &mut impl redis::aio::ConnectionLike) {
        let (usage, balance) = (fresh!(Usage), fresh!(Balance));
        let (added, _) =
            keyplan_runtime::batch((usage.add(2), balance.set(&1))).run(&mut *redis).await;
        assert_eq!(
            (added.unwrap().total, balance.get().run(&mut *redis).await.unwrap()),
            (2, Some(1))
        );
        assert!(Balance::keys().run(redis).await.unwrap().contains(&balance));
    }
    check(&mut SERVER.client().get_connection_manager().await.unwrap()).await;
    let runtime = Some(deadpool_redis::Runtime::Tokio1);
    check(
        &mut deadpool_redis::Config::from_url(SERVER.url())
            .create_pool(runtime)
            .unwrap()
            .get()
            .await
            .unwrap(),
    )
    .await;
    let urls: Vec<_> = CLUSTER.nodes.iter().map(|node| node.url()).collect();
    check(
        &mut deadpool_redis::cluster::Config::from_urls(urls)
            .create_pool(runtime)
            .unwrap()
            .get()
            .await
            .unwrap(),
    )
    .await;
    let sentinel = Sentinel::start();
    check(&mut sentinel.client().get_async_connection().await.unwrap()).await;
}

#[tokio::test]
async fn a_listing_on_one_node_of_a_cluster_is_an_error_and_not_a_part() {
    assert!(Document::keys().run(&mut connect(&CLUSTER.nodes[0].client()).await).await.is_err());
}

#[tokio::test]
async fn a_timeout_says_that_the_outcome_is_unknown() {
    let (proxy, key) = (Proxy::to(&SERVER), fresh!(Balance));
    let mut redis = connect(&proxy.client()).await;
    redis.set_response_timeout(Duration::from_millis(50));
    proxy.hold(0);
    let error = key.set(&1).run(&mut redis).await.unwrap_err();
    assert_eq!(error.to_string(), "balance: no reply came in time, so the outcome is unknown");
    assert!(error.is_outcome_unknown());
}

#[tokio::test]
async fn a_user_who_may_not_set_a_ttl_writes_nothing_and_sees_no_key_in_the_error() {
    let server = Redis::start();
    server.run("ACL SETUSER default -pexpire resetkeys ~members:* ~usage:* ~keyplan:*");
    let mut redis = connect(&server.client()).await;
    let (members, usage) = (fresh!(Members), fresh!(Usage));
    assert!(
        members.add(&1).run(&mut redis).await.is_err()
            && usage.add(1).run(&mut redis).await.is_err()
    );
    assert_eq!(server.call::<u32>("DBSIZE"), 0);
    let error = Balance::new("secret").unwrap().get().run(&mut redis).await.unwrap_err();
    assert!(
        ["NOPERM", "`keyplan acl`"].iter().all(|text| error.to_string().contains(text))
            && !format!("{error:?}").contains("secret"),
        "{error}"
    );
}
