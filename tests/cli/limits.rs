//! Each stated limit, from both sides, and inputs that could exhaust the stack or take forever.

use std::fmt::Write;

use keyplan_testkit::Redis;

use crate::draft::{draft_of, fill};
use crate::support::{FLUX, Project};

const HEAD: &str = "version: 1\nname: t\n";

/// Checks the registry that `make` returns at the limit, and the one just past it.
#[track_caller]
fn holds_up_to(limit: usize, cause: &str, make: impl Fn(usize) -> String) {
    Project::with(&format!("{HEAD}{}", make(limit))).run("check").exits(0);
    Project::with(&format!("{HEAD}{}", make(limit + 1)))
        .run("check")
        .exits(1)
        .says("error[limit]")
        .says(cause);
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).fold(String::new(), |mut text, n| (writeln!(text, "  {}", line(n)), text).1)
}

#[test]
fn yaml_size() {
    holds_up_to(16 << 20, "16 MiB", |size| format!("#{}", "x".repeat(size - HEAD.len() - 1)));
}

#[test]
fn yaml_nesting() {
    holds_up_to(64, "64 deep", |depth| {
        format!("x-deep: {}{}", "[".repeat(depth - 1), "]".repeat(depth - 1))
    });
}

#[test]
fn entries() {
    holds_up_to(20_000, "20,000 entries", |count| {
        format!(
            "entries:\n{}",
            lines(count, |n| format!("e{n}: {{ role: external, key: 'e{n}:{{id}}' }}"))
        )
    });
}

#[test]
fn types_in_one_long_chain() {
    let chain = |count: usize, link: &str| {
        lines(count, |n| {
            format!(
                "T{n}: {}",
                if n + 1 < count { link.replace('@', &format!("T{}", n + 1)) } else { "u8".into() }
            )
        })
    };
    for link in ["@", "{ fields: { next: '@?' } }"] {
        holds_up_to(20_000, "20,000 types", |count| format!("types:\n{}", chain(count, link)));
    }
    holds_up_to(128, "128 deep", |depth| {
        format!("types:\n{}", chain(depth + 1, "{ fields: { next: @ } }"))
    });
}

#[test]
fn patterns() {
    let entry =
        |key: String| format!("entries: {{ e: {{ role: kv, key: '{key}', value: u8, ttl: 1h }} }}");
    holds_up_to(4096, "4096 bytes", |len| entry("k".repeat(len)));
    holds_up_to(16, "16 parameters", |count| {
        entry((0..count).map(|n| format!("{{p{n}}}:")).collect())
    });
}

#[test]
fn services_and_shared_parameters() {
    holds_up_to(20_000, "20,000", |count| {
        format!("services:\n{}", lines(count, |n| format!("s{n}: {{}}")))
    });
    holds_up_to(20_000, "20,000", |count| {
        format!("params:\n{}", lines(count, |n| format!("p{n}: u8")))
    });
}

#[test]
fn type_expressions_and_defaults() {
    holds_up_to(32, "32 deep", |depth| {
        format!("types: {{ T: {}u8{} }}", "list<".repeat(depth), ">".repeat(depth))
    });
    // The limit counts the JSON form, with its quotes.
    let default = |size: usize| {
        let field = format!("a: {{ type: string, default: {} }}", "x".repeat(size - 2));
        Project::with(&format!("{HEAD}types: {{ T: {{ fields: {{ {field} }} }} }}")).run("check")
    };
    default(64 << 10).exits(0);
    default((64 << 10) + 1).exits(1).says("larger than 64 KiB");
}

#[test]
fn aliases() {
    holds_up_to(63, "64 MiB", |count| {
        format!("x-a: &a {}\nx-b: [{}]", "x".repeat(1 << 20), "*a, ".repeat(count))
    });
}

#[test]
fn durations() {
    let check = |ttl| {
        let entry = format!("entries: {{ e: {{ role: kv, key: e, value: u8, ttl: {ttl} }} }}");
        Project::with(&format!("{HEAD}{entry}")).run("check")
    };
    for (within, past, cause) in
        [("1ms", "999us", "whole milliseconds"), ("1000years", "1001years", "1000 years")]
    {
        check(within).exits(0);
        check(past).exits(1).says(cause);
    }
}

#[test]
fn types_that_double_at_each_level_do_not_blow_up_the_inventory() {
    let types = lines(100, |n| format!("T{n}: {{ fields: {{ a: T{0}, b: T{0} }} }}", n + 1));
    let project = Project::with(&format!("{HEAD}types:\n{types}  T100: u8\n"));
    project.run("gen").exits(0);
    assert!(project.read("schema/INVENTORY.md").len() < 100_000);
}

#[test]
fn thousands_of_overlaps_give_a_bounded_report() {
    let entries =
        lines(3000, |n| format!("e{n}: {{ role: kv, key: 'same:{{id}}', value: u8, ttl: 1h }}"));
    let rules = Project::with(&format!("{HEAD}entries:\n{entries}"))
        .run("check --format json")
        .exits(1)
        .rules();
    assert!(rules.len() <= 100 && rules.iter().all(|rule| rule == "overlap"));
}

