//! `keyplan audit`, on real servers.

use std::collections::BTreeMap;
use std::process::Stdio;

use keyplan_testkit::{Cluster, Proxy, Redis, command, free_port, wait_until};
use redis::ConnectionLike;
use serde_json::{Value, json};

use crate::support::{FLUX, Project, Run, keyplan};

/// Loads what a Celery deployment left in its Redis.
pub fn load_celery(redis: &mut impl ConnectionLike) {
    let keys: Vec<Value> = serde_json::from_str(include_str!("../registries/celery.json")).unwrap();
    let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
    for stored in keys {
        let (key, value) = (text(&stored["key"]), &stored["value"]);
        let items = || value.as_array().unwrap().iter();
        let (name, arguments): (_, Vec<_>) = match stored["type"].as_str().unwrap() {
            "string" => ("SET", vec![text(value)]),
            "set" => ("SADD", items().map(text).collect()),
            "list" => ("RPUSH", items().map(text).collect()),
            "zset" => ("ZADD", items().flat_map(|pair| [text(&pair[1]), text(&pair[0])]).collect()),
            _ => (
                "HSET",
                value
                    .as_object()
                    .unwrap()
                    .iter()
                    .flat_map(|(name, value)| [name.clone(), text(value)])
                    .collect(),
            ),
        };
        redis::cmd(name).arg(&key).arg(arguments).exec(redis).unwrap();
        if let Some(ttl) = stored["ttl_ms"].as_u64() {
            redis::cmd("PEXPIRE").arg(&key).arg(ttl).exec(redis).unwrap();
        }
    }
}

fn audit(project: &Project, url: &str) -> Run {
    project.run(&format!("audit --format json --url {url}"))
}

/// The sum of the counts of each rule.
fn counts(run: &Run) -> Value {
    let mut counts = BTreeMap::<String, u64>::new();
    for finding in run.json()["findings"].as_array().unwrap() {
        *counts.entry(finding["rule"].as_str().unwrap().into()).or_default() +=
            finding["count"].as_u64().unwrap();
    }
    json!(counts)
}

#[test]
fn each_celery_key_has_one_owner_and_no_drift() {
    let (server, cluster) = (Redis::start(), Cluster::start());
    load_celery(&mut server.connection());
    load_celery(&mut cluster.connection());
    let project = Project::with(include_str!("../registries/celery.yaml"));
    for url in [server.url(), cluster.nodes[1].url()] {
        let run = audit(&project, &url).exits(0);
        // Python puts spaces in the JSON of a sorted set's members, which is only a warning.
        assert_eq!(run.rules(), ["foreign-spelling"]);
        let report = run.json();
        let owned = report["entries"]
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| entry["keys"].as_u64().unwrap());
        assert_eq!((owned.sum(), &report["scanned"]), (25_u64, &json!(25)));
    }
}

