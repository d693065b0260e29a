//! `keyplan acl`: what its rules allow and refuse on a real server.

use keyplan_conformance::roles::*;
use keyplan_runtime::{Error, Event, Subscriber, batch, transaction};
use keyplan_testkit::{Redis, command};
use redis::Client;

use crate::support::{FLUX, Project, Run, apply, denials, grant, keyplan};

const ROLES: &str = include_str!("../../conformance/registries/roles.yaml");

/// The client of a service that has nothing but `uses`.
fn only(server: &Redis, uses: &str) -> Client {
    let (entries, _) = ROLES.split_once("\nservices:").unwrap();
    let user = uses.replace(|c: char| !c.is_alphabetic(), "");
    let project = Project::with(&format!("{entries}\nservices: {{ {user}: {{ {uses} }} }}"));
    Client::open(grant(server, &project, &user)).unwrap()
}

#[test]
fn a_refused_command_fails_alone_in_its_batch() -> Result<(), Error> {
    let server = Redis::start();
    let redis = &mut only(&server, "writes: [balance]").get_connection().unwrap();
    let key = Balance::new("b")?;
    assert!(!transaction((key.delete(), key.set(&2))).run_blocking(redis)?.0?);
    let (own, other) = batch((key.get(), Brief::new("a")?.get())).run_blocking(redis);
    assert_eq!((own?, other.unwrap_err().kind()), (Some(2), keyplan_runtime::ErrorKind::Server));
    Ok(())
}

#[test]
fn only_a_service_that_lists_may_scan() -> Result<(), Error> {
    let server = Redis::start();
    server.run("MSET token:secret 1 balance:a 1");
    assert!(command("SCAN 0").exec(&mut only(&server, "writes: [balance]")).is_err());
    let redis = &mut only(&server, "lists: [balance]").get_connection().unwrap();
    assert_eq!(Balance::keys().run_blocking(redis)?.len(), 1);
    assert!(Balance::new("a")?.get().run_blocking(redis).is_err());
    Ok(())
}

#[test]
fn a_user_that_is_switched_off_stays_off() {
    let (server, project) = (Redis::start(), Project::with(FLUX));
    let mut client = Client::open(grant(&server, &project, "api")).unwrap();
    command("GET config:a").exec(&mut client).unwrap();
    server.run("ACL SETUSER api off");
    apply(&server, &project, "api").exits(0);
    assert!(command("GET config:a").exec(&mut client).is_err());
}

#[test]
fn a_name_that_cannot_be_a_user_is_a_located_error() {
    for name in ["default", "back office", "o'clock", "a\tb"] {
        let project = Project::with(&FLUX.replace("  admin:", &format!("  {name:?}:")));
        project.run("check").exits(0);
        let run = Run::of(keyplan(project.path("")).args(["acl", name])).exits(1);
        assert_eq!(run.says("invalid-user").says("registry.yaml:").stdout, "");
    }
}

#[test]
fn the_pipe_in_the_manual_fails_when_the_command_does() {
    let (server, project) = (Redis::start(), Project::with(FLUX));
    apply(&server, &project, "nobody").exits(1).says("there is no service");
    server.run("ACL SETUSER default -acl");
    apply(&server, &project, "api").exits(1).says("NOPERM");
}

#[test]
fn another_librarys_keys_get_the_commands_of_their_structure() {
    let registry = "version: 1\nname: t\nservices: { s: { writes: [jobs], reads: [stats, news] } }\nentries:\n  \
        jobs: { role: external, key: 'jobs:{queue}', structure: list }\n  \
        stats: { role: external, key: stats, structure: hash }\n  news: { role: external, channel: news }";
    let server = Redis::start();
    let mut redis = Client::open(grant(&server, &Project::with(registry), "s")).unwrap();
    let lines = [
        "RPUSH jobs:a 1",
        "PEXPIRE jobs:a 900",
        "HGETALL stats",
        "SUBSCRIBE news",
        "DEL stats",
        "PUBLISH news 1",
    ];
    assert_eq!(
        lines.map(|line| command(line).exec(&mut redis).is_ok()),
        [true, true, true, true, false, false]
    );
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
        .says("the services are `api`, `admin`, `ledger_writer` and `catalog`");
}

