//! How `keyplan audit` reaches a server, and what it needs there.

use keyplan_testkit::{Redis, Sentinel, command, free_port, wait_until};

use crate::support::{FLUX, Project, denials};

/// Writes `NAME.pem` and `NAME.key`, for a certificate that signs itself.
fn certify(project: &Project, name: &str, host: &str) {
    let pair = rcgen::generate_simple_self_signed([host.to_owned()]).unwrap();
    project.write(&format!("{name}.pem"), pair.cert.pem());
    project.write(&format!("{name}.key"), pair.signing_key.serialize_pem());
}

/// A server with `server.pem`, which wants `client.pem`, and its TLS port.
fn tls_server(project: &Project, more: &str) -> (Redis, u16) {
    certify(project, "server", "localhost");
    certify(project, "client", "auditor");
    let [cert, key, clients] =
        ["server.pem", "server.key", "client.pem"].map(|name| project.path(name));
    let port = free_port();
    let config = format!(
        "tls-port {port}\ntls-cert-file {cert:?}\ntls-key-file {key:?}\ntls-ca-cert-file {clients:?}\n{more}"
    );
    (Redis::with(&config), port)
}

const CERTIFICATES: &str = "--cacert server.pem --cert client.pem --key client.key";

#[test]
fn a_cluster_that_announces_addresses_is_checked_against_the_name_in_the_url() {
    let project = Project::with(FLUX);
    let cluster = format!(
        "cluster-enabled yes\ncluster-port {}\ntls-cluster yes\ncluster-announce-ip 127.0.0.1",
        free_port()
    );
    let (server, port) = tls_server(&project, &cluster);
    server.run("CLUSTER ADDSLOTSRANGE 0 16383");
    wait_until("the cluster is up", || {
        command("SET config:a 1").exec(&mut server.connection()).is_ok()
    });
    project
        .run(&format!("audit --url rediss://localhost:{port} {CERTIFICATES}"))
        .exits(0)
        .says("audited 1 key");
    project
        .run(&format!("audit --url rediss://127.0.0.1:{port} {CERTIFICATES}"))
        .exits(2)
        .says("not valid for name");
}

#[test]
fn a_client_certificate_is_presented_and_a_bad_one_is_named() {
    let project = Project::with(FLUX);
    let (server, port) = tls_server(&project, "");
    server.run("SET config:a 1");
    let audit =
        |options: &str| project.run(&format!("audit --url rediss://localhost:{port} {options}"));
    audit(CERTIFICATES).exits(0).says("audited 1 key");
    audit("--cacert server.pem").exits(2).says("`--cert` and `--key`");
    audit("--cert client.pem --key client.pem").exits(2).says("`client.pem` holds no private key");
    audit("--cert client.pem --key server.key")
        .exits(2)
        .says("`server.key` is no usable key for `client.pem`");
    project.write(
        "client.pem",
        format!("\u{feff}{}", project.read("client.pem").replace('\n', "\r\n")),
    );
    let draft =
        format!("init --registry draft.yaml --from rediss://localhost:{port} {CERTIFICATES}");
    project.run(&draft).exits(0);
    project
        .run(&format!("audit --url {} {CERTIFICATES}", server.url()))
        .exits(2)
        .says("only for TLS");
}

#[test]
fn a_sentinel_leads_to_its_primary() {
    let (group, other, project) = (Sentinel::start(), Redis::start(), Project::with(FLUX));
    group.servers[0].run("SET config:a 1");
    group.servers[0].run("ACL SETUSER auditor on >secret ~* &* +@all");
    let url = group.sentinel.url().replace("//", "//auditor:secret@");
    let audit = |options: &str| project.run(format!("audit --url {url} {options}").trim());
    audit("").exits(0).says("audited 1 key");

    group.sentinel.run(&format!("SENTINEL MONITOR spare 127.0.0.1 {} 1", other.port()));
    audit("").exits(2).says("pass `--primary` with");
    group.sentinel.run("ACL SETUSER default resetpass >watcher");
    audit("--primary main").exits(2).says("--sentinel-password");
    audit("--primary main --sentinel-password watcher").exits(0).says("audited 1 key");
}

#[test]
fn the_user_in_the_help_suffices_and_a_refusal_to_leave_keys_untouched_is_reported() {
    let (server, project) = (Redis::start(), Project::with(FLUX));
    for line in ["SET config:a 1", "XGROUP CREATE billing-events ledger 0 MKSTREAM"] {
        server.run(line);
    }
    let help = project.run("audit --help").stdout;
    let user =
        help[help.find("ACL SETUSER").unwrap()..].split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(include_str!("../../docs/audit.md").contains(&user));
    server.run(&user);
    let url = server.url().replace("//", "//auditor:password@");
    let audit = || project.run(&format!("audit --deny-warnings --format json --url {url}"));
    let has_no_touch = command("CLIENT NO-TOUCH ON").exec(&mut server.connection()).is_ok();
    let report = audit().exits(0).json();
    assert!(report["unchecked"].as_array().unwrap().is_empty() && denials(&server) == 0);
    assert_eq!(report["touched_keys"], !has_no_touch);
    for line in ["DEL config:a", "KEYS *", "CLIENT KILL ID 1"] {
        assert!(command(line).exec(&mut redis::Client::open(&*url).unwrap()).is_err(), "{line}");
    }

    server.run("ACL SETUSER auditor -client");
    assert_eq!(audit().rules().contains(&"keys-touched".into()), has_no_touch);
    project.run(&format!("audit --url {url}")).says("count as recently used");
}

#[test]
fn a_server_that_cannot_save_is_audited() {
    let (server, project) = (Redis::with("save 3600 1"), Project::with(FLUX));
    server.run("SET config:a 1");
    std::fs::create_dir(server.folder().join("dump.rdb")).unwrap();
    server.run("BGSAVE");
    wait_until("the save has failed", || command("PING").exec(&mut server.connection()).is_err());
    project.run(&format!("audit --url {}", server.url())).exits(0).says("audited 1 key");
}

#[test]
fn markdown_fits_a_comment_and_says_what_it_left_out() {
    let entry = |n| {
        format!("  entry_with_a_long_name_{n}: {{ role: kv, key: e{n}, value: u8, ttl: 1h }}\n")
    };
    let project = Project::with(&format!(
        "version: 1\nname: t\nentries:\n{}",
        (0..700).map(entry).collect::<String>()
    ));
    let server = Redis::start();
    server.run(&(0..700).fold("MSET".to_owned(), |line, n| format!("{line} e{n} x")));
    let run = project.run(&format!("audit --format markdown --url {}", server.url())).exits(1);
    assert!(run.stdout.chars().count() < 65_536);
    run.says("1400 findings").says("more left out").says("| Entry |");
}