/// Every word `secret` below stands for data that must not be printed.
fn finds_a_fault_of_each_kind(redis: &mut impl ConnectionLike, nodes: &[Redis]) {
    let project = Project::with(&FLUX.replace("len: 100000", "len: 2"));
    let mut run = |line: &str| command(line).exec(redis).unwrap();
    for line in [
        "SET user:fine:flux 1 EX 50",
        "SET session:secret1 secret",
        "SET session:secret2 secret",
        "HSET user:secret1:flux a secret",
        "EXPIRE user:secret1:flux 50",
        "SET user:secret2:flux 1",
        "SET user:secret3:flux 1 EX 5000",
        "SET config:secret 1 EX 5000",
        r#"SET product:1 {"id":1,"title":"secret","priceCents":-1,"state":"draft"} EX 50"#,
        "XGROUP CREATE billing-events ledger 0 MKSTREAM",
        "XGROUP CREATE billing-events stranger 0",
        "XADD keyplan:{billing-events}:dead * reason secret",
    ] {
        run(line);
    }
    let event = "XADD billing-events * event_type flux.debited user_id secret \
        event_id 0a0a0a0a-0000-4000-8000-00000000000f occurred_at 2024-01-01T00:00:00Z payload {\"amount\":1}";
    (0..500).for_each(|_| run(event));
    nodes.iter().for_each(|node| node.run("CONFIG SET maxmemory-policy allkeys-lru maxmemory 1gb"));
    let mut listener = nodes.last().unwrap().connection();
    let mut listener = listener.as_pubsub();
    listener.subscribe(&["news:secret1", "chat:secret:broadcast"]).unwrap();

    let changes = || nodes.iter().map(|node| node.info("rdb_changes_since_last_save")).sum::<u64>();
    let (before, url) = (changes(), nodes[0].url());
    let found = audit(&project, &url).exits(1).says("priceCents");
    let expected = json!({
        "undeclared-key": 2, "wrong-structure": 1, "missing-ttl": 1, "ttl-too-long": 1,
        "unexpected-ttl": 1, "invalid-value": 1, "undeclared-channel": 1, "undeclared-group": 1,
        "dead-letters": 1, "retention-blocked": 2, "eviction-policy": 2,
    });
    assert_eq!(counts(&found), expected, "{found:?}");
    assert_eq!(found.json()["groups"][0]["lag"], 500);
    for format in ["human", "json", "github", "markdown"] {
        let run = project.run(&format!("audit --format {format} --url {url}")).exits(1);
        assert!(!format!("{run:?}").contains("secret"), "{run:?}");
    }
    let shown = project.run(&format!("audit --url {url}"));
    assert!(
        shown.stdout.lines().chain(shown.stderr.lines()).all(|line| line.len() <= 80),
        "{}",
        shown.stderr
    );
    project.run(&format!("audit --show-keys --url {url}")).says("user:secret2:flux");
    assert_eq!(changes(), before);
    assert!(nodes.iter().all(|node| node.info("cmdstat_keys") == 0));
}

#[test]
fn each_rule_finds_its_fault_on_one_server() {
    let server = Redis::start();
    finds_a_fault_of_each_kind(&mut server.connection(), &[server]);
}

#[test]
fn each_rule_finds_its_fault_on_a_cluster() {
    let cluster = Cluster::start();
    finds_a_fault_of_each_kind(&mut cluster.connection(), &cluster.nodes);
}

#[test]
fn a_password_a_database_and_a_user_who_may_not_read_everything() {
    let (server, project) = (Redis::start(), Project::with(FLUX));
    let mut redis = server.connection();
    for line in ["SELECT 3", "SET config:a {", "SET user:a:flux 1 EX 9"] {
        command(line).exec(&mut redis).unwrap();
    }
    server.run("ACL SETUSER auditor on >secret ~config:* &* +@all -config -memory -info -pubsub");
    server.run("CONFIG SET requirepass secret");
    let url = |login: &str| server.url().replace("//", &format!("//{login}")) + "/3";

    assert_eq!(counts(&audit(&project, &url(":secret@")).exits(1)), json!({"invalid-value": 1}));
    let limited = audit(&project, &url("auditor:secret@")).exits(1).says("NOPERM").says("memory");
    assert_eq!(counts(&limited)["invalid-value"], 1);
    assert_eq!(counts(&limited)["not-checked"], 1);
    for bad in [url(""), url(":wrong-secret@"), "http://:secret@host".into()] {
        let run = audit(&project, &bad).exits(2);
        assert!(!format!("{run:?}").contains("secret"), "{run:?}");
    }
    Run::of(keyplan(project.path("")).arg("audit").env("REDIS_URL", url(":secret@"))).exits(1);
}

#[test]
fn tls_is_verified() {
    let (project, port) = (Project::with(FLUX), free_port());
    let pair = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    project.write("cert.pem", pair.cert.pem()).write("key.pem", pair.signing_key.serialize_pem());
    let (cert, key) = (project.path("cert.pem"), project.path("key.pem"));
    let server = Redis::with(&format!(
        "tls-port {port}\ntls-cert-file {cert:?}\ntls-key-file {key:?}\ntls-auth-clients no"
    ));
    server.run("SET config:a 1");
    let mut audit = keyplan(project.path(""));
    audit.args(["audit", "--url", &format!("rediss://127.0.0.1:{port}")]);
    Run::of(&mut audit).exits(2).says("cannot connect");
    Run::of(audit.env("SSL_CERT_FILE", cert)).exits(0).says("audited 1 key");
}

