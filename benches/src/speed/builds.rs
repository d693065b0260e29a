//! What keyplan adds to a user's `cargo build`, in the default debug profile.

use std::fs;
use std::path::Path;

use crate::commands::{WORKSPACE, folder_with, keyplan, measure, registry};
use crate::reviews::write_sources;
use crate::timing::{compare_runs, median, report, show};

const RUNTIME: &str = "[dependencies]\nkeyplan-runtime = { path = 'ROOT/runtime' }\n";
const BUILD: &str = "[build-dependencies]\nkeyplan = { path = 'ROOT', default-features = false }\n";
const SERDE: &str = "serde = { version = '1', features = ['derive'] }\n";
const CLIENT: &str = "serde_json = '1'\nredis = { version = '1', default-features = false, features = ['tokio-comp'] }\n";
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
    write_sources(&folder.join("src"), 0, false);
    set_dependencies(folder, RUNTIME);
    report("cold build of the runtime", &show(cargo(folder, "build")), "with `redis` and `tokio`");
    set_dependencies(folder, &format!("{RUNTIME}{BUILD}"));
    fs::write(folder.join("build.rs"), SCRIPT).unwrap();
    report("cold build that `Build` adds", &show(cargo(folder, "build")), "");
    edits(folder);
    fs::remove_file(folder.join("build.rs")).unwrap();
    set_dependencies(folder, &format!("{RUNTIME}{SERDE}"));
    generated_code(folder);
    set_dependencies(folder, &format!("{RUNTIME}{SERDE}{CLIENT}"));
    call_sites(folder);
}

/// What `Build` adds to each edit.
fn edits(folder: &Path) {
    let library = folder.join("src/lib.rs");
    for lines in [10_000, 100_000] {
        write_sources(&folder.join("src"), lines, false);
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

/// The types are in the library, so only the program with the calls is compiled each time.
fn call_sites(folder: &Path) {
    fs::write(folder.join("schema/registry.yaml"), registry(100, 100)).unwrap();
    measure(&mut keyplan(folder, "gen --rust src/keys.rs"));
    let by_hand = numbered(RECORD_BY_HAND, 100);
    fs::write(folder.join("src/lib.rs"), format!("pub mod keys; pub mod hand {{ {by_hand} }}"))
        .unwrap();
    let compile = |calls: &str| {
        let (calls, uses) = (numbered(calls, 100), numbered("keep(call@);", 100));
        fs::write(folder.join("src/main.rs"), format!("{KEEP}{calls} fn main() {{ {uses} }}"))
            .unwrap();
        let _ = fs::remove_dir_all(folder.join("target/debug/incremental"));
        cargo(folder, "build")
    };
    compile(CALLS);
    let case = "`cargo build`, 200 calls of `get_or_load` and `set`";
    compare_runs(
        case,
        "`redis` and serde_json",
        2.0,
        3,
        || compile(CALLS),
        || compile(CALLS_BY_HAND),
    );
}

/// Makes the compiler generate a handler's code, and check that it can be spawned.
const KEEP: &str = "
fn keep<A, B, F: Future + Send + 'static>(handler: fn(A, B) -> F) {
    let boxed = |a, b| Box::pin(handler(a, b)) as std::pin::Pin<Box<dyn Future<Output = _> + Send>>;
    std::hint::black_box(&boxed as &dyn Fn(A, B) -> _);
}
async fn fetch<T>() -> std::io::Result<T> { Err(std::io::ErrorKind::NotFound.into()) }
type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;";

const CALLS: &str = "
async fn call@(db: keyplan_runtime::Db, key: user::keys::Thing@) -> Outcome {
    let record = key.get_or_load(&db, || fetch()).await?;
    key.set(&record).run(&db).await?;
    Ok(())
}";

const CALLS_BY_HAND: &str = "
async fn call@(mut redis: redis::aio::MultiplexedConnection, key: String) -> Outcome {
    use redis::AsyncCommands;
    let stored: Option<Vec<u8>> = redis.get(&key).await?;
    let record: user::hand::Record@ = match stored.and_then(|json| serde_json::from_slice(&json).ok()) {
        Some(record) => record,
        None => {
            let record = fetch().await?;
            let () = redis.set_ex(&key, serde_json::to_vec(&record)?, 3600).await?;
            record
        }
    };
    let () = redis.set_ex(&key, serde_json::to_vec(&record)?, 3600).await?;
    Ok(())
}";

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
