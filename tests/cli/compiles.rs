//! Generated code under the compiler and its tools.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use keyplan::Registry;

use crate::support::{ROOT, Run, assert_matches_file, real_registries};

/// A crate of its own, outside the workspace. All of them share one target folder.
pub struct Crate(PathBuf);

impl Crate {
    pub fn new(name: &str, edition: &str, dependencies: &str) -> Self {
        let this = Self(Path::new(env!("CARGO_TARGET_TMPDIR")).join("crates").join(name));
        let _ = fs::remove_dir_all(&this.0);
        let manifest = format!(
            "[package]\nname = '{name}'\nedition = '{edition}'\n[workspace]\n[profile.dev]\ndebug = false\n{dependencies}"
        );
        this.write("Cargo.toml", &manifest.replace("ROOT", ROOT));
        this.write("Cargo.lock", &fs::read_to_string(format!("{ROOT}/Cargo.lock")).unwrap());
        this
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.0.join(name).parent().unwrap()).unwrap();
        fs::write(self.0.join(name), text).unwrap();
    }

    pub fn cargo(&self, arguments: &str) -> Run {
        let mut cargo = keyplan_testkit::cargo();
        cargo.current_dir(&self.0).args(arguments.split(' '));
        cargo
            .env("CARGO_TARGET_DIR", self.0.with_file_name("target"))
            .env("CARGO_NET_OFFLINE", "true")
            .env("CARGO_TERM_COLOR", "never");
        Run::of(cargo.env("RUSTDOCFLAGS", "-D warnings"))
    }
}

pub const RUNTIME: &str =
    "[dependencies]\nkeyplan-runtime = { path = 'ROOT/runtime', features = ['compression'] }\n";

#[test]
fn generated_code_gives_no_warning_on_either_edition() {
    let mut registries = real_registries();
    registries.extend(
        ["awkward", "prefixed", "roles", "scoped"]
            .map(|name| format!("{ROOT}/conformance/registries/{name}.yaml").into()),
    );
    let mut modules: Vec<_> = registries
        .iter()
        .map(|path| {
            (path.file_stem().unwrap().to_str().unwrap(), Registry::load(path).unwrap().0.to_rust())
        })
        .collect();
    modules.sort();
    for edition in ["2021", "2024"] {
        let this = Crate::new(&format!("edition{edition}"), edition, RUNTIME);
        let (mut binary, mut library) =
            (String::new(), "//! Docs.\n#![warn(missing_docs)]\n\n".to_owned());
        for (name, rust) in &modules {
            this.write(&format!("src/{name}.rs"), rust);
            binary += &format!("mod {name};\n");
            library += &format!("/// Docs.\npub mod {name};\n");
        }
        this.write("src/lib.rs", &library);
        this.write(
            "src/main.rs",
            &(binary + "\nfn main() {\n    println!(\"{}\", registry::ProductById::new(7));\n}\n"),
        );
        this.cargo("fmt --check -- --config use_small_heuristics=Default").exits(0);
        this.cargo("clippy -- -D warnings -W clippy::pedantic").exits(0);
        this.cargo("doc --no-deps --lib").exits(0);
    }
}

/// Generated code turns clippy off, since a registry's names could trip it. Ordinary names must not.
#[test]
fn the_example_would_pass_clippy_by_itself_and_needs_no_redis() {
    let this = Crate::new(
        "unaided",
        "2024",
        &RUNTIME.replace("features = ['compression']", "default-features = false"),
    );
    let rust = fs::read_to_string(format!("{ROOT}/generated-example/src/keys.rs")).unwrap();
    assert!(rust.contains("clippy::all, "));
    this.write("src/lib.rs", &rust.replace("clippy::all, ", ""));
    this.cargo("clippy -- -D warnings").exits(0);
}

#[test]
fn compression_without_its_feature_does_not_compile() {
    let this = Crate::new("plain", "2024", &RUNTIME.replace("'compression'", ""));
    let (registry, _) =
        Registry::load(format!("{ROOT}/conformance/registries/releases/tuned.yaml")).unwrap();
    this.write("src/lib.rs", &registry.to_rust());
    this.cargo("check").exits(101).says("an entry has `compression`: turn on that feature");
}

pub const BUILD: &str = "[dependencies]\nkeyplan-runtime = { path = 'ROOT/runtime', default-features = false }\n\
    [build-dependencies]\nkeyplan = { path = 'ROOT', default-features = false }\n";

