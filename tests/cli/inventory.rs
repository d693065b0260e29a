//! The inventory.

use keyplan::Registry;

use crate::support::{Project, ROOT, real_registries};

fn load(path: impl AsRef<std::path::Path>) -> Registry {
    Registry::load(path).unwrap().0
}

#[test]
fn a_description_stays_text_and_tables_stay_whole() {
    let markdown = load(format!("{ROOT}/conformance/registries/awkward.yaml")).to_markdown();
    assert!(markdown.contains(
        "First line \\| with a pipe, \\<b\\>a tag\\</b\\> and {{ x }}.\n\nan indented line"
    ));
    assert!(markdown.contains(
        "\\`\\`\\`rust\npanic!(\"not a doctest\");\n\\`\\`\\`\n1\\. \\[a link\\](nowhere)"
    ));
    assert!(markdown.contains("this[[\"a#45;#45;#62;b#34;\"]]"));
    let cells = |line: &str| line.replace("\\|", "").matches('|').count();
    let lines: Vec<_> = markdown.lines().collect();
    for pair in lines.windows(2).filter(|pair| pair[0].starts_with('|')) {
        assert!(pair[1].is_empty() || cells(pair[0]) == cells(pair[1]), "{pair:#?}");
    }
}

#[test]
fn example_keys_belong_to_their_entries() {
    let mut checked = 0;
    for path in real_registries() {
        let registry = load(&path);
        for section in registry.to_markdown().split("\n### <a id=\"entry-").skip(1) {
            let Some((_, example)) = section.split_once("| Example | `") else { continue };
            let key = example
                .split_once("` |")
                .unwrap()
                .0
                .replace("\\|", "|")
                .replace("\\x06\\x16", "\x06\x16");
            let found = if section.contains("| Channel |") {
                registry.explain_channel(&key)
            } else {
                registry.explain_key(&key)
            };
            assert!(section.contains(&format!("</a>{}\n", found.unwrap().entry())), "{key}");
            checked += 1;
        }
    }
    assert!(checked > 70);
}

#[test]
fn example_values_validate() {
    let mut checked = 0;
    for path in real_registries()
        .into_iter()
        .chain([format!("{ROOT}/conformance/registries/shapes.yaml").into()])
    {
        let yaml = std::fs::read_to_string(&path).unwrap();
        let markdown = load(&path).to_markdown();
        let sections = markdown.split("\n### <a id=\"type-").skip(1);
        let examples = sections.filter_map(|section| {
            Some((
                section.split_once("</a>")?.1.lines().next()?,
                section.split_once("```json\n")?.1.split_once("\n```")?.0,
            ))
        });
        let examples: Vec<_> = examples.collect();
        let probes = examples.iter().map(|(name, _)| format!("  probe{name}: {{ role: pubsub, channel: 'probe?{name}', prefix: false, value: {name}, encoding: json }}\n"));
        let project = Project::with(&yaml.replacen(
            "\nentries:\n",
            &format!("\nentries:\n{}", probes.collect::<String>()),
            1,
        ));
        let probed = load(project.path("schema/registry.yaml"));
        for (name, json) in examples {
            probed
                .explain_channel(&format!("probe?{name}"))
                .unwrap()
                .check_value(json.as_bytes())
                .unwrap();
            checked += 1;
        }
    }
    assert!(checked > 35);
}

/// 150 entries of ten teams, in no order, and a gateway that sends every message to eleven services.
fn large_registry() -> String {
    let (mut entries, mut messages) = (String::new(), Vec::new());
    for n in 0..150 {
        let name = format!("subscription_renewal_reminder_number_{n}");
        let rest = match n % 3 {
            0 => format!("role: cache, key: 'c{n}:{{id}}', ttl: 1m, source: Postgres"),
            1 => format!("role: pubsub, channel: p{n}"),
            _ => format!("role: stream, key: s{n}, retain: {{ len: 10 }}"),
        };
        entries += &format!("  {name}: {{ {rest}, value: u8, owner: Team {} }}\n", n % 10);
        messages.extend((n % 3 > 0).then_some(name));
    }
    let messages = messages.join(", ");
    let workers: String = (0..11).map(|n| format!("  w{n}: {{ reads: [{messages}] }}\n")).collect();
    format!(
        "version: 1\nname: large\nentries:\n{entries}services:\n  gateway: {{ writes: [{messages}] }}\n{workers}"
    )
}

#[test]
fn the_first_screen_leads_to_each_team_and_each_service() {
    let markdown =
        load(Project::with(&large_registry()).path("schema/registry.yaml")).to_markdown();
    let first_screen = markdown.split_once("\n\n|").unwrap().0;
    for team in 0..10 {
        assert!(first_screen.contains(&format!("[Team {team}](#owner-team-{team})")));
        let table = markdown.split_once(&format!("id=\"owner-team-{team}\"")).unwrap().1;
        let table = table.split_once("\n#").unwrap().0;
        assert!((team..150).step_by(10).all(|n| table.contains(&format!("_number_{n}]"))));
    }
    assert!(first_screen.contains("(#service-gateway)") && first_screen.contains("(#service-w10)"));
}

#[test]
fn every_message_is_drawn_and_no_diagram_outgrows_the_page() {
    let markdown =
        load(Project::with(&large_registry()).path("schema/registry.yaml")).to_markdown();
    let diagrams = markdown.split("```mermaid\n").skip(1);
    let diagrams: Vec<_> = diagrams.map(|rest| rest.split_once("```").unwrap().0).collect();
    let messages = diagrams.iter().map(|diagram| diagram.lines().count() - 2);
    assert_eq!(messages.clone().sum::<usize>(), 100 * 12);
    assert_eq!(messages.max(), Some(8));
    for label in diagrams.iter().flat_map(|diagram| diagram.split('"').skip(1).step_by(2)) {
        let lines: Vec<_> = label.split("<br>").map(|line| line.replace("#95;", "_")).collect();
        assert!(lines.len() <= 4 && lines.iter().all(|line| line.len() <= 22), "{label}");
    }
}

