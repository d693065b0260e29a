//! Changes that Redis cannot see: splits, merges, renames, moves between files and inlined types.

use fastrand::Rng;

use super::{assert_cases, compare, summary};
use crate::support::{Project, real_registries};

const KINDS: [&str; 4] = ["eu", "us", "asia", "moon"];
/// Each has a place for its value.
const SETTINGS: [&str; 8] = [
    "role: kv, value: @, ttl: none, source: self",
    "role: kv, value: @, ttl: 1h",
    "role: kv, value: 'map<@>', structure: hash, ttl: 1h",
    "role: kv, value: @, structure: set, ttl: none, source: A table",
    "role: cache, value: @, ttl: 1h, source: A table",
    "role: meter, ttl: 1d, source: The ledger",
    "role: pubsub, value: @, source: A table",
    "role: stream, value: @, retain: all, source: self, groups: { g: {} }",
];

/// One of many ways to declare the same keys and values.
struct Spelling<'a> {
    rng: &'a mut Rng,
    /// The types and the entries of each file.
    files: [[Vec<String>; 2]; 2],
}

impl Spelling<'_> {
    /// Declares a type or an entry under one of two names, in either file.
    fn declare(&mut self, section: usize, stem: &str, body: &str) -> String {
        let name = format!("{stem}{}", self.rng.choice(["", "Two"]).unwrap());
        let lines = &mut self.files[self.rng.usize(..2)][section];
        lines.insert(self.rng.usize(..=lines.len()), format!("  {name}: {body}\n"));
        name
    }

    /// A type in its place, or under a name.
    fn ty(&mut self, stem: &str, body: &str) -> String {
        if self.rng.bool() { body.into() } else { self.declare(0, stem, body) }
    }

    fn entry(&mut self, stem: &str, settings: &str, pattern: &str, more: &str) -> String {
        let noun = if settings.contains("pubsub") { "channel" } else { "key" };
        self.declare(1, stem, &format!("{{ {settings}, {noun}: '{pattern}', {more} }}"))
    }

    /// The keys `fN:KIND:ID` of one family.
    fn family(&mut self, n: usize, prefix: &str) {
        let text = self.ty(&format!("Text{n}"), "{ type: string, max_len: 9 }");
        let tags = self.ty(&format!("Tags{n}"), "list<u8>");
        let fields = format!("{{ fields: {{ text: {text}, tags: {tags} }} }}");
        let record = self.declare(0, &format!("Record{n}"), &fields);
        let settings = SETTINGS[n % SETTINGS.len()].replace('@', &record);
        let id = self.rng.choice(["id", "item", "item_id"]).unwrap();
        let mut kinds = KINDS;
        self.rng.shuffle(&mut kinds);
        let general = format!("{prefix}f{n}:{{kind}}:{{{id}}}");
        let special = |kind: &str| format!("{prefix}f{n}:{kind}:{{{id}}}");
        if n.is_multiple_of(3) {
            // Any kind is allowed, and some may have entries of their own.
            let own = &kinds[..self.rng.usize(..3)];
            let names: Vec<_> = own
                .iter()
                .map(|kind| self.entry(&format!("f{n}_{kind}"), &settings, &special(kind), ""))
                .collect();
            let yields = format!("yields_to: [{}]", names.join(", "));
            self.entry(&format!("f{n}_any"), &settings, &general, &yields);
            return;
        }
        for part in kinds.chunks(self.rng.usize(1..=4)) {
            let stem = format!("f{n}_{}", part.join("_"));
            if let [kind] = part {
                self.entry(&stem, &settings, &special(kind), "");
            } else {
                let values = format!("{{ enum: [{}] }}", part.join(", "));
                let kind = self.declare(0, &format!("Kind{n}{}", part.concat()), &values);
                self.entry(&stem, &settings, &general, &format!("params: {{ kind: {kind} }}"));
            }
        }
    }
}

fn write_registry(project: &Project, folder: &str, rng: &mut Rng) {
    let (head, prefix) = if rng.bool() { ("prefix: 'shop:'\n", "") } else { ("", "shop:") };
    let mut spelling = Spelling { rng, files: Default::default() };
    for n in 0..24 {
        spelling.family(n, prefix);
    }
    let [own, included] = spelling.files.map(|[types, entries]| {
        format!("types:\n{}entries:\n{}", types.concat(), entries.concat())
    });
    let own = format!("version: 1\nname: t\ninclude: [more.yaml]\n{head}{own}");
    project.write(&format!("{folder}/registry.yaml"), own);
    project.write(&format!("{folder}/more.yaml"), included);
}

#[test]
fn each_refactor_passes_and_no_advice_deletes_anything() {
    let mut takeovers = 0;
    for seed in 0..4 {
        let (project, rng) = (Project::empty(), &mut Rng::with_seed(seed));
        write_registry(&project, "old", rng);
        write_registry(&project, "schema", rng);
        let run = project.run("diff --against old/registry.yaml --fail-on ordered").exits(0);
        let words = run.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        for word in ["delet", "remov", "lost", "migrat", "DESTROY"] {
            assert!(!words.contains(word), "seed {seed} says {word}:\n{}", run.stdout);
        }
        takeovers += words.matches("takes over").count();
    }
    assert!(takeovers > 50, "{takeovers}");
}

#[test]
fn a_split_or_a_merge_hides_no_change() {
    let entry = |name: &str, key: &str, more: &str| {
        format!("{name}: {{ <<: *kv, key: 'a:{key}:{{id}}', {more} }}")
    };
    let whole = entry("a", "{k}", "params: { k: K }");
    let halves = |more: &str| format!("{}, {}", entry("x", "x", ""), entry("y", "y", more));
    assert_cases(
        "x-: &kv { role: kv, value: u8, ttl: 1h }\ntypes: { K: { enum: [x, y] } }\nentries: { @ }",
        &[
            (&whole, &halves(""), "key safe, key safe"),
            (&halves(""), &whole, "key safe, key safe"),
            (&whole, &entry("x", "x", ""), "lossy, key safe"),
            (&whole, &halves("ttl: 1m"), "ttl lossy, key safe, key safe"),
            (&whole, &halves("value: u16"), "readers-first blocked, key safe, key safe"),
            (&halves("structure: set"), &whole, "structure breaking, key safe, key safe"),
            // Every old key is still declared, but the same argument now builds another.
            (
                "a: { <<: *kv, key: 'a:{id}' }",
                "a: { <<: *kv, key: 'a{id}', params: { id: string } }",
                "key breaking",
            ),
        ],
    );
}

#[test]
fn a_prefix_is_one_change() {
    for path in real_registries() {
        let text = std::fs::read_to_string(path).unwrap();
        let moved = if text.contains("\nprefix: \"") {
            text.replace("\nprefix: \"", "\nprefix: \"v2:")
        } else {
            text.replace("\nentries:", "\nprefix: 'v2:{env}:'\nentries:")
        };
        assert_eq!(summary(&compare(&text, &moved)), "prefix breaking", "{moved}");
    }
    assert_cases(
        "@\nx-: &kv { role: kv, value: u8, ttl: 1h }\nentries: { a: { <<: *kv, key: a }, b: { <<: *kv, key: b } }",
        &[
            ("prefix: '{env}:'", "prefix: '{stage}:'", "{stage} safe"),
            ("prefix: '{env}:'", "prefix: '{env}:'\nparams: { env: u8 }", "{env} breaking"),
        ],
    );
}
