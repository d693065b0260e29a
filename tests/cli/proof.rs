//! The overlap proof against brute force.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use keyplan::{Error, Finding, Registry, Report};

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
            let (min, max) = (random.usize(0..=2), random.usize(2..=3));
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
                    "{{ type: string, pattern: '[{alphabet}]*', min_len: {min}, max_len: {max} }}"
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
    let places =
        [&[][..], &[0], &[0], &[0, 1], &[0, 1], &[0, 0], &[0, 1, 0], &[0, 0, 1], &[0, 1, 1]];
    let places = places[random.usize(..places.len())];
    let types: Vec<_> =
        (0..2).filter(|n| places.contains(n)).map(|_| random_type(random)).collect();
    let spell = |text: &dyn Fn(usize) -> String| {
        let tail = places.iter().zip(literals).map(|(&n, then)| text(n) + then);
        format!("k{}", tail.collect::<String>())
    };
    let pattern = spell(&|n| format!("{{p{n}}}"));
    let params: String = (0..).zip(&types).map(|(n, (ty, _))| format!("p{n}: {ty}, ")).collect();
    let mut choices = vec![Vec::new()];
    for (_, values) in &types {
        let longer = |chosen: &Vec<_>| {
            values.iter().map(|v| [&chosen[..], &[v]].concat()).collect::<Vec<_>>()
        };
        choices = choices.iter().flat_map(longer).collect();
    }
    let mut counts = BTreeMap::new();
    for chosen in choices {
        *counts.entry(spell(&|n| chosen[n].clone())).or_default() += 1;
    }
    (format!("role: kv, key: '{pattern}', params: {{ {params} }}, value: u8, ttl: 1h"), counts)
}

fn load(project: &Project, entries: &str) -> Result<(Registry, Report), Error> {
    let yaml = format!(
        "version: 1\nname: t\ntypes:\n  Word: {{ enum: {{ '': {{}}, a: {{}}, a-: {{ rust_name: B }}, '1:': {{}} }} }}\nentries:\n{entries}"
    );
    Registry::load(project.write("registry.yaml", yaml).path("registry.yaml"))
}

fn findings(project: &Project, entries: &str) -> Vec<Finding> {
    match load(project, entries) {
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
                finding.is_none_or(|finding| finding
                    .witness()
                    .is_some_and(|key| expected.contains(key))),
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

#[test]
fn a_repeated_parameter_holds_one_text() {
    let project = Project::empty();
    for (first, second, witness) in [
        ("p:{{{id}}}:{id}", "p:{{{x}}}:configuration", Some("p:{configuration}:configuration")),
        ("p:{id}:{id}", "p:{x}:{y}", Some("p:a:a")),
        ("p:{id}:{id}", "p:a:b", None),
        ("p:{id}:{id}", "p:{n}:meta", None),
        ("p:{id}-{id}:{x}", "q:{text}:{text}", None),
        ("p:{id}:{text}:{id}", "q:{text}{text}", None),
    ] {
        let entries = [("a", first), ("b", second)].map(|(name, key)| {
            format!("  {name}: {{ role: kv, key: '{key}', value: u8, ttl: 1h }}\n")
        });
        let found = findings(&project, &(entries.concat() + "params: { n: u64, text: string }"));
        assert_eq!(
            found.iter().map(Finding::witness).collect::<Vec<_>>(),
            Vec::from_iter(witness.map(Some)),
            "{first} and {second}"
        );
    }
}

#[test]
fn the_matcher_agrees_with_brute_force() {
    let (project, mut random) = (Project::empty(), Rng::with_seed(2));
    for _ in 0..200 {
        let [(entry, keys), (_, others)] = [(); 2].map(|()| random_entry(&mut random));
        let entry = entry.replace("role: kv", "role: external").replace(", value: u8, ttl: 1h", "");
        let registry = load(&project, &format!("  a: {{ {entry} }}")).unwrap().0;
        let longer: Vec<_> =
            keys.keys().flat_map(|key| ["a", "1"].map(|c| key.clone() + c)).collect();
        for key in keys.keys().chain(others.keys()).chain(&longer) {
            assert_eq!(
                registry.explain_key(key).is_some(),
                keys.contains_key(key),
                "{key} in {entry}"
            );
        }
    }
}