#[test]
fn odd_names_huge_values_and_expiring_keys_are_read_in_bounds() {
    let registry = "version: 1\nname: t\nentries:\n  \
        blob: { role: kv, key: blob, value: string, ttl: none, max_size: 200MiB }\n  \
        crowd: { role: kv, key: crowd, structure: set, value: u32, ttl: none }\n  \
        brief: { role: kv, key: 'brief:{n}', value: u8, ttl: 1h }";
    let (server, project) = (Redis::start(), Project::with(registry));
    redis::cmd("SET").arg(b"\xff\x00\x1b[31m\n").arg(1).exec(&mut server.connection()).unwrap();
    server.run("SETRANGE blob 100000000 a");
    let script = "for n = 1, 1000000 do redis.call('SADD', 'crowd', n) end \
        for n = 1, 3000 do redis.call('SET', 'brief:' .. n, 1, 'PX', n) end";
    redis::cmd("EVAL").arg(script).arg(0).exec(&mut server.connection()).unwrap();

    let before = server.info("total_net_output_bytes");
    let run =
        project.run(&format!("audit --show-keys --format json --rate 2000 --url {}", server.url()));
    assert!(server.info("total_net_output_bytes") - before < 1_000_000);
    assert_eq!(counts(&run), json!({"undeclared-key": 1}));
    let unchecked = run.json()["unchecked"].to_string();
    assert!(unchecked.contains("blob") && unchecked.contains("crowd"), "{unchecked}");
    let shown = project.run(&format!("audit --show-keys --url {}", server.url())).exits(1);
    assert!(!(shown.stdout + &shown.stderr).contains(['\x1b', '\0']));
}

#[test]
fn a_lost_connection_is_no_clean_result() {
    let (server, project) = (Redis::start(), Project::with(FLUX));
    server.run("DEBUG POPULATE 5000 config");
    let proxy = Proxy::to(&server);
    let mut audit = keyplan(project.path(""));
    audit.args(["audit", "--rate", "100", "--url", &proxy.url()]);
    let running = audit.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the scan has begun", || server.info("cmdstat_scan") > 1);
    proxy.cut_all();
    let output = running.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stdout), (Some(2), &b""[..]));
    assert!(String::from_utf8_lossy(&output.stderr).contains("did not finish"));
}

#[test]
fn a_prefix_value_narrows_the_audit() {
    let (server, project) = (Redis::start(), Project::with(&format!("{FLUX}\nprefix: '{{env}}:'")));
    server.run("MSET prod:config:a 1 test:config:a {");
    project.run(&format!("audit --param env=prod --url {}", server.url())).exits(0);
    assert_eq!(counts(&audit(&project, &server.url())), json!({"invalid-value": 1}));
    server.run("SET prod:product:secret 1");
    audit(&project, &server.url()).says("like `prod:product:*`");
}

#[test]
fn a_cache_s_ttl_is_held_to_its_max_and_not_to_its_default() {
    let project = Project::with(
        "version: 1\nname: t\nentries:\n  user: { role: cache, key: 'user:{id}', value: u8?, source: Postgres,
    ttl: { default: 30s, max: 1h }, ttl_if_none: 5s, jitter: 10 % }\n",
    );
    let server = Redis::start();
    server.run("SET user:1 7 EX 3000");
    server.run("SET user:2 7 EX 4000");
    assert_eq!(counts(&audit(&project, &server.url())), json!({ "ttl-too-long": 1 }));
    project.run("gen").exits(0);
    let inventory = project.read("schema/INVENTORY.md");
    for words in ["by default 30s", "5s for \"not found\"", "by up to 10%"] {
        assert!(inventory.contains(words), "{inventory}");
    }
}

