//! Generated code under the compiler and its tools.

use std::fs;
use std::path::{Path, PathBuf};

use keyplan::Registry;

use crate::support::{ROOT, Run, real_registries};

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

pub const RUNTIME: &str = "[dependencies]\nkeyplan-runtime = { path = 'ROOT/runtime' }\n";

#[test]
fn generated_code_gives_no_warning_on_either_edition() {
    let mut registries = real_registries();
    registries.extend(
        ["awkward", "prefixed", "roles"]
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
    let this =
        Crate::new("unaided", "2024", &RUNTIME.replace(" }", ", default-features = false }"));
    let rust = fs::read_to_string(format!("{ROOT}/generated-example/src/keys.rs")).unwrap();
    assert!(rust.contains("clippy::all, "));
    this.write("src/lib.rs", &rust.replace("clippy::all, ", ""));
    this.cargo("clippy -- -D warnings").exits(0);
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

#[test]
fn misuse_does_not_compile() {
    let this = Crate::new("misuse", "2024", RUNTIME);
    this.write(
        "src/flux.rs",
        &fs::read_to_string(format!("{ROOT}/generated-example/src/keys.rs")).unwrap(),
    );
    for name in ["roles", "awkward"] {
        let registry =
            Registry::load(format!("{ROOT}/conformance/registries/{name}.yaml")).unwrap().0;
        this.write(&format!("src/{name}.rs"), &registry.to_rust());
    }
    let cases = [
        ("k: flux::UserFlux", "k.publish(&1)", "no method named `publish`"),
        ("k: flux::TtsDebt", "k.set(&1)", "the method `set` exists for struct"),
        ("id: awkward::名字", "flux::UserFlux::new(&id)", "expected `&UserId`, found `&名字`"),
        ("k: flux::ChatBroadcast", "k.get()", "no method named `get`"),
        ("k: flux::BillingEvents", "k.delete()", "`delete` exists for struct"),
        ("k: flux::UserFlux", "k.set(&\"text\")", "expected `&i64`"),
        ("k: flux::UserFlux", "k.take()", "is not a `kv` entry"),
        ("k: roles::Flexible", "k.set(&1)", "the caller sets this entry's TTL"),
        ("k: roles::Rate", "k.add(1).with_id(\"a\")", "the method `with_id` exists"),
        ("k: roles::StoredProfile", "k.get_field(roles::CachedProfile::NAME)", "mismatched types"),
        (
            "c: flux::CatalogCache, k: flux::UserFlux",
            "c.get(&k)",
            "expected a key of `ProductById`",
        ),
    ];
    let functions = cases
        .iter()
        .enumerate()
        .map(|(n, (inputs, call, _))| format!("pub fn f{n}({inputs}) {{ let _ = {call}; }}\n"));
    this.write(
        "src/lib.rs",
        &(functions.collect::<String>() + "pub mod awkward;\npub mod flux;\npub mod roles;\n"),
    );
    let errors = this.cargo("check --message-format short").exits(101).stderr;
    for (line, (_, call, message)) in (1..).zip(cases) {
        assert!(
            errors.lines().any(|error| error.starts_with(&format!("src/lib.rs:{line}:"))
                && error.contains(message)),
            "{call}\n{errors}"
        );
    }
}
