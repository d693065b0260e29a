//! What keyplan adds to a user's `cargo build`, in the default debug profile.

use std::fs;
use std::path::Path;

use crate::commands::{WORKSPACE, folder_with, keyplan, measure, registry};
use crate::reviews::write_sources;
use crate::timing::{compare_runs, median, report, show};

const RUNTIME: &str = "[dependencies]\nkeyplan-runtime = { path = 'ROOT/runtime' }\n";
const BUILD: &str = "[build-dependencies]\nkeyplan = { path = 'ROOT', default-features = false }\n";
const SERDE: &str = "serde = { version = '1', features = ['derive'] }\n";
const SCRIPT: &str = "fn main() { keyplan::Build::new(\"schema/registry.yaml\").run().unwrap() }";

fn set_dependencies(folder: &Path, dependencies: &str) {
    let manifest = format!("[package]\nname = 'user'\nedition = '2024'\n{dependencies}");
    fs::write(folder.join("Cargo.toml"), manifest.replace("ROOT", WORKSPACE)).unwrap();
    fs::copy(format!("{WORKSPACE}/Cargo.lock"), folder.join("Cargo.lock")).unwrap();
}

fn cargo(folder: &Path, command: &str) -> f64 {
    let mut cargo = keyplan_testkit::cargo();
    cargo.current_dir(folder).args([command, "--offline"]).env_remove("CARGO_TARGET_DIR");
    measure(&mut cargo).0
}

pub fn run() {
    let folder = folder_with(&registry(100, 100));
    let folder = folder.path();
    write_sources(&folder.join("src"), 0);
    set_dependencies(folder, RUNTIME);
    report("cold build of the runtime", &show(cargo(folder, "build")), "with `redis` and `tokio`");
    set_dependencies(folder, &format!("{RUNTIME}{BUILD}"));
    fs::write(folder.join("build.rs"), SCRIPT).unwrap();
    report("cold build that `Build` adds", &show(cargo(folder, "build")), "");
    edits(folder);
    fs::remove_file(folder.join("build.rs")).unwrap();
    set_dependencies(folder, &format!("{RUNTIME}{SERDE}"));
    generated_code(folder);
}

/// What `Build` adds to each edit.
fn edits(folder: &Path) {
    let library = folder.join("src/lib.rs");
    for lines in [10_000, 100_000] {
        write_sources(&folder.join("src"), lines);
        let [without, with] = ["fn main() {}", SCRIPT].map(|script| {
            fs::write(folder.join("build.rs"), script).unwrap();
            cargo(folder, "check");
            let edit = |n| {
                let text = fs::read_to_string(&library).unwrap();
                fs::write(&library, format!("{text}// {n}\n")).unwrap();
                cargo(folder, "check")
            };
            median((0..7).map(edit).collect())
        });
        let case = format!("an edit and `cargo check`, {lines} lines, 100 entries");
        report(&case, &show(with), &format!("{} without `Build`", show(without)));
    }
}

fn generated_code(folder: &Path) {
    let compile = |command, source: &str| {
        fs::write(folder.join("src/lib.rs"), source).unwrap();
        let _ = fs::remove_dir_all(folder.join("target/debug/incremental"));
        cargo(folder, command)
    };
    let generated = |registry: String| {
        fs::write(folder.join("schema/registry.yaml"), registry).unwrap();
        measure(&mut keyplan(folder, "gen --rust keys.rs"));
        fs::read_to_string(folder.join("keys.rs")).unwrap()
    };
    compile("build", "");
    compile("check", "");
    for size in [100, 1000] {
        let time = compile("build", &generated(registry(size, size)));
        report(&format!("compiling {size} entries and as many types"), &show(time), "");
    }
    let records = (generated(registry(300, 300)), numbered(RECORD_BY_HAND, 300));
    let (types, entries) = (numbered(MIXED_TYPES, 50), numbered(MIXED_ENTRIES, 50));
    let mixed = format!("version: 1\nname: mixed\ntypes:{types}\nentries:{entries}");
    let mixed = (generated(mixed), numbered(MIXED_BY_HAND, 50));
    for (command, case, (ours, theirs)) in [
        ("build", "300 entries and as many types", &records),
        ("check", "300 entries and as many types", &records),
        ("build", "300 entries of all roles, and 200 types of all kinds", &mixed),
    ] {
        compare_runs(
            &format!("`cargo {command}`, {case}"),
            "the types with serde's derives",
            2.0,
            3,
            || compile(command, ours),
            || compile(command, theirs),
        );
    }
}

/// Copies of `text`, each with its number for `@`.
fn numbered(text: &str, copies: usize) -> String {
    (0..copies).map(|n| text.replace('@', &n.to_string())).collect()
}

/// A record of [`registry`], as people write it by hand.
const RECORD_BY_HAND: &str = "
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Record@ {
    pub id: u64, pub title: String, pub code: String, pub count: u32, pub tags: Vec<String>,
    pub note: Option<String>,
}";

const MIXED_TYPES: &str = "
  Id@: { type: segment, max_len: 64 }
  State@: { enum: [draft, open, closed] }
  Item@:
    fields: { owner: Id@, state: State@, price: u32, name: string, note: string? }
  Event@:
    tag: kind
    variants:
      made: { fields: { item: Item@ } }
      sold: { fields: { buyer: Id@, price: u32 } }
      gone: { fields: { reason: string? } }";

const MIXED_ENTRIES: &str = "
  cached@: { role: cache, key: 'a@:{shop}:{id}', params: { shop: Id@, id: u64 }, value: list<Item@>, ttl: 1h, source: SQL }
  stored@: { role: kv, key: 'b@:{shop}:{state}:{id}', params: { shop: Id@, state: State@, id: uuid }, structure: hash, value: Item@, ttl: 1d, source: none }
  ranking@: { role: kv, key: 'c@:{day}', params: { day: date }, structure: zset, value: Id@, ttl: 7d, source: none }
  usage@: { role: meter, key: 'd@:{shop}', params: { shop: Id@ }, ttl: 1h, source: none }
  news@: { role: pubsub, channel: 'e@:{topic}', value: Event@, source: none }
  log@: { role: stream, key: 'f@', value: Event@, retain: { len: 1000 }, groups: { work: {} }, source: none }";

const MIXED_BY_HAND: &str = "
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct Id@(String);
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub enum State@ { Draft, Open, Closed }
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Item@ {
    pub owner: Id@, pub state: State@, pub price: u32, pub name: String, pub note: Option<String>,
}
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(tag = \"kind\")]
pub enum Event@ {
    Made { item: Item@ }, Sold { buyer: Id@, price: u32 }, Gone { reason: Option<String> },
}";