#[test]
fn members_in_another_spelling_are_reported() {
    let server = Redis::start();
    let types = "types:
  Job: { fields: { id: u64, at: timestamp?, tags: { type: map<f64>, default: {} } } }
  Open: { unknown_fields: keep, fields: { id: { type: u8, as: string } } }
  Event: { tag: kind, variants: { job: Job, ping: {} } }
  State: { tagging: external, variants: { Done: Open, Lost: {} } }";
    let cases: &[(&str, &[&str], &[&str])] = &[
        ("string", &["A é"], &[]),
        ("bool", &["1"], &["true"]),
        (
            "uuid",
            &["0b8f6c1e-5d2a-4c7b-9e3f-1a2b3c4d5e6f"],
            &["0B8F6C1E-5D2A-4C7B-9E3F-1A2B3C4D5E6F"],
        ),
        ("list<string?>", &[r#"["é",null]"#], &[r#"["\u00e9"]"#, "{}", "[ ]"]),
        (
            "Job",
            &[r#"{"id":1,"tags":{}}"#, r#"{"id":1,"at":"2026-03-04T05:06:00Z","tags":{"a":1.0}}"#],
            &[
                r#"{"id": 1, "tags": {}}"#,
                r#"{"tags":{},"id":1}"#,
                r#"{"id":1}"#,
                r#"{"id":1.0,"tags":{}}"#,
                r#"{"id":1,"tags":{},"z":0}"#,
                r#"{"id":1,"at":null,"tags":{}}"#,
                r#"{"id":1,"at":"2026-03-04T05:06:00.000Z","tags":{}}"#,
                r#"{"id":1,"tags":{"b":1.0,"a":1.0}}"#,
            ],
        ),
        (
            "Open",
            &[r#"{"id":"1"}"#, r#"{"id":"1","z":[1, 2]}"#],
            &[r#"{"id":1}"#, r#"{"z":1,"id":"1"}"#],
        ),
        ("Event", &[r#"{"kind":"ping"}"#], &[r#"{"id":1,"tags":{},"kind":"job"}"#]),
        (
            "State",
            &[r#""Lost""#, r#"{"Done":{"id":"1"}}"#],
            &[r#"{"Lost":{}}"#, r#"{"Done": {"id":"1"}}"#],
        ),
    ];
    let mut entries = String::new();
    for (n, (ty, own, foreign)) in cases.iter().enumerate() {
        for (name, members) in [("own", own), ("foreign", foreign)] {
            entries += &format!(
                "  {name}{n}: {{ role: kv, structure: set, key: '{name}{n}:{{id}}', value: '{ty}', ttl: none, source: a }}\n"
            );
            for (id, member) in members.iter().enumerate() {
                command(&format!("SADD {name}{n}:{id}"))
                    .arg(member)
                    .exec(&mut server.connection())
                    .unwrap();
            }
        }
    }
    let project = Project::with(&format!("version: 1\nname: t\n{types}\nentries:\n{entries}"));
    let run = audit(&project, &server.url()).exits(0);
    let foreign: usize = cases.iter().map(|(.., foreign)| foreign.len()).sum();
    assert_eq!(counts(&run), json!({ "foreign-spelling": foreign }));
    assert!(!run.stdout.contains("of `own"), "{}", run.stdout);
}

#[test]
fn charges_and_the_mark_of_an_empty_collection_belong_to_their_entries() {
    let server = Redis::start();
    let project = Project::with(
        "version: 1\nname: t\nx-: &set { role: cache, structure: set, value: u8, source: A table }
entries:
  usage: { role: meter, key: usage, ttl: 1d, source: A ledger }
  brief: { <<: *set, key: brief, ttl: 1h }
  lasting: { <<: *set, key: lasting, ttl: none, allow: { cache-without-ttl: It is small. } }",
    );
    server.run("SET keyplan:{brief}:lease empty EX 3000");
    server.run("SET keyplan:{lasting}:lease empty");
    server.run("XADD keyplan:{usage}:charges * token a units 1 unit 1");
    server.run("XADD keyplan:{usage}:charges * token b units 1 unit 1");
    assert_eq!(counts(&audit(&project, &server.url()).exits(0)), json!({ "unbilled-charges": 2 }));
    server.run("PERSIST keyplan:{brief}:lease");
    assert_eq!(counts(&audit(&project, &server.url()).exits(1))["missing-ttl"], 1);
    for (entry, kind) in [("usage", "charges"), ("lasting", "lease")] {
        let json = project.run(&format!("explain keyplan:{{{entry}}}:{kind} --format json")).json();
        assert_eq!((&json["entry"], &json["companion"]), (&json!(entry), &json!(kind)));
    }
}
