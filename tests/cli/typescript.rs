//! The command's part in the TypeScript target. `typescript/test` compiles and runs the modules.

use crate::support::Project;

const FOR_TYPESCRIPT: &str = "output: { typescript: keys.ts }\n";

fn registry(rest: &str) -> Project {
    Project::with(&format!("version: 1\nname: shop\n{rest}"))
}

fn kv(name: &str, more: &str) -> String {
    format!("  {name}: {{ role: kv, key: '{name}', ttl: 1h, {more} }}\n")
}

#[test]
fn init_in_a_node_project_leads_to_a_module_and_to_no_rust() {
    let project = Project::empty();
    project.write("package.json", "{}").run("init").exits(0);
    project.run("gen --deny-warnings").exits(0);
    assert!(project.read("src/keys.ts").contains("export const userProfile"));
    let inventory = project.read("schema/INVENTORY.md");
    assert!(inventory.contains("userProfile({ userId })") && !inventory.contains("```rust"));
    assert!(!project.path("src/keys.rs").exists());
    project.run("gen --check").exits(0);
    project.run("explain signups").exits(0).says("typescript   signups");

    project.write("Cargo.toml", "").run("init --registry both.yaml").exits(0);
    assert!(project.read("both.yaml").contains("rust: src/keys.rs\n  typescript: src/keys.ts"));
}

#[test]
fn a_language_checks_its_names_only_when_it_is_generated() {
    let types = "types:\n  CartKey: u8\nentries:\n";
    let clash = format!("{types}{}", kv("cart", "value: CartKey"));
    let project = registry(&clash);
    project.run("gen").exits(0);
    project.run("gen --typescript keys.ts").exits(1).says("both give `CartKey` in TypeScript");
    assert!(!project.path("keys.ts").exists());
    registry(&format!("{FOR_TYPESCRIPT}{clash}")).run("check").exits(1).says("registry.yaml:7:3");

    let cured = kv("cart", "value: CartKey, typescript_name: basket");
    registry(&format!("{FOR_TYPESCRIPT}{types}{cured}")).run("gen").exits(0);

    let types = "types:\n  Cart: { extern: Cart }\nentries:\n";
    let project = registry(&format!("{FOR_TYPESCRIPT}{types}{}", kv("cart", "value: Cart")));
    project.run("gen").exits(0);
    project.run("gen --rust keys.rs").exits(1).says("the full path of a Rust type");
}

#[test]
fn a_name_that_a_module_cannot_take_is_an_error() {
    for (entries, message) in [
        (kv("a", "value: u8, typescript_name: class"), "for example `class_`"),
        (kv("a", "value: u8, typescript_name: a-b"), "for example `aB`"),
        (kv("any", "value: u8"), "`AnyKey` in TypeScript, which keyplan generates"),
        (kv("a-b", "value: u8") + &kv("a_b", "value: u8"), "both give `aB`"),
        ("  a: { role: kv, key: '{a_b}:{aB}', value: u8, ttl: 1h }\n".into(), "both become `aB`"),
    ] {
        registry(&format!("{FOR_TYPESCRIPT}entries:\n{entries}"))
            .run("check")
            .exits(1)
            .says(message);
    }
}

#[test]
fn the_schema_of_an_extern_type_is_imported_from_its_module() {
    let project = |rest: &str| {
        let entry = kv("a", "value: Voice");
        registry(&format!("{FOR_TYPESCRIPT}types:\n  Voice: {{ {rest} }}\nentries:\n{entry}"))
    };
    let valid = project("typescript: '#app/schemas#voice'");
    valid.run("gen --typescript keys.ts").exits(0);
    let import = "import { voice as Voice$Schema } from \"#app/schemas\";";
    assert!(valid.read("keys.ts").contains(import));

    for schema in ["./schemas.js", "#Voice", "./schemas.js#", "./schemas.js#a.b"] {
        project(&format!("typescript: '{schema}'")).run("check").exits(1).says("`#` and an export");
    }
    let encoded = project("extern: Voice, codec: Lz4, typescript: ./schemas.js#Voice");
    encoded.run("check").exits(1).says("is bytes in TypeScript");
}
