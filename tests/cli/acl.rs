//! `keyplan acl`: what its rules allow and refuse on a real server.

use std::convert::Infallible;
use std::num::NonZeroU64;
use std::time::Duration;

use keyplan_conformance::roles::*;
use keyplan_runtime::{Error, Event, Subscriber, batch, get_many, transaction};
use keyplan_testkit::{Redis, command};
use redis::Client;

use crate::support::{FLUX, Project, denials, grant};

const ROLES: &str = include_str!("../../conformance/registries/roles.yaml");

/// The client of a service that has nothing but `uses`.
fn only(server: &Redis, uses: &str) -> Client {
    let (entries, _) = ROLES.split_once("\nservices:").unwrap();
    let user = uses.replace(|c: char| !c.is_alphabetic(), "");
    let project = Project::with(&format!("{entries}\nservices: {{ {user}: {{ {uses} }} }}"));
    Client::open(grant(server, &project, &user)).unwrap()
}

/// Runs writes and reads as a writer of one entry, and the reads again as a reader of it.
macro_rules! allowed {
    ($server:ident, $entry:literal, $key:expr; $($write:ident $input:tt)*; $($read:ident $query:tt)*) => {{
        let key = $key;
        let writer = &mut only(&$server, concat!("writes: [", $entry, "]")).get_connection().unwrap();
        let reader = &mut only(&$server, concat!("reads: [", $entry, "]")).get_connection().unwrap();
        $(key.$write $input.run_blocking(writer).expect(concat!($entry, ".", stringify!($write)));)*
        for redis in [writer, reader] {
            $(key.$read $query.run_blocking(redis).expect(concat!($entry, ".", stringify!($read)));)*
        }
    }};
}

#[test]
fn every_operation_is_allowed_to_a_service_that_has_only_its_entry() -> Result<(), Error> {
    let server = Redis::start();
    let profile = Profile { name: "a".into(), age: None, visits: 1 };
    let (hour, unit) = (Duration::from_secs(3600), NonZeroU64::MIN);
    allowed!(server, "balance", Balance::new("a")?; delete() set(&1); get() exists() time_left());
    allowed!(server, "windowed", Windowed::new("a")?; set(&1) set(&2); get());
    allowed!(server, "flexible", Flexible::new("a")?.with_ttl(hour); set(&1); get());
    allowed!(server, "token", Token::new("a")?;
        set_if_absent("a") extend_if_equal("a") delete_if_equal("a") take() set("b"); get());
    allowed!(server, "session", Session::new("a")?; set(&1); get());
    allowed!(server, "document", Document::new("a", "x}y")?; set(&1); get());
    allowed!(server, "cached_profile", CachedProfile::new("a")?;
        delete() set(&profile) set_field(CachedProfile::AGE, &None); get() get_field(CachedProfile::AGE));
    allowed!(server, "sliding_profile", SlidingProfile::new("a")?;
        set(&profile) set_field(SlidingProfile::AGE, &Some(1)); get() get_field(SlidingProfile::AGE));
    allowed!(server, "scores", Scores::new("a")?;
        set("a", &1) set_all([("b", &1)]) increment("a", 1) remove("a") remove_all(["c"]); get("b") all());
    allowed!(server, "members", Members::new("a")?;
        add(&1) add_all(&[2, 3]) remove(&1) remove_all(&[2]); contains(&3) len() members());
    allowed!(server, "ranking", Ranking::new("a")?;
        add(&1, 1.0) add_all([(&2, 2.0)]) increment(&3, 1.0) remove(&1) trim_to_highest(5) trim_to_lowest(5)
        remove_by_score(9.0..) pop_lowest() pop_highest() add(&1, 1.0);
        score(&1) len() range_by_rank(..) rev_range_by_rank(..) range_by_score(.., 5) members());
    allowed!(server, "queue", Queue::new("a")?;
        push_back(&1) push_front(&2) push_back_all(&[3, 4]) pop_front() pop_back() trim_to_first(5) trim_to_last(5);
        range(..) items() len());
    allowed!(server, "usage", Usage::new("a")?;
        add(5) add_within(1, 9) subtract(1) settle(1, unit) reset() add(1); get());
    allowed!(server, "rate", Rate::new("a")?; add(1) add(1); get());
    let job = Job { n: 1, note: None };
    allowed!(server, "recent", Recent::new("a")?; append(&job); range(.., 5) rev_range(.., 5) len());
    allowed!(server, "lossy", Lossy::new("a")?; append(&job); len());

    let redis = &mut only(&server, "writes: [balance, cached_profile]").get_connection().unwrap();
    let keys = [Balance::new("b")?, Balance::new("c")?];
    keys[0].get_or_load_blocking(redis, || Ok::<_, Infallible>(1)).unwrap();
    CachedProfile::new("b")?.get_or_load_blocking(redis, || Ok::<_, Infallible>(profile)).unwrap();
    assert_eq!(get_many(&keys).run_blocking(redis)?, [Some(1), None]);
    assert!(transaction((keys[0].delete(), keys[0].set(&2))).run_blocking(redis)?.0?);
    assert_eq!(batch((keys[0].get(),)).run_blocking(redis).0?, Some(2));
    assert_eq!(Balance::keys().run_blocking(redis)?.len(), 2);
    assert_eq!(denials(&server), 0);

    let (own, other) = batch((keys[0].get(), Brief::new("a")?.get())).run_blocking(redis);
    assert_eq!((own?, other.unwrap_err().kind()), (Some(2), keyplan_runtime::ErrorKind::Server));
    Ok(())
}

