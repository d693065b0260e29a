//! Each stated limit, from both sides, and inputs that could exhaust the stack or take forever.

use std::fmt::Write;

use crate::support::Project;

const HEAD: &str = "version: 1\nname: t\n";

/// Checks the registry that `make` gives at the limit, and the one just past it.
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
    for (size, code) in [(64 << 10, 0), ((64 << 10) + 1, 1)] {
        let field = format!("a: {{ type: string, default: {} }}", "x".repeat(size - 2));
        Project::with(&format!("{HEAD}types: {{ T: {{ fields: {{ {field} }} }} }}"))
            .run("check")
            .exits(code);
    }
}

#[test]
fn aliases() {
    holds_up_to(63, "64 MiB", |count| {
        format!("x-a: &a {}\nx-b: [{}]", "x".repeat(1 << 20), "*a, ".repeat(count))
    });
}

#[test]
fn durations() {
    for (ttl, code) in [("1ms", 0), ("999us", 1), ("1000years", 0), ("1001years", 1)] {
        let entry = format!("entries: {{ e: {{ role: kv, key: e, value: u8, ttl: {ttl} }} }}");
        Project::with(&format!("{HEAD}{entry}")).run("check").exits(code);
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
    project.run(&format!("explain a{}", "-".repeat(300))).exits(1);
}
