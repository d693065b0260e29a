//! `Db::open` reaches each kind of deployment from plain settings.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use keyplan_conformance::roles::*;
use keyplan_runtime::{
    Credentials, Db, DbOptions, ErrorKind, Settings, Subscriber, get_many, transaction,
};
use keyplan_testkit::{PATIENCE, Redis, Sentinel, free_port};

use crate::near::hold;
use crate::pubsub::{job, message};
use crate::support::*;

fn open(settings: impl Into<Settings>) -> Db {
    Db::open_with(settings, DbOptions { timeout: PATIENCE }).unwrap()
}

/// Uses each kind of connection that a `Db` leads to.
async fn works(db: &Db) {
    let (key, shard, jobs) = (fresh!(Balance), fresh!(Shard), fresh!(Jobs));
    key.set(&1).run(db).await.unwrap();
    let cache = PushCache::connect(db).await.unwrap();
    assert_eq!(hold(&cache, &key).await, Some(1));
    let mut subscriber = Subscriber::<Shard>::connect(db).await.unwrap();
    subscriber.subscribe(&shard).await.unwrap();
    shard.publish(&job(1)).run(db).await.unwrap();
    assert_eq!(soon(subscriber.recv()).await, message(&shard, 1));
    jobs.append(&job(2)).run(db).await.unwrap();
    let mut consumer = jobs.consumer(Jobs::WORK, db).await.unwrap();
    assert_eq!(soon(consumer.next_batch()).await.unwrap().len(), 1);
}

/// Checks the near cache's second connection, which speaks RESP2.
async fn redirects(db: &Db) {
    let (cache, key) = (RedirectCache::connect(db).await.unwrap(), fresh!(Balance));
    for value in [1, 2] {
        key.set(&value).run(db).await.unwrap();
        eventually("it is held", async || hold(&cache, &key).await == Some(value)).await;
    }
}

