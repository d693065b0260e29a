//! `keyplan diff`: one case for each kind of change.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{FLUX, Project, ROOT, Run, assert_matches_file, real_registries};

pub fn compare(old: &str, new: &str) -> Value {
    let project = Project::with(new);
    project.write("old.yaml", old);
    project.run("diff --against old.yaml --format json --fail-on never").exits(0).json()
}

/// Each change as `path verdict`.
fn summary(diff: &Value) -> String {
    let changes = diff["changes"].as_array().unwrap().iter();
    let lines = changes.map(|change| {
        let [path, verdict] = ["path", "verdict"].map(|name| change[name].as_str().unwrap_or(""));
        format!("{path} {verdict}").trim().to_owned()
    });
    lines.collect::<Vec<_>>().join(", ")
}

/// Puts the old and the new text of each case in the place of `@`.
#[track_caller]
fn assert_cases(template: &str, cases: &[(&str, &str, &str)]) {
    let wrong = cases.iter().filter_map(|(old, new, expected)| {
        let [before, after] =
            [old, new].map(|text| format!("version: 1\nname: t\n{}", template.replace('@', text)));
        let found = summary(&compare(&before, &after));
        (found != *expected).then(|| format!("{old} -> {new}: `{found}`, not `{expected}`\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

const EXPIRING: &str = "entries: { e: { role: kv, key: e, value: T, ttl: 1h } }\n";

fn assert_types(template: &str, cases: &[(&str, &str, &str)]) {
    assert_cases(&format!("{EXPIRING}types: {{ {template} }}"), cases);
}

#[test]
fn fields() {
    assert_types(
        "T: { fields: { a: u8, @ } }",
        &[
            ("", "b: u8", "b writers-first"),
            ("", "b: 'u8?'", "b safe"),
            ("", "b: { type: u8, default: 1 }", "b safe"),
            ("b: u8", "", "b readers-first"),
            ("b: 'u8?'", "", "b safe"),
            ("b: u8", "b: 'u8?'", "b readers-first"),
            ("b: 'u8?'", "b: u8", "b writers-first"),
            ("b: u8", "b: string", "b breaking"),
            ("b: u8", "c: u8", "breaking, c writers-first, b readers-first"),
            ("b: u8", "b: list<u8>", "b breaking"),
            ("b: list<u8>", "b: list<u16>", "b[*] readers-first"),
            ("b: map<u16>", "b: map<u8>", "b[*] writers-first"),
            ("b: u8", "b: json", "b readers-first"),
            ("b: u8", "b: { type: u8, sensitive: true }", ""),
            ("b: 'uuid?'", "b: { type: 'uuid?', none_as: empty }", "b readers-first"),
        ],
    );
    assert_types(
        "T: { unknown_fields: reject, fields: { a: u8, @ } }",
        &[("", "b: 'u8?'", "b readers-first"), ("b: 'u8?'", "", "b writers-first")],
    );
}

#[test]
fn what_is_accepted_but_misread_is_breaking() {
    assert_types(
        "T: { fields: { a: u8, @ } }",
        &[
            (
                "b: { type: u8, default: 0 }",
                "c: { type: u8, default: 0 }",
                "c breaking, c safe, b safe",
            ),
            (
                "vat_id: 'u8?'",
                "z: 'bool?', vatId: 'u8?'",
                "vatId breaking, z safe, vatId safe, vat_id safe",
            ),
            ("b: 'u8?'", "c: 'bool?'", "c safe, b safe"),
            ("b: u8", "b: { type: u8, rust_name: c }", "safe"),
            (
                "b: u8, c: u8",
                "b: { type: u8, rust_name: c }, c: { type: u8, rust_name: b }",
                "breaking, breaking",
            ),
        ],
    );
    let swapped = "{ usd: { rust_name: Eur }, eur: { rust_name: Usd } }";
    assert_types("T: { enum: @ }", &[("[usd, eur]", swapped, "breaking, breaking")]);
    assert_cases(
        "entries: { e: { role: kv, key: e, structure: set, value: T, ttl: none } }\ntypes: { T: { fields: { @ } } }",
        &[
            ("a: u8, b: u8", "b: u8, a: u8", "breaking"),
            ("a: u8", "a: u8, b: { type: u8, default: 0 }", "b breaking"),
            ("a: u8, b: u8", "a: u8", "b breaking"),
            ("a: 'u8?'", "a: { type: 'u8?', none_as: 'null' }", "a breaking"),
            ("a: u8", "a: f64", "a breaking"),
            ("a: u8", "a: u16", "a readers-first"),
        ],
    );
    assert_cases(
        "x-: &m { role: meter, ttl: 1h, source: none }\nentries: { @ }",
        &[
            (
                "a: { <<: *m, key: 'x:{from}:{to}' }",
                "a: { <<: *m, key: 'x:{to}:{from}' }",
                "key breaking",
            ),
            (
                "a: { <<: *m, key: x }, b: { <<: *m, key: y }",
                "a: { <<: *m, key: y }, b: { <<: *m, key: x }",
                "rust_name breaking, rust_name breaking",
            ),
        ],
    );
}

#[test]
fn constraints() {
    assert_types(
        "T: { fields: { a: { type: @ } } }",
        &[
            ("u8", "u16", "a readers-first"),
            ("u8", "i8", "a breaking"),
            ("u8", "u16, max: 255", "a safe"),
            ("u8", "u8, min: 1", "a writers-first"),
            ("u8", "f64", "a readers-first"),
            ("f64, max: 1", "f64, max: 2", "a readers-first"),
            ("string", "string, max_len: 9", "a writers-first"),
            ("uuid", "string", "a readers-first"),
            ("string, pattern: '[a-c]+'", "string, pattern: '[a-z]+'", "a readers-first"),
            ("string, pattern: '[a-c]+'", "string, pattern: '[b-d]+'", "a breaking"),
            ("list<u8>", "list<u8>, max_len: 3", "a writers-first"),
        ],
    );
}

#[test]
fn enums_and_unions() {
    assert_types(
        "T: { enum: [@] }",
        &[
            ("a", "a, b", "readers-first"),
            ("a, b", "a", "writers-first"),
            ("a, b", "a, c", "breaking"),
            ("a, b", "b, a", ""),
        ],
    );
    assert_types(
        "T: { tag: @ }",
        &[
            ("t, variants: { a: {} }", "t, variants: { a: {}, b: {} }", "readers-first"),
            ("t, variants: { a: {}, b: {} }", "t, variants: { a: {} }", "writers-first"),
            ("t, variants: { a: {} }", "u, variants: { a: {} }", "breaking"),
            (
                "t, fields: { n: u8 }, variants: { a: {} }",
                "t, variants: { a: { fields: { n: u8 } } }",
                "",
            ),
            (
                "t, variants: { a: {} }",
                "t, variants: { a: { fields: { n: u8 } } }",
                "n writers-first",
            ),
        ],
    );
}

#[test]
fn recursive_and_extern_types() {
    let tree = "T: { fields: { n: u8, more: list<T> } }";
    assert_types(
        "@",
        &[
            (tree, "T: { fields: { n: u16, more: list<T> } }", "n readers-first"),
            (
                tree,
                "T: { fields: { n: u8, more: list<U> } }, U: { fields: { n: u8, more: list<T> } }",
                "more[*] safe",
            ),
            ("T: { extern: crate::A }", "T: { extern: crate::A }", ""),
            ("T: { extern: crate::A }", "T: { extern: crate::B }", "breaking"),
            ("T: { extern: crate::A }", "T: { extern: crate::A, codec: crate::C }", "breaking"),
        ],
    );
}

#[test]
fn patterns_and_parameters() {
    assert_cases(
        "entries: { e: { role: kv, value: u8, ttl: 1h, key: @ } }",
        &[
            ("'a:{x}'", "'b:{x}'", "key breaking"),
            ("'a:{x}'", "'a:{y}'", ""),
            ("'a:{x}'", "'a:{x}', params: { x: u64 }", "{x} breaking"),
            ("'a:{x}', params: { x: u64 }", "'a:{x}'", "{x} safe"),
            ("a", "a, rust_name: Other", "rust_name safe"),
        ],
    );
    let plain = "e: { role: kv, value: u8, ttl: 1h, key: 'a:{x}' }";
    let yielding = "e: { role: kv, value: u8, ttl: 1h, key: 'a:{x}', yields_to: [f] }, \
        f: { role: kv, value: u8, ttl: 1h, key: 'a:b' }";
    assert_cases("entries: { @ }", &[(plain, yielding, "yields_to breaking, safe")]);
    assert_cases(&format!("@\nentries: {{ {plain} }}"), &[("", "prefix: 'v2:'", "key breaking")]);
}

#[test]
fn roles_structures_encodings_and_ttls() {
    assert_cases(
        "entries: { e: { key: e, source: A table, role: @ } }",
        &[
            ("kv, value: u8, ttl: 1h", "cache, value: u8, ttl: 1h", "role breaking"),
            (
                "kv, value: u8, ttl: 1h",
                "kv, value: u8, ttl: 1h, structure: set",
                "structure breaking",
            ),
            (
                "kv, value: string, ttl: 1h",
                "kv, value: string, ttl: 1h, encoding: json",
                "breaking",
            ),
            ("kv, value: u8, ttl: 1h", "kv, value: u8, ttl: 2h", "ttl safe"),
            ("kv, value: u8, ttl: 1h", "kv, value: u8, ttl: 60m", ""),
            ("kv, value: u8, ttl: 1h", "kv, value: u8, ttl: none", "ttl safe"),
            ("kv, value: u8, ttl: none", "kv, value: u8, ttl: 1h", "ttl breaking"),
            ("kv, value: u8, ttl: 1h", "kv, value: u8, ttl: 1h, default: 1", "default safe"),
            ("kv, value: u16, ttl: none", "kv, value: u8, ttl: none", "breaking"),
            ("cache, value: u16, ttl: 1h", "cache, value: u8, ttl: 1h", "writers-first"),
            ("meter, ttl: 1h", "meter, ttl: 1h, dedupe: 1m", "dedupe safe"),
        ],
    );
    let kept = "kept: { role: kv, key: kept, value: u8, ttl: none }";
    assert_cases(
        "entries: { a: { role: kv, key: a, value: u8, ttl: 1h }, @ }",
        &[
            ("", kept, "safe"),
            (kept, "", "breaking"),
            ("brief: { role: kv, key: brief, value: u8, ttl: 1h }", "", "safe"),
        ],
    );
}

#[test]
fn retention_and_groups() {
    assert_cases(
        "entries: { e: { role: stream, key: e, value: u8, source: none, retain: @ } }",
        &[
            ("{ len: 10 }", "{ len: 20 }", "retain safe"),
            ("{ len: 10 }", "all", "retain safe"),
            ("all", "{ age: 1d }", "retain breaking"),
            ("{ len: 10 }", "{ len: 10, lossy: true }", "retain breaking"),
            ("all", "all, groups: { g: {} }", "groups.g safe"),
            ("all, groups: { g: {} }", "all", "groups.g safe"),
            ("all, groups: { g: {} }", "all, groups: { g: { max_attempts: 2 } }", "groups.g safe"),
        ],
    );
}

#[test]
fn services_and_tracking_prefixes() {
    assert_cases(
        "entries:\n  a: { role: kv, key: 'a:{x}', value: u8, ttl: 1h }\n  \
         b: { role: kv, key: 'b:{x}', value: u8, ttl: 1h }\nservices: { @ }",
        &[
            ("s: { reads: [a] }", "s: { reads: [a, b] }", "reads safe"),
            ("s: { reads: [a] }", "s: { reads: [a], writes: [b] }", "writes safe"),
            ("s: { reads: [a] }", "s: { reads: [a] }, t: { reads: [b] }", "safe"),
            (
                "s: { reads: [a, b], near_cache: { entries: [a] } }",
                "s: { reads: [a, b], near_cache: { entries: [a, b] } }",
                "near_cache.entries safe, near_cache.prefixes safe",
            ),
        ],
    );
}

#[test]
fn order_files_and_descriptions_are_not_on_the_wire() {
    for path in real_registries() {
        let text = std::fs::read_to_string(path).unwrap();
        assert_eq!(
            summary(&compare(&text, &text.replace("description: A ", "description: One "))),
            ""
        );
    }
    let (head, rest) = FLUX.split_once("entries:\n").unwrap();
    let (entries, services) = rest.split_once("services:\n").unwrap();
    let reversed: Vec<_> = entries.rsplit("\n\n").collect();
    let project = Project::with(&format!("{head}include: [moved.yaml]\nservices:\n{services}"));
    project.write("schema/moved.yaml", format!("entries:\n{}", reversed.join("\n\n")));
    project.write("old.yaml", FLUX);
    project
        .run("diff --against old.yaml --fail-on ordered")
        .exits(0)
        .says("nothing changes on the wire");
    project
        .run("diff --against old.yaml --format markdown")
        .says("\nNothing changes on the wire.\n");
}

#[test]
fn the_deploy_order_names_services_and_the_wait() {
    let old = "version: 1\nname: t\nentries: { e: { role: kv, key: e, value: u16, ttl: 90s } }\n\
        services: { shop: { reads: [e] }, admin: { writes: [e] } }";
    let diff = compare(old, &old.replace("u16", "u8"));
    // Who writes a key also reads it.
    let order = json!([{
        "entry": "e", "first": ["admin"], "wait": "1m30s", "then": ["admin", "shop"], "both": ["admin"]
    }]);
    assert_eq!(diff["deploy_order"], order);
    assert_eq!(diff["changes"][0]["example"]["rejected_by"], "new");

    let project = Project::with(&old.replace("u16", "u32"));
    project.write("old.yaml", old);
    project.run("diff --against old.yaml").exits(0).says("readers-first");
    project.run("diff --against old.yaml --fail-on ordered").exits(1);
}

#[test]
fn each_format_is_pinned() {
    let edits = [
        ("[draft, on_sale, retired]", "[draft, on_sale, sold_out, retired]"),
        ("      name: string\n", "      name: string\n      gender: string\n"),
        ("pattern: \"[a-z]{3}\"", "pattern: \"[A-Z]{3}\""),
        ("ttl: 60s", "ttl: 30s"),
    ];
    let project = Project::with(
        &edits.iter().fold(FLUX.to_owned(), |text, (old, new)| text.replace(old, new)),
    );
    project.write("old.yaml", FLUX);
    for (format, file) in
        [("human", "txt"), ("markdown", "md"), ("github", "log"), ("json", "json")]
    {
        let run = project.run(&format!("diff --against old.yaml --format {format}")).exits(1);
        let path = format!("{ROOT}/tests/snapshots/diff.{file}");
        assert_matches_file(run.stdout + &run.stderr, path.as_ref());
    }
}

fn git(project: &Project, arguments: &str) -> String {
    let mut git = Command::new("git");
    git.current_dir(project.path("")).env("GIT_CONFIG_GLOBAL", "/dev/null");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    Run::of(git.args(arguments.split(' '))).exits(0).stdout
}

#[test]
fn a_revision_is_read_with_its_includes_and_the_tree_is_left_alone() {
    let project = Project::empty();
    let commit = || ["add -A", "commit -q --allow-empty -m step"].map(|step| git(&project, step));
    let entry =
        |value| format!("entries: {{ e: {{ role: kv, key: e, value: {value}, ttl: 1h }} }}");
    git(&project, "init -q");
    commit();
    project.write("schema/registry.yaml", "version: 1\nname: t\ninclude: ['../各 part/*.yaml']");
    project.write("各 part/old.yaml", entry("u8"));
    commit();
    std::fs::remove_file(project.path("各 part/old.yaml")).unwrap();
    project.write("各 part/new.yaml", entry("u16"));
    let status = git(&project, "status --porcelain");

    let against = |revision| project.run(&format!("diff --format json --against {revision}"));
    assert_eq!(summary(&against("HEAD").exits(0).json()), "readers-first");
    assert_eq!(summary(&against("HEAD~1").exits(0).json()), "safe");
    against("nowhere").exits(2).says("neither a file nor a revision");
    assert_eq!(git(&project, "status --porcelain"), status);

    git(&project, "clone -q --depth 1 --no-local . shallow");
    let shallow = "diff --registry shallow/schema/registry.yaml --against HEAD~1";
    project.run(shallow).exits(2).says("this clone is shallow");
    Project::with(FLUX).run("diff --against main").exits(2).says("run this in a git repository");
}

#[test]
fn errors_name_their_side() {
    let broken = FLUX.replace("ttl: 60s", "ttl: 60");
    let project = Project::with(FLUX);
    project
        .write("old.yaml", &broken)
        .run("diff --against old.yaml")
        .exits(1)
        .says("the old registry");
    project.write("schema/registry.yaml", &broken);
    project
        .run("diff --against old.yaml")
        .exits(1)
        .says("the old registry")
        .says("the new registry");
}