#[test]
fn a_build_script_follows_the_registry_and_shows_its_faults() {
    let this = Crate::new("built", "2021", BUILD);
    this.write("build.rs", "fn main() -> Result<(), keyplan::Error> { keyplan::Build::new(\"schema/registry.yaml\").run() }");
    this.write("src/lib.rs", "include!(concat!(env!(\"OUT_DIR\"), \"/keyplan.rs\"));\npub fn key() -> Later { Later::new() }");
    this.write("schema/registry.yaml", "version: 1\nname: t\ninclude: ['parts/*.yaml']\n");
    this.write("schema/parts/a.yaml", "types: { Spare: u8 }");
    this.cargo("check")
        .exits(101)
        .says("[unused-type]: nothing uses the type `Spare`")
        .says("Later");
    this.write(
        "schema/parts/b.yaml",
        "entries: { later: { role: kv, key: later, value: Spare, ttl: 1h } }",
    );
    this.cargo("check").exits(0);
    this.write(
        "schema/parts/b.yaml",
        "entries: { later: { role: kv, key: later, value: Spare, ttl: 60 } }",
    );
    this.cargo("check").exits(101).says("--> schema/parts/b.yaml:1:62").says("add the unit");
    let tree = this.cargo("tree --edges normal,build --prefix none").exits(0).stdout;
    assert!(
        !tree
            .lines()
            .any(|line| ["clap ", "tokio ", "redis "].iter().any(|heavy| line.starts_with(heavy))),
        "{tree}"
    );
}

/// A crate with the example, `roles` and `awkward` as its modules.
fn with_modules(name: &str) -> Crate {
    let this = Crate::new(name, "2024", RUNTIME);
    for (module, path) in [
        ("flux", "schema/registry"),
        ("roles", "conformance/registries/roles"),
        ("awkward", "conformance/registries/awkward"),
    ] {
        let registry = Registry::load(format!("{ROOT}/{path}.yaml")).unwrap().0;
        this.write(&format!("src/{module}.rs"), &registry.to_rust());
    }
    this
}

#[test]
fn misuse_gives_an_error_that_says_what_is_wrong() {
    let (this, cases) = (with_modules("misuse"), Path::new(ROOT).join("tests/misuse/cases.txt"));
    this.write("src/lib.rs", &fs::read_to_string(&cases).unwrap());
    let errors = this
        .cargo("rustc --quiet --profile check -- --verbose")
        .exits(101)
        .stderr
        .replace(&format!("{ROOT}/"), "");
    // Line numbers, and the margin that they need, change with every edit of the runtime.
    let without_numbers = |line: &str| {
        let text = line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit());
        match text.chars().next() {
            _ if text.starts_with("-->") || text.starts_with(":::") => {
                format!("  {}\n", text.trim_end_matches(|c: char| c == ':' || c.is_ascii_digit()))
            }
            Some('|' | '=' | '+' | '-' | '~') => format!("  {text}\n"),
            _ if text.len() < line.len() => format!("      {}\n", line.trim_start()),
            _ => format!("{line}\n"),
        }
    };
    assert_matches_file(
        errors.lines().map(without_numbers).collect(),
        &cases.with_extension("stderr"),
    );
}

#[test]
fn dropping_the_results_of_a_batch_is_a_warning() {
    let this = with_modules("dropped");
    let call = "keyplan_runtime::batch(vec![key.delete()]).run(db).await;";
    let function =
        format!("pub async fn f(key: flux::UserFlux, db: &keyplan_runtime::Db) {{ {call} }}");
    this.write("src/lib.rs", &format!("pub mod flux;\n{function}"));
    this.cargo("check").says("`try_run` returns the first error");
}

#[test]
fn the_page_of_an_entry_shows_its_operations_and_no_others() {
    let this = with_modules("documented");
    this.write("src/lib.rs", "pub mod roles;");
    this.cargo("doc --no-deps").exits(0);
    let mut pages = 0;
    for file in fs::read_dir(this.0.with_file_name("target/doc/documented/roles")).unwrap() {
        let path = file.unwrap().path();
        let page = if path.is_file() { fs::read_to_string(&path).unwrap() } else { continue };
        let Some((_, listed)) = page.split_once("<li>Operations: ") else { continue };
        let listed = listed.split("</li>").next().unwrap().split("<code>").skip(1);
        let listed: BTreeSet<_> = listed.filter_map(|name| name.split('<').next()).collect();
        let methods =
            page.split("id=\"trait-implementations\"").next().unwrap().split("id=\"method.");
        let shown = methods.skip(1).filter_map(|name| name.split(['"', '-']).next());
        let is_no_operation =
            ["new", "params", "parse", "as_str", "slot", "channels", "with_ttl", "without_ttl"];
        let shown: BTreeSet<_> = shown
            .map(|name| name.trim_end_matches("_blocking").trim_end_matches("_with"))
            .map(|name| name.trim_end_matches("_shared").trim_end_matches("_optional"))
            .map(|name| match name {
                "try_update" => "update",
                "hold_within" => "hold",
                "with_rate" => "take",
                name => name,
            })
            .filter(|name| !is_no_operation.contains(name))
            .collect();
        // These are functions, methods of a subscriber, or come after `with_ttl`.
        let elsewhere =
            ["channels", "get_many", "get_or_load_many", "subscribe", "subscribe_all", "touch"];
        assert!(shown.is_subset(&listed), "{path:?} shows {:?}", shown.difference(&listed));
        assert!(
            listed.difference(&shown).all(|name| elsewhere.contains(name)),
            "{path:?}: {shown:?}"
        );
        pages += 1;
    }
    assert!(pages > 30);
}