#[test]
fn an_ambiguous_external_pattern_is_matched_without_exponential_work() {
    let key: String = (0..16).map(|n| format!("{{p{n}}}-")).collect();
    let project =
        Project::with(&format!("{HEAD}entries: {{ e: {{ role: external, key: '{key}!' }} }}"));
    // There are about 10^26 ways to split either key, so an answer at all shows that few were tried.
    let start = format!("a{}", "-".repeat(300));
    project.run(&format!("explain {start}!")).exits(0).says("external");
    project.run(&format!("explain {start}?-!x")).exits(1).says("no entry owns the key");
}

#[test]
fn scripts() {
    holds_up_to(20_000, "20,000 scripts", |count| {
        format!("scripts:\n{}", lines(count, |n| format!("s{n}: {{ lua: return 1 }}")))
    });
}

#[test]
fn lua_in_all_files() {
    let check = |size: usize, count| {
        let scripts = lines(count, |n| format!("s{n}: {{ file: {}.lua }}", n.min(1)));
        let project = Project::with(&format!("{HEAD}scripts:\n{scripts}"));
        project.write("schema/0.lua", "return 1");
        project.write("schema/1.lua", format!("return 1--{}", "x".repeat(size - 18)));
        project.run("check --format json")
    };
    check(16 << 20, 2).exits(0);
    for count in [2, 20_000] {
        assert_eq!(check((16 << 20) + 1, count).exits(1).says("16 MiB of Lua").rules(), ["limit"]);
    }
}

#[test]
fn a_long_chain_of_lists_is_compared() {
    let types = lines(19_999, |n| format!("T{n}: list<list<list<list<T{}>>>>", n + 1));
    let registry = |last: &str| {
        format!(
            "{HEAD}types:\n{types}  T19999: {last}\nscripts: {{ s: {{ lua: return 1, returns: T0 }} }}"
        )
    };
    let project = Project::with(&registry("u8"));
    project
        .write("old.yaml", registry("bool"))
        .run("diff --against old.yaml")
        .exits(1)
        .says("s.returns");
}

/// Scans the source that `make` gives at the limit, and the one just past it. Each has a stray key.
#[track_caller]
fn is_scanned_up_to(limit: usize, name: &str, cause: &str, make: impl Fn(usize) -> String) {
    let project = Project::with(FLUX);
    assert_eq!(project.write(name, make(limit)).run("scan --format json").rules(), ["stray-key"]);
    let run = project.write(name, make(limit + 1)).run("scan --format json").says(cause);
    assert_eq!(run.rules(), ["unreadable-source"]);
}

#[test]
fn source_files() {
    const STRAY: &str = "fn f() { format!(\"user:{id}:flux\"); }";
    is_scanned_up_to(16 << 20, "a.rs", "16 MiB", |size| {
        format!("const A: &str = \"{}\";{STRAY}", "x".repeat(size - STRAY.len() - 19))
    });
    is_scanned_up_to(256, "a.rs", "256 deep", |depth| {
        format!("m!{}{};{STRAY}", "(".repeat(depth), ")".repeat(depth))
    });
    is_scanned_up_to(50_000, "a.ts", "50,000 tokens", |tokens| {
        format!("{}a; f(`user:${{id}}:flux`)", "!".repeat(tokens - 1))
    });
}

#[test]
fn the_value_that_is_explained() {
    let project = Project::with(&format!(
        "{HEAD}entries:\n  s: {{ role: kv, key: s, value: string, ttl: 1h, max_size: 1kB }}\n  \
         h: {{ role: kv, key: h, structure: hash, value: map<u8>, ttl: 1h, max_size: 1kB }}"
    ));
    project.write("v", "x".repeat(1000)).run("explain s --value v").exits(0);
    project.write("v", "x".repeat(1001)).run("explain s --value v").exits(1).says("1000 bytes");

    // The `max_size` of a map is that of each item.
    let fields: Vec<_> = (0..2000).map(|n| format!("\"f{n}\": 1")).collect();
    project.write("v", format!("{{{}}}", fields.join(","))).run("explain h --value v").exits(0);
    let padded = |size: usize| format!("{{\"f\":1}}{}", " ".repeat(size - 7));
    project.write("v", padded(64 << 20)).run("explain h --value v").exits(0);
    project.write("v", padded((64 << 20) + 1)).run("explain h --value v").exits(2).says("64MiB");
}

#[test]
fn the_value_that_an_audit_reads() {
    let entries = "entries: { e: { role: kv, key: e, value: u8, ttl: none, source: none } }";
    let (server, project) = (Redis::start(), Project::with(&format!("{HEAD}{entries}")));
    let audit = |size: usize| {
        fill(&server, [format!("SET\te\t{}", "x".repeat(size))]);
        project.run(&format!("audit --url {}", server.url()))
    };
    audit(4 << 20).exits(1).says("invalid-value");
    audit((4 << 20) + 1).exits(0).says("too large to read (over 4MiB)");
}

