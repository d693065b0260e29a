//! `audit` and `explain` on what stale values, scopes, compression, limits, locks and ordered groups store.

use std::convert::Infallible;

use keyplan_conformance::roles::*;
use keyplan_runtime::{Db, Held};
use keyplan_testkit::Redis;

use crate::support::{Project, Run};

const ROLES: &str = include_str!("../../conformance/registries/roles.yaml");

/// A server on which generated code has used each feature.
async fn used() -> Result<Redis, Box<dyn std::error::Error>> {
    let server = Redis::start();
    let db = Db::open(server.url())?;
    Rates::new("a")?.get_or_load(&db, || async { Ok::<_, Infallible>(1) }).await?;
    Account::new("t", "a")?.set(&1).run(&db).await?;
    Replica::new("t")?.set(&1).run(&db).await?;
    Replicated::new("u")?.invalidate().run(&db).await?;
    Page::new("a")?.set(&"a".repeat(900)).run(&db).await?;
    Archive::new("a")?.set(&"a".repeat(900)).run(&db).await?;
    assert!(ApiCalls::new("a")?.take(1).run(&db).await?.allowed);
    assert!(Uploads::new("a")?.take(1).run(&db).await?.allowed);
    assert!(matches!(Nightly::new("a")?.hold(&db, |_| async {}).await?, Held::Done(())));
    let stream = Ordered::new("a")?;
    let mut consumer = stream.consumer(Ordered::WORK, db.clone()).await?;
    for _ in 0..2 {
        stream.append(&Job { n: 1, note: None }).run(&db).await?;
    }
    let first = consumer.next_batch().await?.remove(0);
    consumer.retry(first, "later").await;
    consumer.close().await?;
    Ok(server)
}

fn audit(registry: &str, server: &Redis) -> Run {
    Project::with(registry).run(&format!("audit --format json --url {}", server.url()))
}

#[tokio::test]
async fn what_generated_code_stores_is_no_drift_and_has_an_owner() {
    let (server, project) = (used().await.unwrap(), Project::with(ROLES));
    assert_eq!(audit(ROLES, &server).exits(0).rules(), [""; 0]);
    let keys: Vec<String> = server.call("KEYS *");
    for kind in [":stamp", ":turn", ":fence", "keyplan:scope:"] {
        assert!(keys.iter().any(|key| key.contains(kind)), "{kind}: {keys:?}");
    }
    for key in keys {
        project.run(&format!("explain {key}")).exits(0);
    }
    project
        .run("explain keyplan:scope:tenant_data:t")
        .says("tenant = t")
        .says("covers       account, seats");
    project.run("explain rates:a").says("then served stale for 1m while it loads and for 1d if");
    project.run("explain calls:a").says("rate         3 in any 1h");
    project.write("value", server.call::<Vec<u8>>("GET page:a"));
    project.run("explain page:a --value value").exits(0);
    project.run("explain token:a --value value").exits(1);
}

#[tokio::test]
async fn drift_in_those_keys_is_found() {
    let server = used().await.unwrap();
    let smaller = ROLES.replace("max_size: 1KiB, compression", "max_size: 800B, compression");
    assert_eq!(audit(&smaller, &server).rules(), ["invalid-value"; 2]);
    for line in [
        "EXPIRE rates:a 200000",
        "PERSIST calls:a",
        "PERSIST keyplan:scope:all_accounts",
        "SET nightly:a token",
    ] {
        server.run(line);
    }
    let mut rules = audit(ROLES, &server).exits(1).rules();
    rules.sort();
    assert_eq!(rules, ["missing-ttl", "missing-ttl", "missing-ttl", "ttl-too-long"]);
    server.run("CONFIG SET maxmemory-policy volatile-lru");
    audit("version: 1\nname: t\nentries: { job: { role: lock, key: job, ttl: 1m } }", &server)
        .says("may evict `job`");
}