#[tokio::test]
async fn subscribers_consumers_and_near_caches_are_allowed()
-> Result<(), Box<dyn std::error::Error>> {
    let (server, job) = (Redis::start(), Job { n: 1, note: None });
    let writer = &mut only(&server, "writes: [room, shard, capped]").get_connection()?;

    let mut rooms = Subscriber::<Room>::connect(only(&server, "reads: [room]")).await?;
    rooms.subscribe_all(Room::channels()).await?;
    let mut shards = Subscriber::<Shard>::connect(only(&server, "reads: [shard]")).await?;
    shards.subscribe(&Shard::new("a")?).await?;
    assert_eq!(Room::new("a")?.publish(&job).run_blocking(writer)?, 1);
    assert_eq!(Shard::new("a")?.publish(&job).run_blocking(writer)?, 1);
    while !matches!(rooms.recv().await, Event::Message { .. }) {}
    while !matches!(shards.recv().await, Event::Message { .. }) {}

    let (stream, reader) = (Capped::new("a")?, only(&server, "reads: [capped]"));
    let mut consumer = stream.consumer(Capped::WORK, reader.clone()).await?;
    stream.append(&job).run_blocking(writer)?;
    let first = consumer.next_batch().await?.remove(0);
    consumer.retry(first, "later").await;
    let second = consumer.next_batch().await?.remove(0);
    consumer.reject(second, "never").await;
    let redis = &mut reader.get_connection()?;
    let letter = stream.dead_letters(.., 5).run_blocking(redis)?.remove(0);
    assert!(stream.retry_dead_letter(letter.id).run_blocking(redis)?);
    let third = consumer.next_batch().await?.remove(0);
    consumer.ack(third).await;
    consumer.close().await?;
    (0..300).try_for_each(|_| stream.append(&job).run_blocking(writer).map(drop))?;

    let (project, key) = (Project::with(ROLES), CachedProfile::new("a")?);
    let push = PushCache::connect(Client::open(grant(&server, &project, "push"))?).await?;
    let redirect =
        RedirectCache::connect(Client::open(grant(&server, &project, "redirect"))?).await?;
    assert_eq!(
        (push.get(&CachedProfile::new("a")?).await?, redirect.get(&key).await?),
        (None, None)
    );
    server.run("HSET cached-profile:a name a");
    tokio::join!(push.sync(), redirect.sync());
    assert!(push.get(&key).await?.is_some() && redirect.get(&key).await?.is_some());
    assert_eq!(denials(&server), 0);
    Ok(())
}

#[test]
fn other_keys_channels_and_writes_are_refused() {
    let (server, project) = (Redis::start(), Project::with(FLUX));
    let cases = [
        ("api", "GET product:1"),
        ("api", "SET config:a 1"),
        ("api", "DEL config:a"),
        ("api", "SET undeclared 1"),
        ("api", "EVAL return(redis.call('SET',ARGV[1],1)) 0 config:a"),
        ("api", "EVAL return(redis.call('GET',ARGV[1])) 0 product:1"),
        ("api", "SET keyplan:{product:1}:lease 1"),
        ("api", "XREADGROUP GROUP ledger a STREAMS billing-events >"),
        ("api", "PUBLISH other 1"),
        ("api", "PSUBSCRIBE *"),
        ("api", "KEYS *"),
        ("api", "FLUSHALL"),
        ("api", "CONFIG GET maxmemory"),
        ("admin", "SUBSCRIBE chat:a:broadcast"),
        ("admin", "CLIENT TRACKING ON"),
        ("ledger_writer", "XADD billing-events * a 1"),
        ("ledger_writer", "XDEL billing-events 1-1"),
        ("ledger_writer", "DEL billing-events"),
        ("ledger_writer", "EVAL return(redis.call('XADD',KEYS[1],'*','a',1)) 1 billing-events"),
    ];
    for (service, line) in cases {
        let mut redis = Client::open(grant(&server, &project, service)).unwrap();
        server.run("ACL LOG RESET");
        assert!(command(line).exec(&mut redis).is_err(), "{service}: {line}");
        assert_eq!(denials(&server), 1, "{service}: {line}");
    }
    let mut listener = only(&server, "reads: [room]");
    assert!(command("PUBLISH room:a 1").exec(&mut listener).is_err());
}

#[test]
fn text_in_a_pattern_or_a_prefix_is_no_wildcard() {
    let registry = "version: 1\nname: t\nprefix: '{env}:'\nservices: { s: { writes: [e], reads: [c] } }\nentries:\n  \
        e: { role: kv, key: 'a*[b] \"c\"?:{id}', value: u8, ttl: 1h }\n  \
        c: { role: stream, key: 'log (old)', value: u8, retain: all, source: none, groups: { g: {} } }";
    let (server, project) = (Redis::start(), Project::with(registry));
    project.run("acl s").exits(2).says("--param env=VALUE");
    let mut redis = Client::open(grant(&server, &project, "s --param env=p*")).unwrap();
    let mut may = |name, key| redis::cmd(name).arg(key).exec(&mut redis).is_ok();
    assert!(may("GET", "p*:a*[b] \"c\"?:1") && may("XLEN", "p*:log (old)"));
    assert!(!may("GET", "prod:a*[b] \"c\"?:1") && !may("GET", "p*:axb \"c\"x:1"));
}

#[test]
fn a_rule_that_admits_more_is_a_warning_and_an_unknown_service_an_error() {
    let project =
        Project::with(&FLUX.replace("writes: [chars_per_flux, config,", "writes: [config,"));
    project.run("acl admin").exits(0).says("also lets `admin` write `chars_per_flux`");
    project
        .run("acl shop")
        .exits(2)
        .says("the services are `api`, `admin`, `ledger_writer`, `catalog`");
}