#[test]
fn the_key_that_is_drafted() {
    for (size, outcome) in [(4096, "drafted 1 entry"), (4097, "a key over 4096 bytes")] {
        let server = Redis::start();
        fill(&server, [format!("SET\tlong:{}\t1", "x".repeat(size - 5))]);
        Project::empty().run(&format!("init --from {}", server.url())).exits(0).says(outcome);
    }
}

/// The draft for three keys that hold `json`.
fn draft_for(json: &str) -> String {
    draft_of((0..3).map(|n| format!("SET\titem:{n}\t{json}")))
}

/// An object of `count` fields, the first of which hold `inner`.
fn object(count: usize, inner: &[String]) -> String {
    let value = |n: usize| inner.get(n).map_or(["1", "true"][n % 2], String::as_str);
    let fields: Vec<_> = (0..count).map(|n| format!("\"name{n}\":{}", value(n))).collect();
    format!("{{{}}}", fields.join(","))
}

#[test]
fn the_fields_that_are_drafted() {
    assert!(draft_for(&object(100, &[])).contains("name99: bool"));
    assert!(draft_for(&object(101, &[])).contains("value: json"));

    let in_all = |count: usize| {
        let inner = [100, 100, 100, count - 305].map(|fields| object(fields, &[]));
        draft_for(&object(5, &inner))
    };
    assert!(in_all(400).contains("name4: i64"));
    assert!(in_all(401).contains("value: json"));

    let nested = |depth| draft_for(&format!("{}1{}", "[".repeat(depth), "]".repeat(depth)));
    assert!(nested(6).contains("list<list<list<list<list<list<i64>>>>>>"));
    assert!(nested(7).contains("list<list<list<list<list<list<json>>>>>>"));
}

#[test]
fn the_groups_and_libraries_that_are_drafted() {
    for (groups, undeclared) in [(50, 0), (51, 1)] {
        let (server, project) = (Redis::start(), Project::empty());
        // Each stream has 47 groups that all share, and one of its own.
        let streams = (47..groups).flat_map(|own| (0..47).chain([own]).map(move |n| (own, n)));
        fill(
            &server,
            streams.map(|(own, n)| format!("XGROUP\tCREATE\tlog:{own}\tg{n:02}\t$\tMKSTREAM")),
        );
        project.run(&format!("init --from {}", server.url())).exits(0);
        let rules = project.run(&format!("audit --format json --url {}", server.url())).rules();
        assert_eq!(rules, vec!["undeclared-group"; undeclared]);
    }
    for queues in [64, 65] {
        let draft = draft_of((0..queues).map(|n| format!("HSET\tq{n}:meta\topts.maxLenEvents\t1")));
        assert_eq!(draft.matches("another library's keys").count(), 64);
    }
}

#[test]
fn rates_and_locks() {
    let check = |settings: &str| {
        Project::with(&format!("{HEAD}entries: {{ e: {{ key: e, {settings} }} }}")).run("check")
    };
    for (settings, within, past, cause) in [
        ("role: limit, rate: @/1s", "1", "0", "at least 1"),
        ("role: limit, rate: @/1s", "1000000000000", "1000000000001", "1,000,000,000,000"),
        ("role: limit, rate: 1/1s, burst: @", "1000000000000", "1000000000001", "1,000,000,000"),
        ("role: lock, ttl: @", "100ms", "99ms", "100ms"),
    ] {
        check(&settings.replace('@', within)).exits(0);
        check(&settings.replace('@', past)).exits(1).says(cause);
    }
}

#[test]
fn examples_and_the_type_int() {
    let check = |ty: &str, example: String| {
        let types = format!("types: {{ T: {{ type: {ty}, example: {example} }} }}");
        Project::with(&format!("{HEAD}{types}")).run("check")
    };
    // The limit counts the JSON form, with its quotes.
    check("string", "x".repeat((64 << 10) - 2)).exits(0);
    check("string", "x".repeat((64 << 10) - 1)).exits(1).says("larger than 64 KiB");
    for sign in ["", "-"] {
        check("int", format!("{sign}9007199254740991")).exits(0);
        check("int", format!("{sign}9007199254740992")).exits(1).says("9007199254740991");
    }
}

#[test]
fn the_schema_that_is_imported() {
    let import = |size: usize| {
        let schema = r#"{ "properties": { "a": { "type": "string" } } }"#;
        let padded = schema.to_owned() + &" ".repeat(size - schema.len());
        Project::empty().write("a.json", padded).run("import a.json")
    };
    import(16 << 20).exits(0);
    import((16 << 20) + 1).exits(2).says("larger than 16 MiB");
}
