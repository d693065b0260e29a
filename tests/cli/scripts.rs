//! Declared scripts in each command.

use std::process::Command;
use std::time::Duration;

use keyplan_conformance::scripts::*;
use keyplan_runtime::Error;
use keyplan_testkit::{Redis, command};
use redis::Client;
use serde_json::json;

use crate::support::{Project, Run, denials, grant};

const REGISTRY: &str = include_str!("../../conformance/registries/scripts.yaml");
const TAKE_QUOTA: &str = include_str!("../../conformance/registries/lua/take_quota.lua");
const FILE: &str = "schema/lua/take_quota.lua";

fn project() -> Project {
    let project = Project::with(REGISTRY);
    project.write(FILE, TAKE_QUOTA);
    project
}

#[test]
fn scripts_run_under_the_acl_and_pass_an_audit() -> Result<(), Error> {
    let (server, project) = (Redis::start(), project());
    let connect = |service| {
        Client::open(grant(&server, &project, service)).unwrap().get_connection().unwrap()
    };
    let [limiter, analytics, dashboard, warehouse] =
        &mut ["limiter", "analytics", "dashboard", "warehouse"].map(connect);
    let (org, team, ann) = (OrgQuota::new("o")?, TeamQuota::new("o", "t")?, "ann".parse::<Name>()?);
    assert!(TakeQuota::call(&org, &team, 5, 10).run_blocking(limiter)?);

    let (day, shops) = (Visitors::new("shop", 1)?, Shops::new("berlin")?);
    AddShop::call(&shops, 13.4, 52.5, &ann).run_blocking(analytics)?;
    assert!(Visit::call(&day, &[ann]).run_blocking(analytics)?);
    assert_eq!(Attend::call(&Attendance::new("ann")?, 3).run_blocking(analytics)?, 1);
    assert_eq!(CountVisitors::call(&[day]).run_blocking(dashboard)?, 1);
    assert_eq!(ShopsNear::call(&shops, 13.4, 52.5).run_blocking(dashboard)?.len(), 1);

    Restock::call(&Stock::new("a")?, Restocked::new("a")?.as_str(), 3).run_blocking(warehouse)?;
    Overwrite::call(&org).run_blocking(warehouse)?;
    let tallies =
        [Tally::new("a")?.without_ttl(), Tally::new("b")?.with_ttl(Duration::from_secs(90))];
    Bump::call(&Ticket::new("a")?, &tallies, 1).run_blocking(warehouse)?;
    let (from, to) = (Queue::new("a", "from")?, Queue::new("a", "to")?);
    PushOrPop::call(&from, &["RPUSH".into(), "job".into()]).run_blocking(warehouse)?;
    assert_eq!(HandOver::call(&from, &to).run_blocking(warehouse)?.as_deref(), Some("job"));
    assert_eq!(denials(&server), 0);

    let report =
        project.run(&format!("audit --format json --url {}", server.url())).exits(0).json();
    assert_eq!((&report["scanned"], &report["findings"]), (&json!(10), &json!([])));

    assert!(command("DEL quota:{o}").exec(limiter).is_err());
    assert!(command("INCRBY {tally}:a 1").exec(limiter).is_err());
    assert!(command("SETBIT visitors:{shop}:1 1 1").exec(analytics).is_err());
    let write = "EVAL redis.call('PFADD',KEYS[1],'x') 1 visitors:{shop}:1";
    command(write).exec(analytics).unwrap();
    assert!(command(write).exec(dashboard).is_err());
    assert!(command("PUBLISH elsewhere 1").exec(warehouse).is_err());
    Ok(())
}

#[test]
fn the_inventory_shows_each_script_and_who_runs_it() {
    let project = project();
    project.run("gen").exits(0);
    let inventory = project.read("schema/INVENTORY.md");
    for text in [
        "<a id=\"script-takequota\"></a>take_quota\n\nCharges both quotas, or neither.",
        "| Key | `team`: [team_quota](#entry-teamquota), which it may write |",
        "| Commands | `GET`, `INCRBY` |\n| Run by | [limiter](#service-limiter) |",
        "| Runs | [count_visitors](#script-countvisitors), [shops_near](#script-shopsnear) |",
        "| Writers | [analytics](#service-analytics) |",
        "```lua\nreturn redis.call('PFCOUNT', unpack(KEYS))\n```",
    ] {
        assert!(inventory.contains(text), "no {text:?} in:\n{inventory}");
    }
}

