//! `keyplan scan`, and the scan in `Build`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

use keyplan_runtime::v3::catalogue::table;

use crate::compiles::{BUILD, Crate};
use crate::support::{FLUX, Project, ROOT, Run, keyplan, real_registries};

pub const SHOP: &str = include_str!("../sources/shop.yaml");
const FLOWS: &str = include_str!("../sources/flows.txt");

/// In a fixture, `//// path` begins a file.
pub fn files(fixture: &str) -> impl Iterator<Item = (&str, &str)> {
    fixture.split("//// ").filter_map(|file| file.split_once('\n'))
}

pub fn project(registry: &str, fixture: &str) -> Project {
    let project = Project::with(registry);
    files(fixture).for_each(|(path, text)| _ = project.write(path, text));
    project
}

/// A line that ends in `//~ rule` has those findings, and no other line has any.
#[track_caller]
fn assert_marks(registry: &str, fixture: &str) {
    let mut expected = BTreeSet::new();
    let plain = project(registry, fixture);
    let (windows, old_mac) = (Project::with(registry), Project::with(registry));
    for (path, text) in files(fixture) {
        old_mac.write(path, text.replace('\n', if path.ends_with(".toml") { "\n" } else { "\r" }));
        windows.write(path, format!("\u{feff}{}", text.replace('\n', "\r\n")));
        for (line, text) in (1..).zip(text.lines()) {
            let rules = text.split_once("//~ ").into_iter().flat_map(|(_, rules)| rules.split(' '));
            expected.extend(rules.map(|rule| format!("\"{path}\":{line} \"{rule}\"")));
        }
    }
    for project in [plain, windows, old_mac] {
        let report = project.run("scan --format json").exits(1).json();
        let findings = report["findings"].as_array().unwrap().iter();
        let found: BTreeSet<_> =
            findings.map(|it| format!("{}:{} {}", it["file"], it["line"], it["rule"])).collect();
        let (missed, false_alarms) = (&expected - &found, &found - &expected);
        assert!(expected == found, "missed {missed:#?}, false alarms {false_alarms:#?}");
    }
}

#[test]
fn each_way_of_spelling_a_key_is_found_and_no_lookalike() {
    assert_marks(FLUX, include_str!("../sources/marked.txt"));
}

#[test]
fn keys_are_followed_through_functions_fields_closures_and_wrappers() {
    assert_marks(SHOP, FLOWS);
}

#[test]
fn a_client_is_found_under_any_name_and_connecting_is_fine() {
    assert_marks(SHOP, include_str!("../sources/clients.txt"));
}

#[test]
fn a_finding_names_the_key_and_the_call_that_it_goes_to() {
    let run = project(SHOP, FLOWS).run("scan").exits(1);
    let run = run.says("the key `shop:cart:{id}`").says("it goes to `SET` at src/calls.rs:6");
    let run = run.says("`users` is the start of the key of `user_by_id`").says("`teams:{id}`");
    let run = run.says("the key `app:visits`").says("the key `{namespace}:dead`");
    assert_eq!(run.stderr.matches("the key `shop:cart:").count(), 1);
}

#[test]
fn a_package_without_redis_may_have_methods_of_the_same_names() {
    let source =
        r#"async fn f(conn: Db) { conn.hset("a", 1); conn.set(format!("a:{b}"), 1).await; }"#;
    let project = Project::with(SHOP);
    project.write("src/lib.rs", source).write("Cargo.toml", "[dependencies]\nsled = '1'");
    project.run("scan").exits(0);
    project.write("Cargo.toml", "[dependencies]\nbb8-redis = '1'").run("scan").exits(1);
}

