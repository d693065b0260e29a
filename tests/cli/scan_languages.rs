//! What `scan` finds is the same in every language, and never shrinks when it reads more files.

use crate::scan::{SHOP, files};
use crate::support::Project;

const EXTENSIONS: [&str; 3] = [".rs", ".ts", ".py"];

/// Each program begins with `==== name`. Its lines that begin with `= ` list its findings.
fn programs() -> impl Iterator<Item = &'static str> {
    include_str!("../sources/programs.txt").split("==== ").skip(1)
}

/// The rule and the pattern of each finding in `folder`, in order. Only Rust has `raw-client` at
/// imports, so that rule is left out.
fn findings(project: &Project, folder: &str) -> Vec<String> {
    let report = project.run("scan --format json").json();
    let all = report["findings"].as_array().unwrap().iter();
    let own: Vec<_> = all.filter(|it| it["file"].as_str().unwrap().starts_with(folder)).collect();
    assert!(own.iter().any(|it| it["rule"] == "raw-client"), "{report:#}");
    let describe = |it: &&serde_json::Value| {
        let [rule, pattern] = ["rule", "pattern"].map(|name| it[name].as_str().unwrap_or_default());
        (rule != "raw-client").then(|| format!("{rule} {pattern}").trim().to_owned())
    };
    let mut findings: Vec<_> = own.iter().filter_map(describe).collect();
    findings.sort();
    findings
}

#[test]
fn a_program_has_the_same_findings_in_each_language_alone_and_among_others() {
    for extension in EXTENSIONS {
        let (together, mut all_expected) = (Project::with(SHOP), Vec::new());
        for (index, program) in programs().enumerate() {
            let (head, sources) = program.split_at(program.find("//// ").unwrap());
            let mut expected: Vec<_> =
                head.lines().filter_map(|it| it.strip_prefix("= ")).collect();
            expected.sort_unstable();
            let alone = Project::with(SHOP);
            for (path, text) in files(sources).filter(|(path, _)| path.ends_with(extension)) {
                alone.write(path, text);
                together.write(&format!("p{index}/{path}"), text);
            }
            assert_eq!(findings(&alone, ""), expected, "{extension}: {head}");
            all_expected.push(expected);
        }
        for (index, expected) in all_expected.iter().enumerate() {
            assert_eq!(&findings(&together, &format!("p{index}/")), expected, "{extension}");
        }
    }
}

/// A program whose function `f0` reads its `key`, and whose other functions are `(name, body)`.
fn with_functions(extension: &str, read: &str, functions: &[(String, String)]) -> Project {
    let function = |name: &str, body: &str| match extension {
        ".rs" => format!("fn {name}(c: &mut redis::Connection, key: &str) {{ {body}; }}\n"),
        ".py" => format!("def {name}(c: Redis, key): {}\n", body.replace("format!(", "(f")),
        _ => {
            let body = body.replace("format!(\"", "(`").replace("{key}\")", "${key}`)");
            format!("function {name}(c: Redis, key: string) {{ {body}; }}\n")
        }
    };
    let import = match extension {
        ".rs" => "use redis::Commands;\n",
        ".py" => "from redis import Redis\n",
        _ => "import Redis from 'ioredis';\n",
    };
    let others: String = functions.iter().map(|(name, body)| function(name, body)).collect();
    let project = Project::with(SHOP);
    project.write(&format!("a{extension}"), import.to_owned() + &function("f0", read) + &others);
    project
}

#[test]
fn every_caller_of_a_wrapper_has_its_finding() {
    let callers: Vec<_> =
        (0..400).map(|n| (format!("g{n}"), format!("f0(c, \"k:n{n}\")"))).collect();
    for extension in EXTENSIONS {
        let found = findings(&with_functions(extension, "c.get(key)", &callers), "");
        assert_eq!(found.iter().filter(|it| it.starts_with("undeclared-key k:n")).count(), 400);
    }
}

#[test]
fn a_key_keeps_its_text_through_many_layers_of_callers() {
    // Each layer calls the one below twice, so there are 2^30 ways down.
    let layer = |n: usize| (format!("f{n}"), format!("f{0}(c, key); f{0}(c, key)", n - 1));
    let mut layers: Vec<_> = (1..=30).map(layer).collect();
    layers.push(("main".into(), "f30(c, format!(\"basket:{key}\"))".into()));
    for extension in EXTENSIONS {
        let project = with_functions(extension, "c.get(format!(\"app:{key}\"))", &layers);
        assert_eq!(findings(&project, ""), ["stray-key app:basket:{key}"], "{extension}");
    }
}

#[test]
fn a_client_that_is_never_seen_to_send_is_a_warning_until_it_is_named() {
    for (path, source) in [
        ("a.ts", "import Redis from 'ioredis';\nregister(Redis);\ncache.get(`shop:${id}`);"),
        ("a.py", "import redis\nregister(redis)\ncache.get(f'shop:{id}')"),
        ("a.rs", "use redis::Client;\nfn f() { cache.get(format!(\"shop:{id}\")); }"),
    ] {
        let project = Project::with(SHOP);
        let run = project.write(path, source).run("scan").exits(0).says("[incomplete-scan]");
        run.says("no command was recognised").says("scan: { clients:");
        project.write("schema/registry.yaml", format!("{SHOP}scan: {{ clients: [cache] }}"));
        let run = project.run("scan").exits(1).says("the key `shop:{id}`");
        assert!(!run.stderr.contains("incomplete-scan"), "{run:?}");
    }
}

#[test]
fn a_command_on_an_unknown_object_is_a_warning() {
    let source = "import Redis from 'ioredis';\nnew Redis().get(a);\nthing.hgetall(name);";
    let run = Project::with(SHOP).write("a.ts", source).run("scan --format json").exits(1);
    assert_eq!(run.rules(), ["raw-client", "incomplete-scan"]);
}
