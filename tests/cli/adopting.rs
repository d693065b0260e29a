//! "Adopting keyplan", followed from start to end in Rust. The other languages' tests do the same.

use keyplan_testkit::Redis;

use crate::compiles::{BUILD, Crate};
use crate::draft::{application_data, fill};
use crate::support::{Project, Run, keyplan};

const PAGE: &str = include_str!("../../docs/adopting.md");
const DEPENDENCIES: &str = "[dependencies]\nkeyplan-runtime = { path = 'ROOT/runtime' }\n\
    redis = { version = '1', default-features = false, features = ['tokio-comp'] }\n\
    tokio = { version = '1', features = ['macros', 'rt-multi-thread', 'sync'] }\n";

fn block(language: &str, index: usize) -> &'static str {
    let blocks = PAGE.split("```").filter_map(|block| block.strip_prefix(language));
    blocks.filter_map(|block| block.strip_prefix('\n')).nth(index).unwrap()
}

#[test]
fn adopting_works_as_written() {
    let (server, project) = (Redis::start(), Project::empty());
    let shell = |index| {
        for line in block("sh", index).replace("\"$REDIS_URL\"", &server.url()).lines() {
            let mut command = keyplan(project.path(""));
            Run::of(command.env("REDIS_URL", server.url()).args(line.split(' ').skip(1))).exits(0);
        }
    };
    fill(&server, application_data(1).into_iter().filter(|it| !it.contains("\tcart:")));
    fill(
        &server,
        (1..=3).map(|id| format!("SET\tcart:{id}\t{{\"items\":2,\"coupon\":\"x\"}}\tEX\t600")),
    );
    let dependencies = DEPENDENCIES.to_owned() + &BUILD[BUILD.find("[build").unwrap()..];
    let shop = Crate::new("adopter", "2024", &dependencies);
    let program = |import: &str, call: &str| {
        let text = format!(
            "mod keys {{ include!(concat!(env!(\"OUT_DIR\"), \"/keyplan.rs\")); }}\n{import}\n\
             #[tokio::main]\nasync fn main() -> Result<(), Box<dyn std::error::Error>> {{\n\
             let (client, id) = (redis::Client::open({:?})?, \"2\");\n\
             let mut redis = client.get_multiplexed_async_connection().await?;\n{call}Ok(())\n}}\n",
            server.url()
        );
        shop.write("src/main.rs", &text);
        project.write("src/main.rs", text);
    };
    let (by_hand, generated) = block("rust", 0).split_once('\n').unwrap();
    let import = "use redis::AsyncCommands;";
    program(import, by_hand);
    shell(0);

    let draft = project.read("schema/registry.yaml");
    let guess = "  cart:\n    role: kv # guess, from `DEL`\n";
    let registry = draft.replace(guess, &format!("  cart:\n{}", block("yaml", 0)));
    assert_ne!(registry, draft);
    project.write("schema/registry.yaml", &registry);
    shell(1);
    shell(2);

    shop.write("schema/registry.yaml", &registry);
    shop.write("schema/scan-baseline.json", &project.read("schema/scan-baseline.json"));
    shop.write("build.rs", r#"fn main() -> Result<(), keyplan::Error> { keyplan::Build::new("schema/registry.yaml").run() }"#);
    shop.cargo("build").exits(0);
    program(import, &by_hand.repeat(2));
    shop.cargo("build").exits(101).says("[stray-key]").says("Cart::new(id)");

    program("", generated);
    shop.cargo("run").exits(0);
    assert_eq!(server.call::<u8>("EXISTS cart:1 cart:2"), 1);
    project.run("scan").exits(0).says("[stale-baseline]");
    shell(4);
    project.run("scan --deny-warnings").exits(0);

    project.write("schema/registry.yaml", registry + block("yaml", 1));
    shell(5);
    project.run(&format!("audit --url {}", server.url())).exits(0);
    server.run("SET cart:9 {}");
    project.run(&format!("audit --url {}", server.url())).exits(1);
}
