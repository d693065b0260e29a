//! Code for one service: `gen --service` and `Build::service`.

use crate::compiles::Crate;
use crate::support::Project;

const REGISTRY: &str = "version: 1
name: shop
prefix: '{env}:'
params: { env: Env }
types:
  Env: { enum: [dev, prod] }
  Region: { enum: [eu, us] }
  Sku: { type: segment, max_len: 8 }
  ProjectId: { type: u32, rust_type: crate::ProjectId }
  Host: { type: string, rust_type: crate::net::Host }
  Invoice: { extern: crate::Invoice }
  Page: { extern: crate::net::Page }
  Visit: { fields: { host: Host, page: Page? } }
entries:
  invoices: { role: kv, key: 'invoice:{project}', params: { project: ProjectId }, value: Invoice, ttl: 1h }
  visits: { role: kv, key: 'visit:{id}', value: Visit, ttl: 1h, yields_to: [last_visit] }
  last_visit: { role: kv, key: 'visit:{region}-{sku}-{project}', params: { region: Region, sku: Sku, project: ProjectId }, value: Invoice, ttl: 1h }
  motd: { role: kv, key: motd, value: string, ttl: 1h }
services:
  billing: { writes: [invoices, last_visit, motd] }
  web: { writes: [visits], reads: [motd] }
";

#[test]
fn gen_writes_only_what_the_service_uses() {
    let project = Project::with(REGISTRY);
    project.run("gen --service web --rust web.rs").exits(0);
    let rust = project.read("web.rs");
    assert!(rust.contains("pub struct Visit ") && rust.contains("pub struct Motd "));
    assert!(!rust.contains("Invoice") && !rust.contains("ProjectId") && !rust.contains("Sku"));
    project.run("gen --service web --rust web.rs --check").exits(0);
    project.run("gen --service wbe --rust web.rs").exits(2).says("`web` and `billing`");
}

#[test]
fn the_proof_still_covers_the_other_services() {
    let project = Project::with(&REGISTRY.replace("key: motd", "key: 'invoice:7'"));
    project.run("gen --service web --rust web.rs").exits(1).says("overlap");
}

const BILLING: &str = r#"
pub type ProjectId = std::num::NonZeroU32;
pub type Invoice = (u8, String);

#[test]
fn builds_its_keys() {
    let prefix = keys::Prefix::new(keys::Env::Dev);
    let key = keys::Invoices::new(&prefix, &ProjectId::MIN).unwrap();
    assert_eq!(key.as_str(), "dev:invoice:1");
}
"#;

const WEB: &str = r#"
pub mod net {
    pub type Host = std::net::IpAddr;
    pub type Page = Vec<String>;
}

#[test]
fn still_yields_to_the_other_service() {
    let prefix = keys::Prefix::new(keys::Env::Dev);
    assert!(keys::Visits::new(&prefix, "eu-tea-x").is_ok());
    assert!(keys::Visits::new(&prefix, "eu-tea-7").is_err());
    assert!(keys::Visit::from_json("{\"host\":\"::1\"}").unwrap().host.is_loopback());
}
"#;

#[test]
fn two_crates_with_their_own_types_build_from_one_registry() {
    let root = crate::support::ROOT;
    let workspace = Crate::new("workspace", "2024", "");
    workspace.write(
        "Cargo.toml",
        "[workspace]\nmembers = ['billing', 'web']\nresolver = '3'\n[profile.dev]\ndebug = false",
    );
    workspace.write("registry.yaml", REGISTRY);
    for (name, source) in [("billing", BILLING), ("web", WEB)] {
        let dependencies = crate::compiles::BUILD.replace("ROOT", root);
        let build = format!("keyplan::Build::new(\"../registry.yaml\").service({name:?}).run()");
        let keys = "pub mod keys { include!(concat!(env!(\"OUT_DIR\"), \"/keyplan.rs\")); }";
        for (file, text) in [
            ("Cargo.toml", format!("[package]\nname = '{name}'\nedition = '2024'\n{dependencies}")),
            ("build.rs", format!("fn main() -> Result<(), keyplan::Error> {{ {build} }}")),
            ("src/lib.rs", format!("{keys}\n{source}")),
        ] {
            workspace.write(&format!("{name}/{file}"), &text);
        }
    }
    workspace
        .cargo("test --lib")
        .exits(0)
        .says("builds_its_keys ... ok")
        .says("still_yields_to_the_other_service ... ok");
}