#[test]
fn advice_names_an_operation_that_the_entry_has_or_else_scripts() {
    let others = "EXPIRE BRPOP BLPOP DEL INCR SETEX SETBIT PFADD LMOVE PERSIST XACK XTRIM XDEL";
    let commands = table::ALL.iter().map(|row| row.command()).chain(others.split(' '));
    let commands: BTreeSet<_> = commands.collect();
    let entries = ["Online", "UserById", "Login", "Retries", "Mail", "Hits", "Orders", "News"];
    let lines = entries.iter().flat_map(|entry| {
        commands.iter().map(move |name| format!("redis::cmd({name:?}).arg({entry}::new());\n"))
    });
    let project = Project::with(SHOP);
    project.write("src/lib.rs", format!("fn f() {{\n{}}}", lines.collect::<String>()));
    project.run("gen --rust keys.rs").exits(0);
    let generated = project.read("keys.rs");
    let report = project.run("scan --format json").json();
    let mut advice = BTreeSet::new();
    for finding in report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["rule"] == "raw-command" && it["entry"].is_string())
    {
        let [entry, message, help] =
            ["entry", "message", "help"].map(|it| finding[it].as_str().unwrap());
        let help = help.lines().next().unwrap();
        let name = entries.iter().find(|name| name.eq_ignore_ascii_case(&entry.replace('_', "")));
        let docs = generated.split_once(&format!("pub struct {} ", name.unwrap())).unwrap().0;
        let operations = docs.lines().rfind(|line| line.contains("Operations:")).unwrap();
        let named: Vec<_> =
            help.split('`').skip(1).step_by(2).filter(|name| *name != entry).collect();
        let exists = |name: &&str| *name == "scripts" || operations.contains(&format!("`{name}`"));
        assert!(!named.is_empty() && named.iter().all(exists), "{message}: {help}");
        advice.insert(format!(
            "{} {entry}: {}",
            message.split('`').nth(1).unwrap(),
            named.join(" ")
        ));
    }
    for start in [
        "EXPIRE login: touch",
        "EXPIRE mail: scripts",
        "BRPOP mail: pop_back",
        "INCR hits: add",
        "SETBIT login: scripts",
        "XACK orders: consumer",
    ] {
        assert!(advice.iter().any(|line| line.starts_with(start)), "{start} {advice:#?}");
    }
}

/// Cuts and splices the fixtures at random, as an editor's buffer is between two saves.
#[test]
fn half_written_code_causes_no_panic() {
    let (project, mut rng) = (Project::with(SHOP), fastrand::Rng::with_seed(18));
    let text = [FLOWS, include_str!("../sources/clients.txt")].concat().replace("//// ", "// ");
    let is_mark = |c: char| !c.is_alphanumeric() && c != '_';
    let pieces: Vec<_> = text.split_inclusive(is_mark).collect();
    let is_loose = |piece: &&str| !piece.contains(|c| "()[]{}\"/\n".contains(c));
    let loose: Vec<_> = pieces.iter().copied().filter(is_loose).collect();
    for n in 0..40 {
        let mut pick = |piece: &&str| match rng.u8(..8) {
            0 if is_loose(piece) => "".into(),
            1 => format!("{}{piece}", loose[rng.usize(..loose.len())]),
            _ => piece.to_string(),
        };
        project.write(&format!("src/f{n}.rs"), pieces.iter().map(&mut pick).collect::<String>());
    }
    assert!(project.run("scan --format json").exits(1).json()["scanned"].as_u64().unwrap() > 30);
}

#[test]
fn work_is_bounded_and_a_limit_that_is_reached_is_reported() {
    // Each link doubles the work, so only a limit ends this.
    let links =
        (0..300).map(|n| format!("fn k{n}(a: &str) -> String {{ k{0}(a) + &k{0}(a) }}\n", n + 1));
    let source = format!(
        "const A: &str = B; const B: &str = A;\nuse a::*; use b as a; use a as b;\n{}\
         fn f(c: C, key: &str) {{\nc.hget(k0(key), 1);\nc.hget(A, 1); f(c, key); f(c, &(key + key)); \
         c{}; }}",
        links.collect::<String>(),
        ".hset(key, 1)".repeat(1000),
    );
    let run = Project::with(SHOP).write("src/lib.rs", source).run("scan --format json").exits(0);
    assert_eq!(run.rules(), ["incomplete-scan"]);
    assert_eq!(run.says("too hard to trace").json()["findings"][0]["line"], 304);
}

