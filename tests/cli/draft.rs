//! `keyplan init --from`.

use fastrand::Rng;
use keyplan_testkit::{Cluster, Redis, command};

use crate::audit::load_celery;
use crate::support::{Project, ROOT, assert_matches_file};

/// Drafts a registry, and checks that it is valid and describes the same data.
fn draft(url: &str) -> String {
    draft_with("init", url)
}

fn draft_with(command: &str, url: &str) -> String {
    let project = Project::empty();
    project.run(&format!("{command} --from {url}")).exits(0);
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
        "SET _ {\"note\":\"secret\"}",
        "HSET _ note secret",
        "SADD _ 1",
        "RPUSH _ secret",
        "ZADD _ 1 secret",
        "XADD _ * note secret",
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
    let draft = draft_with("init --show-keys", &server.url());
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
    for key in ["a b", "\"#: {x}", "line\nbreak", "用户:1", "用户:2", "İade:1", "type", "Type", "1"]
    {
        redis::cmd("SET").arg(key).arg(b"\xff").exec(&mut server.connection()).unwrap();
    }
    draft(&server.url());
}

/// Runs each command, whose words tabs separate.
pub fn fill(server: &Redis, commands: impl IntoIterator<Item = String>) {
    let mut pipe = redis::pipe();
    for words in commands {
        let mut command = redis::Cmd::new();
        words.split('\t').for_each(|word| _ = command.arg(word));
        pipe.add_command(command);
    }
    pipe.exec(&mut server.connection()).unwrap();
}

pub fn draft_of(commands: impl IntoIterator<Item = String>) -> String {
    let server = Redis::start();
    fill(&server, commands);
    draft(&server.url())
}

fn patterns(draft: &str) -> Vec<&str> {
    let lines = draft.lines().filter_map(|line| line.strip_prefix("    key: \""));
    let mut patterns: Vec<_> = lines.map(|line| line.split_once("\" #").unwrap().0).collect();
    patterns.sort();
    patterns
}

fn set_all(keys: impl IntoIterator<Item = String>) -> impl Iterator<Item = String> {
    keys.into_iter().map(|key| format!("SET\t{key}\t1"))
}

#[test]
fn addresses_of_every_kind_are_one_parameter() {
    let rng = &mut Rng::with_seed(1);
    let keys = (0..40).flat_map(|n| {
        let ip = match n % 3 {
            0 => format!("2001:db8:{:x}::{:x}", rng.u16(1..), rng.u16(1..)),
            1 => format!("fe80:0:0:0:{:x}:1:2:{:x}", rng.u16(..), rng.u16(..)),
            _ => key("!", rng),
        };
        [
            format!("rl/{ip}/login"),
            format!("ban:{ip}"),
            format!("hits:{ip}:search"),
            format!("users::{n}"),
        ]
    });
    let draft = draft_of(set_all(keys));
    assert_eq!(
        patterns(&draft),
        ["ban:{ip}", "hits:{ip}:search", "rl/{ip}/login", "users::{user_id}"]
    );
}

#[test]
fn text_that_few_keys_share_is_copied_only_on_request() {
    let server = Redis::start();
    let keys = "dev:aa:bb:cc:dd:ee:ff,profile:Firstname Lastname,dl:https://files.example.com/hr/a-b-c.pdf,\
        invite:three-plain-words,reset/three/plain/words,mail_lastname:7:sent,seen:7:lastname,config:flags";
    fill(&server, set_all(keys.split(',').map(String::from)));
    let private = draft(&server.url()).to_lowercase();
    for text in ["aa:", "bb", "firstname", "lastname", "example", "pdf", "three", "plain", "flags"]
    {
        assert!(!private.contains(text), "{text} in {private}");
    }
    assert_eq!(patterns(&private).len(), 8);
    let project = Project::empty();
    project.run(&format!("init --show-keys --from {}", server.url())).exits(0);
    assert!(project.read("schema/registry.yaml").contains("\"config:flags\""));
}

