//! `keyplan init --from`.

use fastrand::Rng;
use keyplan_testkit::{Cluster, Redis, command};

use crate::audit::load_celery;
use crate::support::{Project, ROOT, assert_matches_file};

/// Drafts a registry, and checks that it is valid and describes the same data.
fn draft(url: &str) -> String {
    let project = Project::empty();
    project.run(&format!("init --from {url}")).exits(0);
    project.run("gen").exits(0);
    project.run(&format!("audit --url {url}")).exits(0);
    project.run(&format!("init --from {url}")).exits(2);
    project.read("schema/registry.yaml")
}

/// The name comes from the folder.
fn assert_entries(draft: &str, file: &str) {
    let entries = draft.split_once("\nentries:\n").unwrap().1;
    assert_matches_file(entries.into(), format!("{ROOT}/tests/snapshots/{file}").as_ref());
}

#[test]
fn celery_on_a_cluster() {
    let cluster = Cluster::start();
    load_celery(&mut cluster.connection());
    assert_entries(&draft(&cluster.nodes[0].url()), "draft-celery.yaml");
}

/// `#` is a number, `%` a uuid, `^` a date, `@` an e-mail address, `$` a token, `&` a name, `!` an IP address.
const FAMILIES: &str = "user:# user:#:profile user:#:followers user:#:cart session:$ order:% order:%:items \
    invoice:^:# stats:daily:^ stats:daily:^:visits login:@ reset:@:$ newsletter:@:status rate:! rate:!:^ \
    cache/page/# cache/image/% cache/search/$ feed.#.home feed.#.mentions job-% job-result-% lock_# tmp_$ \
    tenant:#:user:# tenant:#:settings product|#|stock product|#|price {#}:inbox {#}:outbox api:key:$ \
    oauth:state:$ profile:& profile:&:avatar leaderboard:^ queue:high queue:low config:flags last_deploy \
    shop:%:orders:^ device:%:seen geo:#:# upload:%:part:# chat:#:typing:# webhook:$:attempts \
    v2:account:% metrics.^.requests presence:& coupon:$:uses event:#:%";

fn key(family: &str, rng: &mut Rng) -> String {
    let word = |rng: &mut Rng| (0..rng.u8(4..9)).map(|_| rng.lowercase()).collect::<String>();
    let mut fill = |sign| match sign {
        '#' => rng.u32(1..900_000).to_string(),
        '%' => {
            format!("{:08x}-{:04x}-4000-8000-{:012x}", rng.u32(..), rng.u16(..), rng.u64(..1 << 48))
        }
        '^' => format!("202{}-{:02}-{:02}", rng.u8(..6), rng.u8(1..13), rng.u8(1..29)),
        '@' => format!("{}.{}@example.{}", word(rng), word(rng), ["com", "org"][rng.usize(..2)]),
        '$' => (0..24).map(|_| rng.alphanumeric()).collect(),
        '&' => word(rng),
        '!' => format!("10.{}.{}.{}", rng.u8(..), rng.u8(..), rng.u8(..)),
        literal => literal.to_string(),
    };
    family.chars().map(&mut fill).collect()
}

#[test]
fn fifty_families_give_fifty_entries() {
    let (server, rng) = (Redis::start(), &mut Rng::with_seed(8));
    let writes = [
        "SET _ 17",
        "SET _ secret",
        "SET _ {\"secret\":1}",
        "HSET _ secret 1",
        "SADD _ 1",
        "RPUSH _ secret",
        "ZADD _ 1 secret",
        "XADD _ * secret 1",
    ];
    let mut pipe = redis::pipe();
    for (n, family) in FAMILIES.split(' ').enumerate() {
        for _ in 0..[3, 40, 200][n % 3].max(if family.contains('&') { 40 } else { 0 }) {
            let key = key(family, rng);
            pipe.add_command(command(&writes[n % 8].replacen('_', &key, 1)));
            if n % 2 == 0 {
                pipe.add_command(command(&format!("EXPIRE {key} 3600")));
            }
        }
    }
    pipe.exec(&mut server.connection()).unwrap();
    let draft = draft(&server.url());
    assert_entries(&draft, "draft-families.yaml");
    assert_eq!(draft.matches("    role: ").count(), 50);
    assert!(!draft.contains("secret") && !draft.contains("example"));
}

#[test]
fn a_lone_token_and_a_month_become_parameters() {
    let server = Redis::start();
    server.run(
        "MSET apikey:sk_live_abcdefghijklmnop 1 magic:qwhzkxprtbvnmlsdfgjc 1 usage:7:2026-11 1",
    );
    let draft = draft(&server.url());
    for pattern in ["apikey:{apikey_id}", "magic:{magic_id}", "usage:{usage_id}:{id}"] {
        assert!(draft.contains(&format!("key: \"{pattern}\"")), "{draft}");
    }
}

#[test]
fn an_empty_server_and_odd_keys_give_a_valid_draft() {
    let server = Redis::start();
    draft(&server.url());
    for key in ["a b", "\"#: {x}", "line\nbreak", "用户:1", "用户:2", "type", "Type", "1"] {
        redis::cmd("SET").arg(key).arg(b"\xff").exec(&mut server.connection()).unwrap();
    }
    draft(&server.url());
}
