//! `keyplan init --from-source`.

use keyplan_testkit::Redis;

use crate::support::Project;

const APP: &str = r#"
import Redis from "ioredis";
const redis = new Redis();
const HOUR = 60 * 60;
const remember = (key, value, seconds) => redis.set(key, value, "EX", seconds);
export async function run(productId, userId, day, a, b, ttl) {
  await redis.get(`product:${productId}`);
  await remember(`product:${productId}`, "{}", 2 * HOUR);
  await redis.get("product:featured");
  await redis.setex(`session:${userId}`, ttl, "x");
  await redis.hset(`cart:{${userId}}:items`, a, b);
  await redis.incr(`hits:${day}`);
  await redis.pexpire(`hits:${day}`, 90_000);
  await redis.zadd(`pair:${a}_${b}`, 1, "x");
  await redis.publish(`product:${productId}`, "changed");
  await redis.xadd("orders", "*", "id", "1");
  await redis.sadd("mixed", "x");
  await redis.lpush("mixed", "x");
  await redis.keys("product:*");
}
"#;

/// The lines of the entry whose pattern is `pattern`, without their comments.
fn entry(draft: &str, pattern: &str) -> String {
    let block = draft.split("\n\n").find(|block| block.contains(pattern)).expect(draft);
    let lines = block.lines().skip_while(|line| !line.contains("role:"));
    lines.map(|line| line.split(" # ").next().unwrap().trim()).collect::<Vec<_>>().join("; ")
}

#[test]
fn the_source_gives_patterns_structures_ttls_and_roles() {
    let project = Project::empty();
    project.write("package.json", "{}").write("src/app.ts", APP);
    project.write("src/app.test.ts", "import { redis } from './app';\nredis.get('only:in:tests');");
    project.run("init --from-source").exits(0).says("drafted 9 entries from 2 files");
    std::fs::remove_file(project.path("src/app.test.ts")).unwrap();
    let draft = project.read("schema/registry.yaml");
    for (pattern, lines) in [
        (
            r#"key: "product:{product_id}""#,
            vec!["role: cache", "ttl: 2h", "yields_to: [product_featured]"],
        ),
        (r#"channel: "product:{product_id}""#, vec!["role: pubsub"]),
        ("session:{user_id}", vec!["role: kv", "ttl: { max: 365d }"]),
        ("cart:{{{user_id}}}:items", vec!["structure: hash", "ttl: none"]),
        ("hits:{day}", vec!["role: meter", "ttl: 1m30s"]),
        ("\"orders\"", vec!["role: stream"]),
        ("\"mixed\"", vec!["role: external"]),
    ] {
        let entry = entry(&draft, pattern);
        assert!(lines.iter().all(|line| entry.contains(line)), "{entry}");
    }
    assert!(draft.contains("# guess, from src/app.ts:7"), "{draft}");
    project.run("gen").exits(0);
    assert!(!project.run("scan --format json").rules().contains(&"undeclared-key".into()));
}

#[test]
fn a_server_adds_the_types_and_the_keys_that_the_source_does_not_show() {
    let (server, project) = (Redis::start(), Project::empty());
    for id in 1..=5 {
        server.run(&format!(r#"SET product:{id} {{"title":"a","cents":{id}}} EX 600"#));
        server.run(&format!("SADD tags:{id} new"));
    }
    project.write("src/app.ts", APP);
    project.run(&format!("init --from-source src --from {}", server.url())).exits(0);
    let draft = project.read("schema/registry.yaml");
    assert!(entry(&draft, r#"key: "product:{product_id}""#).contains("value: Product"), "{draft}");
    assert!(draft.contains("cents: ") && entry(&draft, "\"tags:{").contains("structure: set"));
    assert!(entry(&draft, "session:{user_id}").contains("value: string"));
    project.run(&format!("audit --url {}", server.url())).exits(0);
}

#[test]
fn source_without_a_key_writes_nothing() {
    let project = Project::empty();
    project.write("a.ts", "export const a = 1;").run("init --from-source").exits(2).says("no key");
    project.run("init --from-source missing").exits(2).says("missing");
    assert!(!project.path("schema").exists());
}