#[test]
fn names_tenants_and_urls_do_not_split_a_family() {
    let names = "anna bert carl dora emil fred gina hugo iris jack kate liam".split(' ');
    let followers = names.flat_map(|name| (10..20).map(move |n| format!("followers:{name}_{n}")));
    let each = |words: &'static str, key: fn(&str, u32) -> String| {
        words.split(' ').flat_map(move |word| (0..10).map(move |n| key(word, n)))
    };
    let keys = followers
        .chain(each("acme globex initech", |it, n| format!("tenant:{it}:invoice:{n}")))
        .chain(each("acme globex initech", |it, n| format!("tenant:{it}:user:{n}")))
        .chain(each("shop.test blog.test docs.test", |it, n| {
            format!("page:https://{it}/a/{n}?b=c")
        }))
        .chain(each("views likes shares", |it, n| format!("count:{it}:{n}")));
    let expected = [
        "count:likes:{like_id}",
        "count:shares:{share_id}",
        "count:views:{view_id}",
        "followers:{name}",
        "page:{url}",
        "tenant:{name}:invoice:{invoice_id}",
        "tenant:{name}:user:{user_id}",
    ];
    assert_eq!(patterns(&draft_of(set_all(keys))), expected);
}

#[test]
fn families_of_other_structures_ttls_or_values_stay_apart() {
    let word = |n: usize| {
        format!(
            "{}a{}o{}",
            &"bdfgklmnpr"[n % 10..][..1],
            &"bdfgklmnpr"[n / 10 % 10..][..1],
            &"bdfgklmnpr"[n / 100..][..1]
        )
    };
    // More families at one place than are ever names by their number alone.
    let families = (0..900).flat_map(|n| (0..4).map(move |id| (n, id)));
    let draft = draft_of(families.map(|(n, id)| {
        let key = format!("{}:{}:{id}", ["app", "ttl", "json"][n % 3], word(n));
        match n % 3 {
            0 => format!("{}\t{key}\t1", ["SET", "SADD", "RPUSH"][n / 3 % 3]),
            1 => format!("SET\t{key}\t1\tEX\t{}", [600, 3600, 86400][n / 3 % 3]),
            _ => format!("SET\t{key}\t{{\"id\":1,\"at\":2,\"{}\":3}}", word(n)),
        }
    }));
    assert_eq!(patterns(&draft).len(), 900);
}

/// The fixture has what BullMQ 6, RQ 3, Django 5's cache and connect-redis wrote, with long fields cut.
#[test]
fn a_library_is_one_external_entry() {
    let server = Redis::start();
    let commands: Vec<Vec<String>> =
        serde_json::from_str(include_str!("../registries/libraries.json")).unwrap();
    for words in commands {
        let bytes = words.iter().map(|word| word.chars().map(|c| c as u8).collect::<Vec<_>>());
        redis::Cmd::new().arg(bytes.collect::<Vec<_>>()).exec(&mut server.connection()).unwrap();
    }
    server.run("MSET stat:processed 9 stat:processed:2026-01-01 9 shop:cart:1 1 shop:cart:2 1 shop:cart:3 1");
    server.run("RPUSH queue:mailers {}");
    let draft = draft(&server.url());
    let expected = ":1:{rest} bull:{rest} queue:{rest} rq:{rest} sess:{rest} shop:1:{rest} shop:cart:{cart_id} stat:{rest}";
    assert_eq!(patterns(&draft).join(" "), expected);
    assert_eq!(draft.matches("role: external").count(), 7);
}

#[test]
fn a_librarys_prefix_covers_its_longer_ones_whichever_key_comes_first() {
    let server = Redis::start();
    server.run("HSET bull:emails:meta opts.maxLenEvents 10000");
    assert_eq!(patterns(&draft(&server.url())), ["bull:{rest}"]);
}