const STRAY: &str = "pub fn key(id: u8) -> String {\n    format!(\"user:{id}:flux\")\n}\n";

#[test]
fn generated_and_ignored_files_are_skipped_and_a_broken_one_is_named() {
    let project = Project::with(FLUX);
    project.write(".git/HEAD", "").write(".gitignore", "/vendor\n").write("vendor/a.rs", STRAY);
    project.write("src/made.rs", format!("// @generated\n{STRAY}"));
    project.write("src/broken.rs", "fn f( {").write("src/latin.rs", b"// \xe9\n");
    let run = project.run("scan --format json").exits(0).says("broken.rs").says("latin.rs");
    assert_eq!(run.rules(), ["unreadable-source"; 2]);
    project.write("src/ok.rs", STRAY).run("scan").exits(1).says("src/ok.rs:2:").says("broken.rs");
    project.run("scan missing").exits(2).says("missing");
}

#[test]
fn no_nesting_exhausts_the_stack() {
    let project = Project::with(FLUX);
    let links = [
        "-",
        "(",
        "{",
        "|x| ",
        "a = ",
        "a + ",
        "a as A<",
        "&",
        "if a {} else ",
        "for S {} in ",
        "a.b().",
        "return ",
    ];
    for (n, link) in links.iter().enumerate() {
        for count in [100, 190, 250, 390, 20_000] {
            let closing = link.replace('(', ")").replace('{', "}").repeat(if link.len() == 1 {
                count
            } else {
                0
            });
            project.write(
                &format!("f{n}_{count}.rs"),
                format!("fn f() {{ {} a {closing} }}", link.repeat(count)),
            );
        }
    }
    project.run("scan").exits(0);
}

#[test]
fn a_pattern_that_is_nearly_all_parameter_flags_no_ordinary_string() {
    let project = Project::with(include_str!("../registries/celery.yaml"));
    let calm =
        r#"fn f() { g("queue", "unacked", format!("/{a}.{b}"), format!("{a}"), map.get("x")); }"#;
    project.write("src/lib.rs", calm).run("scan").exits(0);
    let stray = r#"fn f() { g(format!("celery-task-meta-{id}")); }"#;
    project.write("src/lib.rs", stray).run("scan").exits(1).says("TaskResult::new");
}

