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
    assert!(markdown.contains("s_aX2d_X2d_X3e_bX22_[\"a#45;#45;#62;b#34;\"]"));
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
