//! The features in the application's source.

use super::editor::Editor;
use crate::support::Project;

const MAIN: &str = "schema/registry.yaml";
const REGISTRY: &str = "version: 1
name: t
output: { rust: ../src/keys.rs, typescript: ../src/keys.ts }
entries:
    user_cart: { role: kv, key: 'cart:{id}', value: string, ttl: 1h }
";
const TYPESCRIPT: &str = "import Redis from 'ioredis';
const redis = new Redis();
export async function visit(id: string) {
  /* 💺 */ await redis.set(`seen:${id}`, '1', 'EX', 60);
  return userCart({ id });
}
";

/// Only the findings about keys.
fn keys(findings: Vec<String>) -> Vec<String> {
    findings.into_iter().filter(|finding| finding.contains("-key ")).collect()
}

#[test]
fn a_save_scans_and_a_fix_declares_the_key() {
    let empty = REGISTRY.split_once("\n    user_cart").unwrap().0.to_owned() + " {}\n";
    for registry in [
        REGISTRY.into(),
        REGISTRY.replace('\n', "\r\n"),
        empty,
        format!("{REGISTRY}prefix: 'shop:'\n"),
    ] {
        let (project, file) = (Project::with(&registry), "src/visit.ts");
        project.write(file, TYPESCRIPT);
        let mut editor = Editor::start(&project);
        assert_eq!(keys(editor.scanned(file, |it| it.open(file))), ["undeclared-key `seen:${id}`"]);

        let actions = editor.ask("codeAction", file, "se|en:");
        editor.apply(&actions[0]["edit"]);
        let text = editor.text(MAIN);
        assert!(text.contains("ttl: 1m") && text.contains("from src/visit.ts:4"), "{text}");
        assert_eq!(keys(editor.scanned(file, |it| it.save(MAIN))), ["stray-key `seen:${id}`"]);

        editor.replace(file, "await redis.set(`seen:${id}`, '1', 'EX', 60);", "");
        assert_eq!(keys(editor.scanned(file, |it| it.save(file))), [""; 0]);
    }
}

#[test]
fn each_source_file_has_the_nearest_registry() {
    let rust = "use redis::Commands;\nfn f(redis: &mut redis::Connection, id: u8) {\n    \
        let _: () = redis.del(format!(\"cart:{id}\")).unwrap();\n    UserCart::new(id);\n}\n";
    let project = Project::with(REGISTRY);
    project.write("inner/schema/registry.yaml", REGISTRY.replace("'cart:", "'basket:"));
    project
        .write("src/main.rs", rust)
        .write("inner/src/main.rs", rust)
        .write("src/visit.ts", TYPESCRIPT);
    let mut editor = Editor::start(&project);
    for (folder, rule) in [("", "stray-key"), ("inner/", "undeclared-key")] {
        let file = &format!("{folder}src/main.rs");
        let findings = keys(editor.scanned(file, |it| it.open(file)));
        assert!(findings.len() == 1 && findings[0].starts_with(rule), "{findings:?}");
        let found = editor.ask("definition", file, "UserC|art");
        assert_eq!(editor.places(&found), [format!("{folder}{MAIN}:5 user_cart")]);
    }
    editor.open("src/visit.ts");
    let found = editor.ask("definition", "src/visit.ts", "userC|art");
    assert_eq!(editor.places(&found), [format!("{MAIN}:5 user_cart")]);
    assert!(editor.ask("definition", "src/visit.ts", "vis|it").is_null());
}