#[test]
fn dependencies_that_do_not_use_redis_raise_no_alarm() {
    let home = env::var_os("CARGO_HOME")
        .map_or_else(|| env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let indexes = fs::read_dir(home.join("registry/src")).unwrap();
    let packages = indexes.flat_map(|index| fs::read_dir(index.unwrap().path()).unwrap());
    // These are rich in paths, URLs, messages and format strings.
    let is_chosen = |name: &str| {
        ["url-", "ignore-", "tera-", "humantime-"].iter().any(|start| name.starts_with(start))
    };
    let folders: Vec<_> = packages
        .map(Result::unwrap)
        .filter(|package| is_chosen(&package.file_name().to_string_lossy()))
        .map(|package| package.path())
        .collect();
    assert!(folders.len() >= 4);
    let project = Project::empty();
    for registry in real_registries() {
        let mut scan = keyplan(project.path(""));
        Run::of(scan.args(["scan", "--registry"]).arg(registry).args(&folders)).exits(0);
    }
}

#[test]
fn the_example_crate_is_clean() {
    Run::of(keyplan(ROOT).args(["scan", "generated-example", "--deny-warnings"])).exits(0);
}

#[test]
fn a_stray_key_fails_the_build_unless_that_is_lowered() {
    let this = Crate::new("scanned", "2024", BUILD);
    let script = |option| {
        format!(
            "fn main() -> Result<(), keyplan::Error> {{ keyplan::Build::new(\"registry.yaml\"){option}.run() }}"
        )
    };
    this.write("build.rs", &script(""));
    this.write("registry.yaml", FLUX);
    this.write("src/lib.rs", "");
    this.cargo("check").exits(0);
    this.write("src/lib.rs", STRAY);
    this.cargo("check")
        .exits(101)
        .says("--> src/lib.rs:2:")
        .says("format!(\"user:{id}:flux\")")
        .says("UserFlux::new(&user_id)");
    this.write("build.rs", &script(".scan(keyplan::Scan::Warn)"));
    this.cargo("check").exits(0).says("[stray-key]");
}

#[test]
fn typescript_and_javascript_are_held_to_the_same_rules() {
    let fixture = include_str!("../sources/typescript.txt");
    assert_marks(FLUX, fixture);
    project(FLUX, fixture).run("scan").says("call `userFlux({ userId })`").says("`consume`");
}

#[test]
fn a_script_s_client_is_found_however_it_is_handed_around() {
    assert_marks(SHOP, include_str!("../sources/javascript.txt"));
}

#[test]
fn python_is_held_to_the_same_rules() {
    let fixture = include_str!("../sources/python.txt");
    assert_marks(SHOP, fixture);
    let run = project(SHOP, fixture).run("scan").says("call `user_by_id(id=id)`");
    let run = run.says("`# keyplan: allow(stray-key)").says("the key `shop:cart:{user_id}`");
    run.says("the key `tenant:{tenant}:seats`").says("the key `beat:due`");
}

#[test]
fn python_that_is_broken_or_very_deep_gets_a_warning_at_most() {
    let nested = |open: &str, close: &str, depth| open.repeat(depth) + "a" + &close.repeat(depth);
    for (open, close) in
        [("(", ")"), ("-", ""), ("a+", ""), ("", ".b()"), ("lambda:", ""), ("a if a else ", "")]
    {
        let project = Project::with(FLUX);
        project
            .write("a.py", nested(open, close, 3_000))
            .write("b.py", nested(open, close, 100_000));
        let run = project.write("c.py", "a = )").run("scan").exits(0);
        run.says("c.py:1:5").says("scanned 1 file");
    }
}

#[test]
fn findings_in_scripts_beside_rust_are_warnings_until_typescript_is_generated() {
    let project = project(FLUX, "//// a.rs\n//// web/a.js\nconst key = `user:${id}:flux`;");
    project.run("scan").exits(0).says("warning[stray-key]").says("once `output` has TypeScript");
    project.run("scan web").exits(1);
    project.run("gen --typescript web/keys.ts").exits(0);
    project.run("scan").exits(1).says("web/a.js");
}

#[test]
fn a_script_that_is_broken_or_very_deep_gets_a_warning_at_most() {
    let nested = |open: &str, close: &str, depth| open.repeat(depth) + "a" + &close.repeat(depth);
    let shapes = [
        ("(", ")"),
        ("[", "]"),
        ("!", ""),
        ("a+", ""),
        ("", ".b()"),
        ("a=>", ""),
        ("if(a)b;else ", ""),
        ("`${", "}`"),
    ];
    for (open, close) in shapes {
        let project = Project::with(FLUX);
        project
            .write("a.ts", nested(open, close, 3_000))
            .write("b.ts", nested(open, close, 100_000));
        project
            .write("c.ts", "let a = ;")
            .run("scan")
            .exits(0)
            .says("c.ts:1:9")
            .says("scanned 1 file");
    }
}

#[test]
fn a_script_is_read_whatever_its_strings_hold_and_without_semicolons() {
    for source in [
        format!("a = {}1", "';' + ".repeat(60_000)),
        format!("a = {}1{}", "[']', ".repeat(20_000), "]".repeat(20_000)),
        format!("a{}", "()".repeat(20_000)),
        (0..20_000).map(|n| format!("export const a{n} = 1\n")).collect(),
    ] {
        Project::with(FLUX).write("a.js", source).run("scan").exits(0).says("scanned 1 file");
    }
}

#[test]
fn a_renamed_cmd_is_known_however_often_it_is_called() {
    let calls = "send(\"PING\");\n".repeat(5000);
    let source =
        format!("use redis::cmd as send;\nfn f() {{ {calls} send(\"GET\").arg(\"a:b\"); }}");
    Project::with(SHOP).write("a.rs", source).run("scan").exits(1).says("the key `a:b`");
}