#[test]
fn a_server_starts_again_after_it_has_saved_rules_with_quotes() {
    let registry = "version: 1\nname: t\nservices: { s: { writes: [a, b, c], reads: [c] } }\nentries:\n  \
        a: { role: cache, key: \"o'clock:{id}\", value: u8, ttl: 1h, source: A table }\n  \
        b: { role: kv, key: '5\" disk #{id}', value: u8, ttl: 1h }\n  \
        c: { role: pubsub, channel: \"(it's):{id}\", value: u8, source: none }";
    let mut server = Redis::start();
    let mut redis = Client::open(grant(&server, &Project::with(registry), "s")).unwrap();
    server.run("CONFIG REWRITE");
    server.kill();
    server.resume();
    for [name, key] in [["SET", "o'clock:1"], ["SET", "5\" disk #1"], ["PUBLISH", "(it's):1"]] {
        redis::cmd(name).arg(key).arg(1).exec(&mut redis).unwrap();
    }
}

#[tokio::test]
async fn a_subscriber_may_fix_a_part_of_its_selection() -> Result<(), Box<dyn std::error::Error>> {
    let (server, job) = (Redis::start(), Job { n: 1, note: None });
    let mut rooms = Subscriber::<Room>::connect(only(&server, "reads: [room]")).await?;
    rooms.subscribe_all(Room::channels().with("a")).await?;
    for name in ["b", "a"] {
        Room::new(name)?.publish(&job).run_blocking(&mut server.connection())?;
    }
    loop {
        if let Event::Message { channel, .. } = rooms.recv().await {
            assert_eq!(channel, Room::new("a")?);
            return Ok(());
        }
    }
}

#[test]
fn a_rule_without_its_space_or_quote_can_admit_more() {
    let registry = "version: 1\nname: t\nservices: { s: { reads: [a] } }\nentries:\n  \
        a: { role: kv, key: \"it's\", value: u8, ttl: 1h }\n  b: { role: kv, key: it-s, value: u8, ttl: 1h }";
    Project::with(registry).run("acl s").exits(0).says("also lets `s` read `b`");
}

#[test]
fn a_value_fills_each_place_of_a_repeated_prefix_parameter() {
    let project = Project::with(&format!("{FLUX}\nprefix: '{{env}}:x:{{env}}:'"));
    project.run("acl admin --param env=prod").exits(0).says(" ~prod:x:prod:config:* ");
}

#[test]
fn the_rules_alone_make_the_same_user() {
    let (server, project) = (Redis::start(), Project::with(FLUX));
    apply(&server, &project, "api").exits(0);
    let rules = project.run("acl api --rules").exits(0).stdout;
    server.run(&format!("ACL SETUSER hosted {}", rules.trim()));
    let user = |name| server.call::<redis::Value>(&format!("ACL GETUSER {name}"));
    assert_eq!(user("hosted"), user("api"));
}

#[test]
fn a_reader_may_check_a_scope_and_neither_invalidate_nor_revive_it() -> Result<(), Error> {
    let server = Redis::start();
    let [mut writer, mut reader, mut admin] =
        ["writes: [account]", "reads: [account]", "writes: [tenant_data]"]
            .map(|uses| only(&server, uses).get_connection().unwrap());
    let (key, scope) = (Account::new("t", "a")?, TenantData::new("t")?);
    key.set(&1).run_blocking(&mut writer)?;
    assert_eq!((key.get().run_blocking(&mut reader)?, denials(&server)), (Some(1), 0));
    assert!(scope.invalidate().run_blocking(&mut reader).is_err());
    assert!(command("SET keyplan:{account:t:a}:stamp x").exec(&mut reader).is_err());
    scope.invalidate().run_blocking(&mut admin)?;
    assert_eq!(key.get().run_blocking(&mut reader)?, None);
    assert!(key.get().run_blocking(&mut admin).is_err());
    Ok(())
}

#[test]
fn a_write_may_start_the_source_lag_of_a_cache_that_it_invalidates() -> Result<(), Error> {
    let server = Redis::start();
    let redis = &mut only(&server, "writes: [primary]").get_connection().unwrap();
    Primary::new("t")?.set(&1).run_blocking(redis)?;
    assert_eq!((server.call::<u8>("EXISTS keyplan:{replica:t}:turn"), denials(&server)), (1, 0));
    Ok(())
}