#[test]
fn every_link_has_one_target() {
    let alike = "version: 1\nname: x\nentries:\n".to_owned()
        + "  a: { role: external, key: a, owner: Web Team }\n  b: { role: external, key: b, owner: web-team }\n"
        + "  c: { role: external, key: c, owner: 支付 }\n  d: { role: external, key: d, owner: 搜索 }\n"
        + "  e: { role: external, key: e, owner: No owner }\n  f: { role: external, key: f }\n";
    let project = Project::with(&alike);
    for path in real_registries().into_iter().chain([project.path("schema/registry.yaml")]) {
        let markdown = load(&path).to_markdown();
        let headings = markdown.lines().filter_map(|line| line.strip_prefix("## "));
        let mut targets: Vec<_> = headings.map(|h| h.to_lowercase().replace(' ', "-")).collect();
        let anchors = markdown.split("<a id=\"").skip(1);
        targets.extend(anchors.map(|rest| rest.split_once('"').unwrap().0.to_owned()));
        for link in markdown.split("](#").skip(1).map(|rest| rest.split_once(')').unwrap().0) {
            assert_eq!(targets.iter().filter(|target| *target == link).count(), 1, "{link}");
        }
    }
}

#[test]
fn a_service_sends_what_its_scripts_publish() {
    let project = Project::with(
        "version: 1\nname: t\nentries: { news: { role: pubsub, channel: news, value: u8 } }\n\
         scripts: { tell: { keys: { to: news }, lua: \"redis.call('PUBLISH', KEYS[1], 1)\" } }\n\
         services: { api: { runs: [tell] } }",
    );
    assert!(load(project.path("schema/registry.yaml")).to_markdown().contains("this -.-> e_news"));
}

const RIDES: &str = include_str!("../inventory/rides.yaml");

/// The inventory of the registry of 60 entries, with this `output`.
fn rides(output: &str) -> String {
    let yaml = RIDES.replace("typescript: keys.ts", output);
    load(Project::with(&yaml).path("schema/registry.yaml")).to_markdown()
}

/// The section with this anchor.
fn section<'a>(markdown: &'a str, anchor: &str) -> &'a str {
    markdown.split("\n### ").find(|it| it.starts_with(&format!("<a id=\"{anchor}\""))).unwrap()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

#[test]
fn an_entry_is_shown_at_work_in_the_registry_s_languages_only() {
    let markdown = rides("typescript: keys.ts");
    let load = "const value = await key.getOrLoad(db, load);";
    assert_has(section(&markdown, "entry-riderprofile"), &["`getOrLoad`, ", "`db.getMany`", load]);
    assert!(!markdown.contains("get_or_load") && !markdown.contains("```rust"));
    assert_has(&markdown, &["| Near cache | `gatewayCache` |"]);

    let markdown = rides("rust: keys.rs, typescript: keys.ts");
    let parts =
        ["| Operations in Rust | `get`", "| Operations in TypeScript | `get`", "```rust", load];
    assert_has(section(&markdown, "entry-riderprofile"), &parts);
}

#[test]
fn the_author_s_examples_take_the_place_of_made_up_ones() {
    let markdown = rides("typescript: keys.ts");
    assert_has(section(&markdown, "entry-riderprofile"), &["`rider:r_8412:profile`"]);
    assert_has(section(&markdown, "type-rider"), &[r#"{"id":"r_8412","name":"Ada","#]);
}

#[test]
fn a_key_that_two_services_use_is_drawn_and_one_that_a_service_keeps_is_not() {
    let markdown = rides("typescript: keys.ts");
    let pricing = section(&markdown, "service-pricing");
    assert_has(
        pricing,
        &["this ==> e_surge(\"surge\") ==> by_e_surge[[\"gateway,<br>dispatch\"]]"],
    );
    assert!(!pricing.contains("e_fuel_price"));
    assert_has(section(&markdown, "service-gateway"), &["[[\"pricing\"]] ==> e_surge"]);
    assert_has(section(&markdown, "service-notifier"), &["this <==> e_push_queue"]);
}

#[test]
fn the_overview_says_what_each_entry_is_for_and_the_index_goes_by_pattern() {
    let markdown = rides("typescript: keys.ts");
    assert_has(&markdown, &["(#entry-surge)<br>The fare multiplier of a zone. | kv |"]);
    let index = markdown.split_once("## Find a key").unwrap().1.split_once("\n## ").unwrap().0;
    let patterns =
        Vec::from_iter(index.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()));
    assert!(patterns.len() == 61 && patterns.is_sorted(), "{patterns:#?}");
}

#[test]
fn each_setting_of_an_entry_is_shown() {
    let markdown = rides("typescript: keys.ts");
    for (entry, parts) in [
        ("apicalls", &["| Rate | 600 in any 1m |", "A call is allowed.", "key.take(db, cost)"][..]),
        ("payoutrun", &["30s from its holder's last renewal", "key.hold(db, work)"]),
        ("citydata", &["| scope |", "| Covers | [city_zones]", "key.invalidate(db)"]),
        (
            "cityzones",
            &[
                "served stale for 1m",
                "One process loads",
                "For 2s after",
                "zstd over 1KiB",
                "[city_data]",
            ],
        ),
        ("tripevents", &["in order for each `trip`", "starting at new events"]),
    ] {
        assert_has(section(&markdown, &format!("entry-{entry}")), parts);
    }
}