/// One day's data. Every text in it holds `secret`.
pub fn application_data(seed: u64) -> Vec<String> {
    let rng = &mut Rng::with_seed(seed);
    let one = |n: u32| {
        let (id, uuid, day, name) =
            (key("#", rng), key("%", rng), key("^", rng), key("secret&", rng));
        let at = format!("{day}T10:00:00Z");
        let note = if n.is_multiple_of(3) { ",\"note\":\"secret\"" } else { "" };
        let paid = if n.is_multiple_of(2) { format!("\"{at}\"") } else { "null".into() };
        let price = if n.is_multiple_of(5) { "3" } else { "2.5" };
        [
            format!(
                "SET\torder:{uuid}\t{{\"id\":\"{uuid}\",\"userId\":{id},\"paidAt\":{paid},\"on\":true,\
                 \"address\":{{\"line1\":\"secret\",\"zip\":\"{id}\"}},\"stock\":{{\"{name}\":1}},\
                 \"items\":[{{\"sku\":\"secret\",\"price\":{price}}}],\"tags\":[]{note}}}"
            ),
            format!(
                "HSET\tuser:{id}\tname\tsecret\tage\t{n}\tborn\t{day}\tzip\t{id}\tseen\t{}\tadmin\tfalse",
                if n.is_multiple_of(4) { "" } else { &at }
            ),
            format!("HSET\tcart:{id}\t{name}\t1\t{}\t2", key("secret&", rng)),
            format!("HSET\tvotes:{id}\tsecret{}\t1", ["a", "b", "c", "d"][n as usize % 4]),
            format!("SET\ttitle:{id}\t{{\"en\":\"secret\",\"de\":\"secret\",\"fr\":\"secret\"}}"),
            format!("SET\tlast_order:{id}\t{{\"{uuid}\":{{\"cents\":{n},\"at\":\"{at}\"}}}}"),
            format!("SET\tcode:{id}\t00{n}"),
            format!("SET\tquoted:{id}\t\"secret\""),
            format!("SADD\tdevices:{id}\t{uuid}"),
            match n % 2 {
                0 => format!("XADD\tevents\t*\ttype\tsecret.paid\tid\t{uuid}\tcents\t{n}"),
                _ => format!("XADD\tevents\t*\ttype\tsecret.left\tid\t{uuid}\twhy\tsecret"),
            },
        ]
    };
    (0..40).flat_map(one).collect()
}

#[test]
fn values_get_named_types_that_fit_later_data_and_copy_nothing() {
    let (server, project) = (Redis::start(), Project::empty());
    fill(&server, application_data(1));
    project.run(&format!("init --from {}", server.url())).exits(0);
    let draft = project.read("schema/registry.yaml");
    assert_entries(&draft, "draft-types.yaml");
    assert!(!draft.contains("secret"));
    fill(&server, application_data(2));
    project.run(&format!("audit --url {}", server.url())).exits(0);
}

#[test]
fn a_ttl_is_fixed_only_if_every_key_has_about_the_same() {
    let draft = draft_of((1..=30).flat_map(|n| {
        [("even", 9000), ("fresh", 3600 - n), ("varied", n * 300)]
            .map(|(it, ttl)| format!("SET\t{it}:{n}\t1\tEX\t{ttl}"))
    }));
    let ttls = draft.lines().filter_map(|line| line.strip_prefix("    ttl: ")?.split(" #").next());
    assert_eq!(ttls.collect::<Vec<_>>(), ["3h", "1h", "{ max: 3h }"]);
}

#[test]
fn names_that_yaml_could_misread_are_quoted() {
    let draft = draft_of(set_all(["no", "on", "off", "null", "y"].map(String::from)));
    assert!(
        ["no", "on", "off", "null", "y"]
            .iter()
            .all(|name| draft.contains(&format!("\n  \"{name}\":"))),
        "{draft}"
    );
}

#[test]
fn keys_that_no_pattern_can_hold_are_named_and_get_no_entry() {
    let (server, project) = (Redis::start(), Project::empty());
    for n in 0..5_u8 {
        let long = |word: &str, len| format!("{word}:{n}{}", "x".repeat(len)).into_bytes();
        for key in [
            vec![b'b', b'i', b'n', b':', 0xff, n],
            long("huge", 100_000),
            long("long", 700),
            long("longer", 3000),
        ] {
            redis::cmd("SET").arg(key).arg(1).exec(&mut server.connection()).unwrap();
        }
    }
    let run =
        project.run(&format!("init --from {}", server.url())).exits(0).says("drafted 2 entries");
    run.says("5 keys like `bin…`: a pattern holds only UTF-8").says("5 keys like `huge…`");
    assert!(project.read("schema/registry.yaml").contains("# - 5 keys like `huge…`"));
    let report = project.run(&format!("audit --format json --url {}", server.url())).json();
    let counts =
        report["findings"].as_array().unwrap().iter().map(|it| it["count"].as_u64().unwrap());
    assert_eq!(counts.sum::<u64>(), 10);
}