#[test]
fn opening_needs_no_runtime_and_no_server() {
    let (mut server, key) = (Redis::start(), fresh!(Setting));
    server.kill();
    let (db, _of_cluster) = (open(server.url() + "/3"), open(CLUSTER.settings()));
    server.resume();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    for value in 0..3 {
        runtime.block_on(key.set(&value).run(&db)).unwrap();
        // The runtime does not run while the connection closes.
        server.run("CLIENT KILL TYPE normal");
        std::thread::sleep(Duration::from_millis(100));
    }
    assert!(server.call::<String>("INFO keyspace").contains("db3:keys=1"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_a_socket_file_and_a_cluster_are_reached() {
    let server = Redis::with("unixsocket redis.sock");
    works(&open(server.url())).await;
    works(&open(format!("unix://{}", server.folder().join("redis.sock").display()))).await;
    works(&open(Settings::cluster([CLUSTER.nodes[1].url()]))).await;
    let key = std::iter::repeat_with(|| fresh!(Setting)).find(|key| key.slot() > 6000).unwrap();
    let error = key.get().run(&open(CLUSTER.nodes[0].url())).await.unwrap_err();
    assert!(error.to_string().contains("Settings::cluster"), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_without_hello_serves_operations_and_a_redirect() {
    let server = Redis::with("rename-command HELLO \"\"");
    redirects(&open(server.url())).await;
    let through_crate =
        keyplan_runtime::Server::from(server.client()).with_config(Default::default());
    redirects(&Db::connect(through_crate).await.unwrap()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn sentinel_is_followed_through_a_failover() {
    let (group, key) = (Sentinel::start(), fresh!(Setting));
    for server in &group.servers {
        server.run("ACL SETUSER app on >word ~* &* +@all");
    }
    let mut gone = Redis::start();
    gone.kill();
    let urls = [gone.url().replace("//", "//app:word@") + "/2", group.sentinel.url()];
    let db = open(Settings::sentinel(urls.clone(), "main"));
    works(&db).await;
    tokio::task::block_in_place(|| group.fail_over());
    eventually("it writes to the new primary", async || {
        let _ = key.set(&1).run(&db).await;
        group.servers[1].call::<String>("CLIENT LIST").contains("db=2")
    })
    .await;

    let error = open(Settings::sentinel(urls.clone(), "other")).ping().await.unwrap_err();
    assert!(error.to_string().contains("does not watch `other`"), "{error}");
    group.sentinel.run("ACL SETUSER default resetpass >watcher");
    assert!(open(Settings::sentinel(urls.clone(), "main")).ping().await.is_err());
    open(Settings::sentinel(urls, "main").sentinel_password("watcher")).ping().await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn tls_works_from_settings_and_from_a_client() {
    let folder = Redis::start();
    let [(cert, key), (client_cert, client_key)] = ["localhost", "service"].map(|name| {
        let pair = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
        let [cert, key] = ["pem", "key"].map(|end| folder.folder().join(format!("{name}.{end}")));
        std::fs::write(&cert, pair.cert.pem()).unwrap();
        std::fs::write(&key, pair.signing_key.serialize_pem()).unwrap();
        (cert, key)
    });
    let port = free_port();
    let _server = Redis::with(&format!(
        "tls-port {port}\ntls-cert-file {cert:?}\ntls-key-file {key:?}\ntls-ca-cert-file {client_cert:?}"
    ));
    let url = format!("rediss://localhost:{port}");
    let settings = Settings::server(&url).client_certificate(&client_cert, &client_key);
    let error = open(settings.clone()).ping().await.unwrap_err();
    assert!(error.to_string().contains("certificate"), "{error}");

    let read = |path| std::fs::read(path).unwrap();
    let identity =
        redis::ClientTlsConfig { client_cert: read(&client_cert), client_key: read(&client_key) };
    let certificates =
        redis::TlsCertificates { client_tls: Some(identity), root_cert: Some(read(&cert)) };
    let client = redis::Client::build_with_tls(url, certificates).unwrap();
    for db in [open(settings.ca_file(&cert)), Db::connect(client).await.unwrap()] {
        works(&db).await;
        redirects(&db).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn credentials_are_fetched_at_each_connection() {
    let server = Redis::with("user app on >first ~* &* +@all");
    let password = Arc::new(Mutex::new(Err("the vault is sealed")));
    let current = Arc::clone(&password);
    let db = open(Settings::server(server.url()).credentials_from(move || {
        let password = *current.lock().unwrap();
        async move { password.map(|password| Credentials::new("app", password)) }
    }));
    let error = db.ping().await.unwrap_err();
    assert!(error.is_unreachable() && error.to_string().contains("sealed"), "{error}");
    *password.lock().unwrap() = Ok("first");
    works(&db).await;

    *password.lock().unwrap() = Ok("second");
    server.run("ACL SETUSER app resetpass >second");
    assert!(server.call::<u32>("CLIENT KILL USER app") > 0);
    eventually("it has logged in again", async || db.ping().await.is_ok()).await;
    works(&db).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_connection_logs_in_again_before_its_token_expires() {
    let server = Redis::with("user app0 on >token +@all\nuser app1 on >token +@all");
    let fetched = AtomicU32::new(0);
    let db = open(Settings::server(server.url()).credentials_from(move || {
        let user = format!("app{}", fetched.fetch_add(1, Ordering::Relaxed).min(1));
        let token = Credentials::new(user, "token").valid_for(Duration::from_secs(1));
        async { Ok::<_, String>(token) }
    }));
    db.ping().await.unwrap();
    eventually("it has", async || server.call::<String>("CLIENT LIST").contains("user=app1")).await;
}

#[tokio::test]
async fn a_mistake_is_named_and_no_password_is_shown() {
    for (settings, cause) in [
        (Settings::server("http://:secret@host"), "not a Redis URL"),
        (Settings::server(""), "not a Redis URL"),
        (Settings::cluster([""; 0]), "no URL"),
        (Settings::cluster(["redis://:secret@a", "rediss://b"]), "differ"),
        (Settings::cluster(["redis://a", "redis://:secret@b"]), "differ"),
        (Settings::server("redis://a").ca_file("ca.pem"), "only for TLS"),
        (Settings::server("rediss://a").ca_file("missing.pem"), "`missing.pem`"),
    ] {
        let error = Db::open(settings.clone()).unwrap_err();
        let text = format!("{error} {settings:?}");
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(text.contains(cause) && !text.contains("secret"), "{text}");
    }
    let server = Redis::with("requirepass r/ght");
    for (login, database, cause) in
        [("", "", "NOAUTH"), (":secret@", "", "WRONGPASS"), (":r%2Fght@", "/99", "SELECT")]
    {
        let db = open(server.url().replace("//", &format!("//{login}")) + database);
        let error = promptly(fresh!(Setting).get().run(&db)).await.unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains("secret"), "{error}");
    }
    let given = Settings::server(server.url()).credentials(Credentials::new("default", "r/ght"));
    open(given).ping().await.unwrap();
}

#[tokio::test]
async fn a_cluster_is_refused_for_a_registry_that_rules_it_out() {
    use keyplan_conformance::legacy::{OrderChannel, PlanKey};
    let (db, plan) = (open(CLUSTER.settings()), fresh!(PlanKey));
    for error in [
        plan.get().run(&db).await.unwrap_err(),
        get_many(std::slice::from_ref(&plan)).run(&db).await.unwrap_err(),
        transaction(vec![plan.delete()]).run(&db).await.unwrap_err(),
        Subscriber::<OrderChannel>::connect(&db).await.unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains("`cluster: false`"), "{error}");
    }
    assert!(plan.get().run(&open(SERVER.url())).await.unwrap().is_none());
}

#[tokio::test]
async fn the_state_follows_the_server() {
    use keyplan_runtime::ConnectionState::{Connecting, Down, Up};
    let mut server = Redis::start();
    let db = Db::open(server.url()).unwrap();
    assert_eq!(db.state(), Connecting);
    db.ping().await.unwrap();
    assert_eq!(db.state(), Up);
    server.kill();
    eventually("it is down", async || db.state() == Down).await;
    assert!(db.ping().await.is_err());
    server.resume();
    eventually("it is up", async || db.state() == Up).await;
}
