//! The overlap proof against brute force.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use keyplan::{Error, Finding, Registry};

use crate::support::Project;

/// Every type here has few values, so each pattern's keys can be listed in full.
fn random_type(random: &mut Rng) -> (String, Vec<String>) {
    match random.u8(..4) {
        0 => {
            let (min, max) = (random.i32(-11..=1), random.i32(1..=12));
            (
                format!("{{ type: i8, min: {min}, max: {max} }}"),
                (min..=max).map(|n| n.to_string()).collect(),
            )
        }
        1 => ("Word".into(), ["", "a", "a-", "1:"].map(str::to_owned).into()),
        _ => {
            let alphabet = ["a", "a1", "a-", "1-", "a:", "é1"][random.usize(..6)];
            let (min, max) = (random.usize(1..=2), random.usize(2..=3));
            let mut values = vec![String::new()];
            for at in (0..).take_while(|&at| at < 15) {
                let longer: Vec<_> = values
                    .get(at)
                    .iter()
                    .flat_map(|value| alphabet.chars().map(move |c| format!("{value}{c}")))
                    .collect();
                values.extend(longer);
            }
            values.retain(|value| (min..=max).contains(&value.chars().count()));
            (
                format!(
                    "{{ type: string, pattern: '[{alphabet}]+', min_len: {min}, max_len: {max} }}"
                ),
                values,
            )
        }
    }
}

/// An entry's YAML fields, and how many sets of values give each key.
fn random_entry(random: &mut Rng) -> (String, BTreeMap<String, usize>) {
    let mut literal = || ["", "", "a", "-", ":", "1"][random.usize(..6)];
    let literals = [literal(), literal(), literal()];
    let (mut pattern, mut params, mut keys) =
        (format!("k{}", literals[0]), String::new(), vec![format!("k{}", literals[0])]);
    for (index, then) in
        literals[1..].iter().enumerate().take(random.usize(..=2).max(random.usize(..=1)))
    {
        let (ty, values) = random_type(random);
        pattern += &format!("{{p{index}}}{then}");
        params += &format!("p{index}: {ty}, ");
        keys = keys
            .iter()
            .flat_map(|key| values.iter().map(move |value| format!("{key}{value}{then}")))
            .collect();
    }
    let mut counts = BTreeMap::new();
    keys.into_iter().for_each(|key| *counts.entry(key).or_default() += 1);
    (format!("role: kv, key: '{pattern}', params: {{ {params} }}, value: u8, ttl: 1h"), counts)
}

fn findings(project: &Project, entries: &str) -> Vec<Finding> {
    let yaml = format!(
        "version: 1\nname: t\ntypes:\n  Word: {{ enum: {{ '': {{}}, a: {{}}, a-: {{ rust_name: B }}, '1:': {{}} }} }}\nentries:\n{entries}"
    );
    match Registry::load(project.write("registry.yaml", yaml).path("registry.yaml")) {
        Ok(_) => Vec::new(),
        Err(Error::Findings(report)) => report.findings().to_vec(),
        Err(error) => panic!("{error}"),
    }
}

#[test]
fn overlap_and_ambiguity_agree_with_brute_force() {
    let (project, mut random) = (Project::empty(), Rng::with_seed(1));
    let mut seen = BTreeMap::<_, usize>::new();
    for round in 0..1500 {
        let [(a, a_keys), (b, b_keys), (c, c_keys)] = [(); 3].map(|()| random_entry(&mut random));
        // In every other round, both entries yield to a third.
        let (yields, third, refused) = match round % 2 {
            0 => ("", String::new(), BTreeMap::new()),
            _ => (
                ", yields_to: [c]",
                format!(
                    "  c: {{ {} }}\n",
                    c.replace("role: kv", "role: external").replace(", value: u8, ttl: 1h", "")
                ),
                c_keys,
            ),
        };
        let entries = format!("  a: {{ {a}{yields} }}\n  b: {{ {b}{yields} }}\n{third}");
        let found = findings(&project, &entries);
        let real = |keys: &BTreeMap<String, usize>,
                    keep: &dyn Fn(&str, usize) -> bool|
         -> BTreeSet<String> {
            keys.iter()
                .filter(|&(key, &count)| !refused.contains_key(key) && keep(key, count))
                .map(|(key, _)| key.clone())
                .collect()
        };
        for (rule, entry, expected) in [
            ("overlap", "`a`", real(&a_keys, &|key, _| b_keys.contains_key(key))),
            ("ambiguous-pattern", "give `a`", real(&a_keys, &|_, count| count > 1)),
            ("ambiguous-pattern", "give `b`", real(&b_keys, &|_, count| count > 1)),
        ] {
            let finding = found
                .iter()
                .find(|finding| finding.rule() == rule && finding.message().contains(entry));
            assert_eq!(
                finding.is_some(),
                !expected.is_empty(),
                "{rule} {expected:?} {found:?} in\n{entries}"
            );
            assert!(
                finding.is_none_or(|finding| expected.contains(finding.witness().unwrap())),
                "{finding:?} in\n{entries}"
            );
            *seen.entry((rule, finding.is_some())).or_default() += 1;
        }
    }
    assert!(seen.len() == 4 && seen.values().all(|&count| count > 50), "{seen:?}");
}

#[test]
fn real_types_are_told_apart() {
    let project = Project::empty();
    for (first, second, witness) in [
        ("u8", "{ type: u16, min: 256 }", None),
        ("u8", "{ type: u16, min: 255 }", Some("k:255")),
        ("u64", "uuid", None),
        ("date", "{ type: string, pattern: '2023-02-(29|3.)' }", None),
        ("date", "{ type: string, pattern: '202.-02-29' }", Some("k:2024-02-29")),
        ("{ type: segment, max_len: 35 }", "uuid", None),
        ("{ type: segment, max_len: 100 }", "{ type: string, min_len: 101 }", None),
        ("segment", "{ type: string, pattern: '.* .*' }", None),
        ("{ type: string, pattern: '^a$|b' }", "{ type: string, pattern: 'a|c$b' }", Some("k:a")),
    ] {
        let entry = |name, ty| {
            format!(
                "  {name}: {{ role: kv, key: 'k:{{x}}', params: {{ x: {ty} }}, value: u8, ttl: 1h }}\n"
            )
        };
        let found = findings(&project, &(entry("a", first) + &entry("b", second)));
        assert_eq!(
            found.iter().map(Finding::witness).collect::<Vec<_>>(),
            Vec::from_iter(witness.map(Some)),
            "{first} and {second}"
        );
    }
}