#[test]
fn a_file_is_relative_to_the_yaml_that_names_it_however_it_was_saved() {
    let generate = |lua: &str| {
        let project = Project::with("version: 1\nname: t\ninclude: teams/*.yaml\n");
        project.write("schema/teams/a.yaml", "scripts: { now: { file: now.lua } }\n");
        project.write("schema/teams/now.lua", lua).run("gen").exits(0);
        project.read("src/keys.rs")
    };
    let lua = "#!lua\n-- It's \"now\" \u{202e} {{ x }}\n\nreturn redis.call('TIME')\n";
    assert!(generate(lua).contains(r##""#!lua flags=no-writes\n","##));
    assert_eq!(generate(&format!("\u{feff}{}", lua.replace('\n', "\r\n"))), generate(lua));
}

/// The id and the verdict of each change since the last commit.
fn changes_after(edit: impl FnOnce(&Project)) -> Vec<String> {
    let project = project();
    for line in ["init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm t"] {
        Run::of(Command::new("git").current_dir(project.path("")).args(line.split(' '))).exits(0);
    }
    edit(&project);
    let report = project.run("diff --against HEAD --format json").json();
    let changes = report["changes"].as_array().unwrap().iter();
    let spell = |change: &serde_json::Value| format!("{} {}", change["id"], change["verdict"]);
    changes.map(|change| spell(change).replace('"', "")).collect()
}

#[test]
fn diff_reads_the_lua_of_the_old_revision() {
    let lua = |from: &str, to: &str| {
        changes_after(|project| _ = project.write(FILE, TAKE_QUOTA.replace(from, to)))
    };
    assert_eq!(lua("-- Charges", "\n-- Bills"), [""; 0]);
    assert_eq!(lua("> limit", ">= limit"), ["scripts.take_quota.lua breaking"]);
    assert_eq!(
        lua("'INCRBY'", "'DECRBY'"),
        ["scripts.take_quota.lua breaking", "scripts.take_quota.commands safe"]
    );
}

#[test]
fn diff_judges_a_script_s_declaration() {
    for (from, to, expected) in [
        ("returns: u16", "returns: u32", &["scripts.attend.returns safe"][..]),
        ("  as_map:", "  as_table:", &["scripts.as_table safe", "scripts.as_map safe"]),
        ("runs: [take_quota]", "runs: [take_quota, lock]", &["services.limiter.runs safe"]),
        (
            "{ lon: f64, lat: f64, name",
            "{ lat: f64, lon: f64, name",
            &["scripts.add_shop.args breaking"],
        ),
        (
            "{ from: queue, to: queue }",
            "{ from: queue, to: queue, log: queue }",
            &["scripts.hand_over.keys safe"],
        ),
        ("'PFADD'", "'SETBIT'", &["scripts.visit.lua breaking", "scripts.visit.commands safe"]),
    ] {
        let registry = REGISTRY.replace(from, to);
        assert_eq!(
            changes_after(|project| _ = project.write("schema/registry.yaml", registry)),
            expected
        );
    }
}

#[test]
fn diff_sees_a_change_inside_the_types_of_a_script() {
    let old = "version: 1\nname: t\ntypes: { Pair: { fields: { a: u8, b: u8 } }, At: { type: timestamp, as: seconds } }\n\
        entries: { e: { role: kv, key: e, value: u64, ttl: 1h } }\n\
        scripts: { s: { keys: { k: e }, writes: [k], args: { at: At }, returns: Pair, \
        lua: \"redis.call('SET', KEYS[1], ARGV[1]) return { 1, 2 }\" } }";
    for (from, to, id) in
        [("seconds", "millis", "args"), ("a: u8, b: u8", "b: u8, a: u8", "returns")]
    {
        let project = Project::with(&old.replace(from, to));
        project
            .write("old.yaml", old)
            .run("diff --against old.yaml")
            .exits(1)
            .says(&format!("breaking: scripts.s.{id}"));
    }
}

#[test]
fn a_script_that_shows_the_names_of_keys_needs_lists() {
    let registry = "version: 1\nname: t\nentries: { e: { role: kv, key: 'e:{id}', value: u8, ttl: 1h } }\n\
        scripts: { all: { lua: \"return redis.call('KEYS', 'e:*')\" } }\nservices: { s: { runs: [all] } }";
    Project::with(registry).run("acl s").exits(1).says("`KEYS`").says("`lists`");
    Project::with(&registry.replace("runs:", "lists: [e], runs:"))
        .run("acl s")
        .exits(0)
        .says("+keys");
}

/// A registry with a script `s`, whose keys `a` and `b` are both of an entry with these `settings`.
fn two_keys(settings: &str, declared: &str, lua: &str) -> Project {
    Project::with(&format!(
        "version: 1\nname: t\nentries: {{ e: {{ key: '{{{{t}}}}{{id}}', source: none, {settings} }} }}\n\
         scripts: {{ s: {{ keys: {{ a: e, b: e }}, {declared}, lua: \"{lua}\" }} }}"
    ))
}

/// The Lua that generated code sends.
fn sent(project: &Project) -> String {
    project.run("gen").exits(0);
    let code = project.read("src/keys.rs");
    let lines = code.split_once("concat!(").unwrap().1.lines().skip(1);
    let literal = |line: &str| syn::parse_str::<syn::LitStr>(line.trim_end_matches(',')).ok();
    lines.map_while(literal).map(|literal| literal.value()).collect()
}

#[test]
fn each_key_that_a_command_writes_must_be_under_writes() {
    let check =
        |lua: &str| two_keys("role: kv, value: bytes, ttl: 1m", "writes: [a]", lua).run("check");
    for words in [
        "'LMOVE', KEYS[1], KEYS[2], 'LEFT', 'LEFT'",
        "'SMOVE', KEYS[1], b, 1",
        "'COPY', KEYS[1], KEYS[2]",
        "'BITOP', 'NOT', KEYS[2], KEYS[1]",
        "'MSETEX', 2, KEYS[1], 1, KEYS[2], 2",
        "'SORT', KEYS[1], 'STORE', KEYS[2]",
        "'UNLINK', unpack(KEYS)",
        "'XNACK', KEYS[2], 'g'",
    ] {
        check(&format!("local b = KEYS[2] redis.call({words})"))
            .exits(1)
            .says("writes its key `b`");
    }
    for words in
        ["'COPY', KEYS[2], KEYS[1]", "'SADD', KEYS[1], KEYS[2]", "'SUNIONSTORE', unpack(KEYS)"]
    {
        check(&format!("redis.call({words})")).exits(0);
    }
}

#[test]
fn a_written_key_ends_with_the_ttl_that_its_entry_says() {
    let server = Redis::start();
    // The key `a` has 30 days left, and `b` has 40 seconds. The entry's TTL is 10 minutes.
    let (restarted, kept) = (500..=600, 1..=40);
    let (rename, copy) = ("'RENAME', KEYS[1], KEYS[2]", "'COPY', KEYS[1], KEYS[2], 'REPLACE'");
    for (ttl, declared, words, expected) in [
        ("10m", "", rename, &restarted),
        ("10m", "", copy, &restarted),
        ("10m, ttl_from: create", "", rename, &kept),
        ("none", "", copy, &(-1..=-1)),
        ("10m", "", "'SET', KEYS[2], 1, 'KEEPTTL'", &restarted),
        ("10m", "", "'LMPOP', 2, '{t}none', KEYS[2], 'LEFT'", &restarted),
        ("10m", "", "'RPUSH', KEYS[1], KEYS[2]", &kept),
        ("10m, ttl_from: access", "", "'LLEN', KEYS[2]", &restarted),
        ("10m", ", keeps_ttl: [b]", "'LPOP', KEYS[2]", &kept),
        ("10m", ", keeps_ttl: [b]", "'SET', KEYS[2], 1", &restarted),
    ] {
        let settings = format!("role: kv, value: bytes, ttl: {ttl}");
        let lua = sent(&two_keys(
            &settings,
            &format!("writes: [a, b]{declared}"),
            &format!("redis.call({words})"),
        ));

        server.run("FLUSHALL");
        for setup in ["RPUSH {t}a 1 2", "EXPIRE {t}a 2592000", "RPUSH {t}b 1 2", "EXPIRE {t}b 40"] {
            server.run(setup);
        }
        let mut eval = redis::cmd("EVAL");
        eval.arg(&lua)
            .arg(&["2", "{t}a", "{t}b", "600000", "600000"])
            .exec(&mut server.connection())
            .unwrap();
        let left: i64 = server.call("TTL {t}b");
        assert!(expected.contains(&left), "{left} s after {words} with {ttl}{declared}");
        assert!(!lua.contains("'NX'"), "not every server has this option");
    }
}

#[test]
fn keys_that_share_no_hash_tag_need_cluster_false() {
    let check = |top: &str, a: &str, b: &str, keys: &str| {
        let entry = |key: &str| format!("{{ role: kv, key: '{key}', value: u8, ttl: 1h }}");
        let (a, b) = (entry(a), entry(b));
        let script = format!("{{ keys: {{ {keys} }}, lua: return 1 }}");
        let registry = format!(
            "version: 1\nname: t\n{top}\nentries: {{ a: {a}, b: {b} }}\nscripts: {{ s: {script} }}"
        );
        Project::with(&registry).run("check")
    };
    for (a, b, keys) in [
        ("a:{id}", "b:{id}", "a: a, b: b"),
        ("a:{{{id}}}", "b:{id}", "a: a, b: b"),
        ("{{x}}:{id}", "{{y}}:{id}", "a: a, b: b"),
        ("{{}}a:{id}", "{{}}b:{id}", "a: a, b: b"),
        ("a", "b", "a: a, b: b"),
        ("a:{id}", "b", "from: a, to: a"),
        ("a:{id}", "b", "all: list<a>"),
    ] {
        check("", a, b, keys).exits(1).says("cross-slot").says("`cluster: false`");
        check("cluster: false", a, b, keys).exits(0);
        check("prefix: '{{app}}:'", a, b, keys).exits(0);
    }
    for (a, b) in
        [("a:{{{id}}}", "b:{{{user}}}:{day}"), ("a:{id}", "{{a:{id}}}:b"), ("a", "{{a}}:{id}")]
    {
        check("", a, b, "a: a, b: b").exits(0);
    }
}

#[test]
fn a_number_keeps_its_fraction_where_the_result_has_an_f64() {
    let server = Redis::start();
    let eval = |returns: &str, lua: &str| {
        let lua =
            sent(&two_keys("role: kv, value: u8, ttl: 1m", &format!("returns: {returns}"), lua));
        redis::cmd("EVAL_RO").arg(lua).arg(0).clone()
    };
    let redis = &mut server.connection();
    assert_eq!(eval("f64", "return 0.1").query(redis), Ok(0.1));
    let record =
        eval("{ fields: { whole: u8, parts: list<f64?> } }", "return { 1.5, { 0.25, 2 } }");
    assert_eq!(record.query(redis), Ok((1, vec![0.25, 2.0])));
}

#[test]
fn a_stream_that_only_a_script_appends_to_is_trimmed_under_its_acl() {
    let server = Redis::start();
    for (retention, expected) in [
        ("retain: { len: 100 }", 100..=110),
        ("retain: { len: 100, lossy: true }, ttl: 1h, groups: { g: {} }", 100..=110),
        ("retain: { len: 100 }, groups: { \"it's\": {} }", 300..=300),
        ("retain: { age: 1h }", 0..=0),
    ] {
        // The ids say that the events were added in 1970.
        let append =
            "for n = 1, 3 do redis.call('XADD', KEYS[2], ARGV[1] .. '-' .. n, 'value', 1) end";
        let project = two_keys(
            &format!("role: stream, value: u8, {retention}"),
            "writes: [b], args: { time: u8 }",
            append,
        );
        let registry = project.read("schema/registry.yaml") + "\nservices: { api: { runs: [s] } }";
        let lua = sent(project.write("schema/registry.yaml", registry));
        let redis =
            &mut Client::open(grant(&server, &project, "api")).unwrap().get_connection().unwrap();
        server.run("FLUSHALL");
        for time in 1..=100 {
            redis::cmd("EVAL")
                .arg(&lua)
                .arg(&["2", "{t}a", "{t}b"])
                .arg(time)
                .arg(60_000)
                .exec(redis)
                .unwrap();
        }
        let len: u64 = server.call("XLEN {t}b");
        assert!(expected.contains(&len), "{len} with {retention}");
    }
    assert_eq!(denials(&server), 0);
}
